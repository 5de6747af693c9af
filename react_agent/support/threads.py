"""Work that may never return."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def in_thread(function: Callable[..., T], *args: Any) -> Future[T]:
    """Start a call in a daemon thread. In a pool it could starve other work, and hold up the exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(
        target=contextvars.copy_context().run, args=(work,), name="react-agent", daemon=True
    ).start()
    return future


async def off_loop(function: Callable[..., T], *args: Any) -> T:
    """Await a call that blocks."""
    import asyncio

    return await asyncio.wrap_future(in_thread(function, *args))
