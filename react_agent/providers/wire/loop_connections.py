"""Idle connections for async requests. They are apart so that a sync program need not load asyncio."""

import asyncio
import atexit
import os
from collections.abc import AsyncGenerator
from concurrent.futures import wait

import httpx

from react_agent.providers.wire.connections import Idle, Route


class _LoopIdle(Idle[httpx.AsyncHTTPTransport]):
    """Async connections belong to one event loop, and must be closed before it is."""

    def __init__(self) -> None:
        super().__init__(httpx.AsyncHTTPTransport)
        self.keeper = self._keep()
        self._closing: set[asyncio.Task[None]] = set()
        self._process = os.getpid()

    async def _keep(self) -> AsyncGenerator[None, None]:
        """Stays suspended until the loop shuts down its async generators."""
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            _by_loop.pop(loop, None)
            await self._close(None)

    def close_soon(self, route: Route) -> None:
        task = asyncio.create_task(self._close(route))
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    def close_from_outside(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._process == os.getpid():  # a forked child has the loop but not its thread
            wait([asyncio.run_coroutine_threadsafe(self._close(None), loop)], timeout=1)

    async def _close(self, route: Route | None) -> None:
        while connection := self.pop(route):
            await connection.transport.aclose()


_by_loop: dict[asyncio.AbstractEventLoop, _LoopIdle] = {}


async def idle_on_loop() -> Idle[httpx.AsyncHTTPTransport]:
    loop = asyncio.get_running_loop()
    if (stack := _by_loop.get(loop)) is None:
        for other in list(_by_loop):
            if other.is_closed():
                _by_loop.pop(other, None)
        stack = _by_loop[loop] = _LoopIdle()
        await anext(stack.keeper)
    return stack


def close_idle(route: Route) -> None:
    for loop, stack in list(_by_loop.items()):
        if not loop.is_closed():
            loop.call_soon_threadsafe(stack.close_soon, route)


@atexit.register
def _close_at_exit() -> None:
    """A loop on a daemon thread, such as the one behind a sync batch, is never shut down."""
    for loop, stack in list(_by_loop.items()):
        if loop.is_running():
            stack.close_from_outside(loop)
