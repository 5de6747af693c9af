"""Connections to servers. Idle ones are kept for reuse, for the whole process.

Each "connection" here is an httpcore pool that serves one request at a time. httpx's one shared pool is not
used, because it scans all its connections at every request. These are the milliseconds of CPU for one async
request over loopback, with 1, 200 and 1,000 at once (httpcore 1.0.9, medians of three runs):

    a stack of one-connection pools    1.3    1.4    1.5
    one pool that keeps 20             1.1    2.0    2.9    (it reuses none while more than 20 are open)
    one pool that keeps 128            1.1   27.6    3.1
"""

import asyncio
import atexit
import os
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future, wait
from typing import Any

import httpcore

from react_agent.providers.wire.route import Route

_MAX_IDLE = 128


class TimedPool(httpcore.ConnectionPool, httpcore.SyncBackend):
    """A pool that asks `seconds_to_wait`, which its user sets, how long each read and write may block.

    httpx fixes one read timeout when a body starts, but ours shrinks as the deadline nears. A network
    back end is the public way to change that, and only httpcore takes one, so the pool is its own.
    `asyncio.timeout` round each piece would cost 10% of a step.
    """

    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(super().connect_tcp(*args, **kwargs), self)


class AsyncTimedPool(httpcore.AsyncConnectionPool, httpcore.AnyIOBackend):
    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    async def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await super().connect_tcp(*args, **kwargs), self)


class _TimedStream:
    def __init__(self, stream: Any, pool: TimedPool | AsyncTimedPool) -> None:
        self._stream, self._pool = stream, pool

    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        return self._stream.read(max_bytes, self._pool.seconds_to_wait())

    def write(self, buffer: bytes, timeout: float | None = None) -> Any:
        return self._stream.write(buffer, self._pool.seconds_to_wait())

    def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(self._stream.start_tls(*args, **kwargs), self._pool)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _AsyncTimedStream(_TimedStream):
    async def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await self._stream.start_tls(*args, **kwargs), self._pool)


class IdleConnections:
    """A bounded stack of idle connections, each with its route."""

    def __init__(self) -> None:
        self._stack: list[tuple[Route, Any]] = []
        self.closer = self._close_with_loop()
        self._lock = threading.RLock()  # The garbage collector may close a stream while this is held.

    def take(self, route: Route | None) -> Any:
        """Remove and return the latest connection on a route, or on any route. None means there is none."""
        with self._lock:
            for index in reversed(range(len(self._stack))):
                if route in (None, self._stack[index][0]):
                    return self._stack.pop(index)[1]
        return None

    def put(self, route: Route, connection: Any) -> Any:
        """Keep a connection. If that makes too many, return the oldest for the caller to close."""
        with self._lock:
            self._stack.append((route, connection))
            return self._stack.pop(0)[1] if len(self._stack) > _MAX_IDLE else None

    async def aclose(self, route: Route | None) -> None:
        while pool := self.take(route):
            await pool.aclose()

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        """An event loop closes its async generators when it shuts down, and has no other hook for that."""
        try:
            yield
        finally:
            await self.aclose(None)


# A forked child must not use its parent's sockets, nor one event loop another's. Threads have no loop.
_idle: dict[tuple[int, asyncio.AbstractEventLoop | None], IdleConnections] = {}


def idle_for_threads() -> IdleConnections:
    key = (os.getpid(), None)
    return _idle.get(key) or _idle.setdefault(key, IdleConnections())


async def idle_for_this_loop() -> IdleConnections:
    key = (os.getpid(), asyncio.get_running_loop())
    if key not in _idle:
        for process, loop in list(_idle):
            if loop and loop.is_closed():
                _idle.pop((process, loop), None)
        _idle[key] = IdleConnections()
        await anext(_idle[key].closer)
    return _idle[key]


def close_idle(route: Route | None) -> list[Future[None]]:
    """Close the idle connections on a route, or on all. Each running event loop closes its own, soon."""
    while pool := idle_for_threads().take(route):
        pool.close()
    return [
        asyncio.run_coroutine_threadsafe(idle.aclose(route), loop)
        for (process, loop), idle in list(_idle.items())
        if process == os.getpid() and loop and loop.is_running()
    ]


# A loop on a daemon thread, such as the one behind a sync batch, is never shut down.
atexit.register(lambda: wait(close_idle(None), timeout=1))
