"""The event loop on which async tools run when the caller is not async.

There is one for the process, so that a client or a lock that a tool keeps between calls stays
usable.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event, Lock, Thread, current_thread
from typing import Any, Generic

from react_agent.drivers.driver import CLEANUP_SECONDS, T
from react_agent.support.threads import in_thread

_lock = Lock()
_current: "LoopThread | None" = None


class _DaemonExecutor(ThreadPoolExecutor):
    """With daemon threads, a tool that hangs in `asyncio.to_thread` cannot hold up the exit."""

    def submit(self, function: Callable[..., T], /, *args: Any, **keywords: Any) -> Future[T]:
        return in_thread(partial(function, *args, **keywords))


class LoopThread(Thread):
    """Runs an event loop for good, from the moment that it is made."""

    is_stuck = False

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(_DaemonExecutor())
        super().__init__(target=self.loop.run_forever, name="react-agent-async", daemon=True)
        self.start()


def _shared_thread() -> LoopThread:
    global _current
    with _lock:
        # A new loop is needed by a task on this one that calls `Agent.run`, since that blocks it,
        # and by a forked process, which has the loop but not its thread.
        if (
            not _current
            or _current is current_thread()
            or _current.is_stuck
            or not _current.is_alive()
        ):
            _current = LoopThread()
        return _current


class BackgroundTask(Generic[T]):
    def __init__(self, work: Awaitable[T]) -> None:
        self._thread = _shared_thread()
        self._over = Event()
        self._future = asyncio.run_coroutine_threadsafe(self._run(work), self._thread.loop)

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
            self._thread.is_stuck = True  # the task may be blocking it for good
