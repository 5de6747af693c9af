"""The event loop on which async tools run when the caller is not async.

There is one for the process, so that a client or a lock that a tool keeps between calls stays usable.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic

from react_agent.drivers.driver import CLEANUP_SECONDS, T
from react_agent.support.threads import in_thread

_lock = threading.Lock()
_current: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None


class _DaemonExecutor(ThreadPoolExecutor):
    """So that a tool that hangs in `asyncio.to_thread` does not keep the process alive."""

    def submit(self, function: Callable[..., T], /, *args: Any, **keywords: Any) -> Future[T]:
        return in_thread(partial(function, *args, **keywords))


def _loop() -> asyncio.AbstractEventLoop:
    global _current
    with _lock:
        # A task that calls `Agent.run` blocks its own loop, and a fork leaves the thread behind.
        if not _current or _current[1] is threading.current_thread() or not _current[1].is_alive():
            loop = asyncio.new_event_loop()
            loop.set_default_executor(_DaemonExecutor())
            _current = loop, threading.Thread(target=loop.run_forever, name="react-agent-async", daemon=True)
            _current[1].start()
        return _current[0]


def _retire(loop: asyncio.AbstractEventLoop) -> None:
    global _current
    with _lock:
        if _current and _current[0] is loop:
            _current = None


class BackgroundTask(Generic[T]):
    def __init__(self, work: Awaitable[T]) -> None:
        self._loop = _loop()
        self._over = threading.Event()
        self._future = asyncio.run_coroutine_threadsafe(self._run(work), self._loop)

    async def _run(self, work: Awaitable[T]) -> T:
        try:
            return await work
        finally:
            self._over.set()

    def result(self) -> T:
        try:
            return self._future.result()
        finally:
            self._future.cancel()

    def cancel(self, patience: float = CLEANUP_SECONDS) -> None:
        if self._future.cancel() and not self._over.wait(patience):
            _retire(self._loop)  # the task may be blocking it for good
