"""Keeps idle connections for the whole process."""

import atexit
import os
import threading
import time
from collections.abc import AsyncGenerator
from concurrent.futures import Future, wait
from typing import Any

from react_agent.providers.wire.routes import Route

_MAX_IDLE = 128


class IdleConnections:
    """A bounded stack of idle connections, each with its route."""

    def __init__(self) -> None:
        self._stack: list[tuple[Route, Any, float]] = []
        self.closer = self._close_with_loop()
        self._lock = threading.RLock()  # The garbage collector may close a stream while this is held.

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
_idle: dict[tuple[int, Any], IdleConnections] = {}


def idle_for_threads() -> IdleConnections:
    key = (os.getpid(), None)
    return _idle.get(key) or _idle.setdefault(key, IdleConnections())


async def idle_for_this_loop() -> IdleConnections:
    import asyncio  # A sync program need not load it.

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
    while kept := idle_for_threads().take(route):
        kept[0].close()
    closing = []
    for (process, loop), idle in list(_idle.items()):
        if process == os.getpid() and loop and loop.is_running():
            import asyncio

            closing.append(asyncio.run_coroutine_threadsafe(idle.aclose(route), loop))
    return closing


# A loop on a daemon thread, such as the one behind a sync batch, is never shut down.
atexit.register(lambda: wait(close_idle(None), timeout=1))
