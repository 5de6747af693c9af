"""Carries a round trip over HTTP."""

import string
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

from react_agent.providers.backend import Chunk
from react_agent.providers.wire.connecting import aconnect, connect
from react_agent.providers.wire.http import Response, request_head
from react_agent.providers.wire.idle import idle_for_this_loop, idle_for_threads
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.providers.wire.routes import Route

_PIECE = 64 * 1024  # Each read or write of this much gets the time that is left.
_IDLE_SECONDS = 60


def send(route: Route, trip: RoundTrip) -> Generator[Chunk, None, None]:
    request = request_bytes(route, trip.endpoint.url, trip.endpoint.headers(), trip.content)
    with trip, closing(exchange(route, request, Response(trip.begin), trip.seconds_to_wait)) as body:
        for data in body:
            yield from trip.feed(data)
        yield from trip.feed(None)


def exchange(
    route: Route, request: bytes, response: Response, seconds: Callable[[], float]
) -> Generator[bytes, None, None]:
    """Send a request, and yield the pieces of the response's body."""
    idle = idle_for_threads()
    while (kept := idle.take(route)) and _is_stale(*kept):
        kept[0].close()
    to_close = stream = kept[0] if kept else connect(route, seconds)
    try:
        with suppress(Exception):  # A server can refuse a request, and hang up, before it has read it all.
            for piece in _pieces(request):
                stream.write(piece, seconds())
        while not response.is_whole:
            yield from response.feed(stream.read(_PIECE, seconds()))
        to_close = idle.put(route, stream) if _can_keep(request, response) else stream
    finally:
        if to_close:
            to_close.close()


async def asend(route: Route, trip: RoundTrip) -> AsyncGenerator[Chunk, None]:
    request = request_bytes(route, trip.endpoint.url, trip.endpoint.headers(), trip.content)
    idle, response, seconds = await idle_for_this_loop(), Response(trip.begin), trip.seconds_to_wait
    while (kept := idle.take(route)) and _is_stale(*kept):
        await kept[0].aclose()
    to_close = None
    try:
        with trip:
            to_close = stream = kept[0] if kept else await aconnect(route, seconds)
            with suppress(Exception):
                for piece in _pieces(request):
                    await stream.write(piece, seconds())
            while not response.is_whole:
                for data in response.feed(await stream.read(_PIECE, seconds())):
                    for chunk in trip.feed(data):
                        yield chunk
            to_close = idle.put(route, stream) if _can_keep(request, response) else stream
            for chunk in trip.feed(None):
                yield chunk
    finally:
        if to_close:
            await to_close.aclose()


def request_bytes(route: Route, url: str, headers: Mapping[str, str], body: bytes = b"") -> bytes:
    """A POST of the body, or a GET if there is none."""
    host, target = route.server.host_header, quote(f"/{url.split('/', 3)[3]}", safe=string.punctuation)
    headers = {"host": host, **headers, "content-length": str(len(body))}
    if proxy := route.forwarder:
        target, headers = f"http://{host}{target}", proxy.proxy_headers | headers
    return request_head("POST" if body else "GET", target, headers) + body


def _pieces(request: bytes) -> Iterator[bytes]:
    return (request[at : at + _PIECE] for at in range(0, len(request), _PIECE))


def _can_keep(request: bytes, response: Response) -> bool:
    """A server that was asked to close need not say that it will."""
    return (
        response.keeps_alive and b"\nconnection: close" not in request[: request.index(b"\r\n\r\n")].lower()
    )


def _is_stale(stream: Any, since: float) -> bool:
    """An idle connection has something to read only if the server has closed it."""
    return time.monotonic() - since > _IDLE_SECONDS or bool(stream.get_extra_info("is_readable"))
