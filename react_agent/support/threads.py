"""Work that may never return."""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 30
# Starting a thread costs a tenth of a step, so one that has finished waits here for more work.
_idle: "list[queue.SimpleQueue[Callable[[], None]]]" = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(function: Callable[..., T], *args: Any) -> Future[T]:
    """Start a call in a daemon thread. In a pool it could starve other work, and hold up the exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                future.set_exception(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="react-agent", daemon=True).start()
    inbox.put(partial(contextvars.copy_context().run, work))
    return future


def _serve(inbox: "queue.SimpleQueue[Callable[[], None]]") -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except queue.Empty:
            with suppress(ValueError):  # It has just been taken, and work is on its way.
                return _idle.remove(inbox)


async def off_loop(function: Callable[..., T], *args: Any) -> T:
    """Await a call that blocks."""
    import asyncio

    return await asyncio.wrap_future(in_thread(function, *args))
