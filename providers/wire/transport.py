"""Carries a round trip over HTTP, on connections that the whole process shares."""

import atexit
import os
import string
import threading
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

from react_agent.providers.backend import Chunk
from react_agent.providers.wire.connecting import aconnect, connect
from react_agent.providers.wire.endpoint import Endpoint, Route
from react_agent.providers.wire.http import Response, request_head
from react_agent.providers.wire.round_trip import RoundTrip

_PIECE = 64 * 1024  # Each read or write of this much gets the time that is left.
_MAX_IDLE = 128
_IDLE_SECONDS = 60


def send(trip: RoundTrip) -> Generator[Chunk, None, None]:
    request = pieces_of_request(trip.endpoint, trip.endpoint.url, trip.content)
    with (
        trip,
        closing(
            exchange(trip.endpoint, request, Response(trip.begin), trip.seconds_to_wait)
        ) as body,
    ):
        for data in body:
            yield from trip.feed(data)
        yield from trip.feed(None)


def exchange(
    endpoint: Endpoint, request: Iterator[bytes], response: Response, seconds: Callable[[], float]
) -> Generator[bytes, None, None]:
    """Send a request, and yield the pieces of the response's body."""
    route, idle = endpoint.route(), _idle_for_threads()
    while (kept := idle.take(route)) and _is_stale(*kept):
        kept[0].close()
    to_close = stream = kept[0] if kept else connect(route, seconds)
    try:
        with suppress(
            Exception
        ):  # A server can refuse a request, and hang up, before it has read it all.
            for piece in request:
                stream.write(piece, seconds())
        while not response.is_whole:
            yield from response.feed(stream.read(_PIECE, seconds()))
        to_close = idle.put(route, stream) if _can_keep(endpoint, response) else stream
    finally:
        if to_close:
            to_close.close()


async def asend(trip: RoundTrip) -> AsyncGenerator[Chunk, None]:
    route, request = (
        trip.endpoint.route(),
        pieces_of_request(trip.endpoint, trip.endpoint.url, trip.content),
    )
    idle, response, seconds = (
        await _idle_for_this_loop(),
        Response(trip.begin),
        trip.seconds_to_wait,
    )
    while (kept := idle.take(route)) and _is_stale(*kept):
        await kept[0].aclose()
    to_close = None
    try:
        with trip:
            to_close = stream = kept[0] if kept else await aconnect(route, seconds)
            with suppress(Exception):
                for piece in request:
                    await stream.write(piece, seconds())
            while not response.is_whole:
                for data in response.feed(await stream.read(_PIECE, seconds())):
                    for chunk in trip.feed(data):
                        yield chunk
            to_close = idle.put(route, stream) if _can_keep(trip.endpoint, response) else stream
            for chunk in trip.feed(None):
                yield chunk
    finally:
        if to_close:
            await to_close.aclose()


def pieces_of_request(endpoint: Endpoint, url: str, body: bytes) -> Iterator[bytes]:
    """A POST of the body, or a GET if there is none."""
    route = endpoint.route()
    host, target = (
        route.server.host_header,
        quote(f"/{url.split('/', 3)[3]}", safe=string.punctuation),
    )
    headers = {"host": host, **endpoint.headers, "content-length": str(len(body))}
    if proxy := route.forwarder:
        target, headers = f"http://{host}{target}", proxy.proxy_headers | headers
    request = request_head("POST" if body else "GET", target, headers) + body
    return (request[at : at + _PIECE] for at in range(0, len(request), _PIECE))


def _can_keep(endpoint: Endpoint, response: Response) -> bool:
    """A server that was asked to close need not say that it will."""
    return response.keeps_alive and "close" not in endpoint.headers.get("connection", "").lower()


def _is_stale(stream: Any, since: float) -> bool:
    """An idle connection has something to read only if the server has closed it."""
    return time.monotonic() - since > _IDLE_SECONDS or bool(stream.get_extra_info("is_readable"))


class _IdleConnections:
    """A bounded stack of idle connections, each with its route."""

    def __init__(self) -> None:
        self._stack: list[tuple[Route, Any, float]] = []
        self.closer = self._close_with_loop()
        self._lock = (
            threading.RLock()
        )  # The garbage collector may close a stream while this is held.

    def take(self, route: Route | None) -> tuple[Any, float] | None:
        """Remove the latest connection on a route, or on any route. Return it, and when it became idle."""
        with self._lock:
            for index in reversed(range(len(self._stack))):
                if route in (None, self._stack[index][0]):
                    return self._stack.pop(index)[1:]
        return None

    def put(self, route: Route, connection: Any) -> Any:
        """Keep a connection. If that makes too many, return the oldest for the caller to close."""
        with self._lock:
            self._stack.append((route, connection, time.monotonic()))
            return self._stack.pop(0)[1] if len(self._stack) > _MAX_IDLE else None

    async def aclose(self, route: Route | None) -> None:
        while kept := self.take(route):
            await kept[0].aclose()

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        """An event loop closes its async generators when it shuts down, and has no other hook for that."""
        try:
            yield
        finally:
            await self.aclose(None)


# A forked child must not use its parent's sockets, nor one event loop another's. Threads have no loop.
_idle: dict[tuple[int, Any], _IdleConnections] = {}


def _idle_for_threads() -> _IdleConnections:
    key = (os.getpid(), None)
    return _idle.get(key) or _idle.setdefault(key, _IdleConnections())


async def _idle_for_this_loop() -> _IdleConnections:
    import asyncio  # A sync program need not load it.

    key = (os.getpid(), asyncio.get_running_loop())
    if key not in _idle:
        for process, loop in list(_idle):
            if loop and loop.is_closed():
                _idle.pop((process, loop), None)
        _idle[key] = _IdleConnections()
        await anext(_idle[key].closer)
    return _idle[key]


def close_idle(route: Route | None) -> list[Future[None]]:
    """Close the idle connections on a route, or on all. Each running event loop closes its own, soon."""
    while kept := _idle_for_threads().take(route):
        kept[0].close()
    closing = []
    for (process, loop), idle in list(_idle.items()):
        if process == os.getpid() and loop and loop.is_running():
            import asyncio

            closing.append(asyncio.run_coroutine_threadsafe(idle.aclose(route), loop))
    return closing


# A loop on a daemon thread, such as the one behind a sync batch, is never shut down.
atexit.register(lambda: wait(close_idle(None), timeout=1))
