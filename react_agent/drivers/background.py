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
    """Uses daemon threads, so that a tool that hangs in `asyncio.to_thread` cannot keep the process alive."""

    def submit(self, function: Callable[..., T], /, *args: Any, **keywords: Any) -> Future[T]:
        return in_thread(partial(function, *args, **keywords))


def _loop() -> asyncio.AbstractEventLoop:
    global _current
    with _lock:
        # A new loop is needed by a task on this one that calls `Agent.run`, since that blocks it,
        # and by a forked process, which has the loop but not its thread.
        if not _current or _current[1] is threading.current_thread() or not _current[1].is_alive():
            loop = asyncio.new_event_loop()
            loop.set_default_executor(_DaemonExecutor())
            _current = loop, threading.Thread(target=loop.run_forever, name="react-agent-async", daemon=True)
            _current[1].start()
        return _current[0]


def _stop_using(loop: asyncio.AbstractEventLoop) -> None:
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

    def cancel(self, seconds: float = CLEANUP_SECONDS) -> None:
        """Cancel the task, and wait up to `seconds` for it to end."""
        if self._future.cancel() and not self._over.wait(seconds):
            _stop_using(self._loop)  # the task may be blocking it for good
