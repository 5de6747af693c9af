"""Work that may never return."""

import asyncio
import atexit
import contextlib
import contextvars
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_NAME = "react-agent"


def in_thread(function: Callable[..., T], *args: Any) -> Future[T]:
    """Start a call in a daemon thread. In a pool it could starve other work, or delay the exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name=_NAME, daemon=True).start()
    return future


@atexit.register
def _release_stdin() -> None:
    """Keep Python from aborting at exit, as it does if it closes stdin while a thread reads it.

    Once the file under the buffer is closed, Python no longer waits for the buffer's lock.
    """
    if any(thread.name == _NAME for thread in threading.enumerate()):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # There may be no stdin.
            sys.__stdin__.buffer.raw.close()  # type: ignore[union-attr]


async def off_loop(function: Callable[..., T], *args: Any) -> T:
    """Await a call that blocks."""
    return await asyncio.wrap_future(in_thread(function, *args))
