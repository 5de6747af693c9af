"""Carries a round trip over HTTP. It avoids httpx's client, which logs URLs, and those can hold keys."""

from collections.abc import AsyncGenerator, Generator
from contextlib import closing, suppress
from functools import lru_cache

import httpcore
import httpx

from react_agent.providers.backend import Chunk
from react_agent.providers.wire import connections
from react_agent.providers.wire.round_trip import RoundTrip

_CONNECT_SECONDS = 30
_parse_url = lru_cache(httpx.URL)  # Parsing at every request would be a measurable part of a step.


def send(route: connections.Route, trip: RoundTrip) -> Generator[Chunk, None, None]:
    idle = connections.idle_for_threads()
    to_close = pool = idle.take(route) or connections.TimedPool(**route.pool_options())
    pool.seconds_to_wait = trip.seconds_to_wait
    try:
        with trip:
            with closing(pool.handle_request(_request(trip))) as response:
                for data in _begin(trip, response).iter_bytes():
                    yield from trip.feed(data)
            del pool.seconds_to_wait  # An idle connection must not keep the request's text in memory.
            to_close = idle.put(route, pool)
            yield from trip.feed(None)
    finally:
        if to_close:
            to_close.close()


async def asend(route: connections.Route, trip: RoundTrip) -> AsyncGenerator[Chunk, None]:
    idle = await connections.idle_for_this_loop()
    to_close = pool = idle.take(route) or connections.AsyncTimedPool(**route.pool_options())
    pool.seconds_to_wait = trip.seconds_to_wait
    body = None
    try:
        with trip:
            response = await pool.handle_async_request(_request(trip))
            async for data in (body := _begin(trip, response).aiter_bytes()):
                for chunk in trip.feed(data):
                    yield chunk
            await response.aclose()
            del pool.seconds_to_wait
            to_close = idle.put(route, pool)
            for chunk in trip.feed(None):
                yield chunk
    finally:
        if to_close:
            await to_close.aclose()
        if body:  # Reading from the closed socket ends httpx's nested generators, or they stay suspended.
            with suppress(Exception):
                async for _ in body:
                    pass


def _request(trip: RoundTrip) -> httpcore.Request:
    url = _parse_url(trip.endpoint.url)
    headers = {"host": url.netloc.decode(), "content-length": str(len(trip.content))}
    return httpcore.Request(
        "POST",
        httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path),
        headers=list((headers | trip.endpoint.headers()).items()),
        content=trip.content,
        extensions={"timeout": {"connect": min(trip.seconds_to_wait(), _CONNECT_SECONDS)}},
    )


def _begin(trip: RoundTrip, raw: httpcore.Response) -> httpx.Response:
    """Report the response's head, and wrap its body so that httpx decompresses it."""
    response = httpx.Response(raw.status, headers=raw.headers, content=raw.stream)
    trip.begin(response.status_code, response.headers)
    return response
