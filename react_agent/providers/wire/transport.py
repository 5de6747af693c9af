"""Carries a round trip over HTTP, with httpcore.

httpx's client would log URLs, which can hold keys, and httpx's import is a sixth of a short program.
"""

import string
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

import httpcore

from react_agent.providers.backend import Chunk
from react_agent.providers.wire import connections
from react_agent.providers.wire.round_trip import RoundTrip

_CONNECT_SECONDS = 30


def send(route: connections.Route, trip: RoundTrip) -> Generator[Chunk, None, None]:
    idle = connections.idle_for_threads()
    to_close = pool = idle.take(route) or connections.TimedPool(**route.pool_options())
    pool.seconds_to_wait = trip.seconds_to_wait
    try:
        with trip:
            with closing(pool.handle_request(_request(trip))) as response:
                for data in _begin(trip, response):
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
            async for data in (body := aiter(_begin(trip, response))):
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
        if body:  # Reading from the closed socket ends httpcore's nested generators, or they stay suspended.
            with suppress(Exception):
                async for _ in body:
                    pass


def _request(trip: RoundTrip) -> httpcore.Request:
    host, url = _parse_url(trip.endpoint.url)
    headers = {"host": host, "content-length": str(len(trip.content))} | trip.endpoint.headers()
    timeout = {"connect": min(trip.seconds_to_wait(), _CONNECT_SECONDS)}
    return httpcore.Request(
        "POST", url, headers=list(headers.items()), content=trip.content, extensions={"timeout": timeout}
    )


@lru_cache
def _parse_url(url: str) -> tuple[str, httpcore.URL]:
    """The Host header and the URL, both in ASCII."""
    parts = urlsplit(url)
    host = parts.netloc.encode("idna").decode()
    return host, httpcore.URL(quote(parts._replace(netloc=host).geturl(), safe=string.punctuation))


def _begin(trip: RoundTrip, response: httpcore.Response) -> Any:
    """Report the response's head, and return the pieces of its body."""
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers}
    trip.begin(response.status, headers)
    if "content-encoding" not in headers:
        return response.stream
    import httpx  # We ask for no compression, but some proxies add it.

    packed = httpx.Response(response.status, headers=response.headers, content=response.stream)
    return packed.iter_bytes() if isinstance(response.stream, Iterable) else packed.aiter_bytes()
