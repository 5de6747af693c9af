"""The driver for asyncio."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any

from react_agent.drivers.driver import CLEANUP_SECONDS, Cancel, Emit, Session, Stream, T, ignore
from react_agent.events import Event
from react_agent.providers.backend import Backend, Request
from react_agent.support.threads import off_loop


async def run(session: Session[T], emit: Emit = ignore) -> T:
    return await session(_Driver(emit))


async def stream(session: Session[Any]) -> AsyncGenerator[Event, None]:
    events: asyncio.Queue[Event | None] = asyncio.Queue()

    async def emit(event: Event) -> None:
        events.put_nowait(event)
        await events.join()  # a run does not go on while nobody is listening

    task = asyncio.create_task(run(session, emit))
    task.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
            events.task_done()
        await task
    finally:
        if task.cancel():
            await asyncio.wait([task])


class _Driver:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit

    async def emit(self, event: Event) -> None:
        await self._emit(event)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def block(self, function: Callable[..., T], *args: Any) -> T:
        return await off_loop(function, *args)

    async def wait(self, awaitable: Awaitable[T]) -> T:
        return await awaitable

    def spawn(self, work: Coroutine[Any, Any, None]) -> Cancel:
        task = asyncio.create_task(work)

        async def cancel() -> None:
            if task.cancel():
                await asyncio.wait([task], timeout=CLEANUP_SECONDS)

        return cancel

    def stream(self, backend: Backend, request: Request, deadline: float) -> Stream:
        return backend.astream(request, deadline)

    def mailbox(self) -> "_Mailbox":
        return _Mailbox()


class _Mailbox:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._items: asyncio.Queue[object] = asyncio.Queue()

    def post(self, item: object) -> None:
        with contextlib.suppress(RuntimeError):  # a tool that hung may outlive the loop
            self._loop.call_soon_threadsafe(self._items.put_nowait, item)

    async def take(self, seconds: float) -> object:
        try:
            async with asyncio.timeout(seconds):
                return await self._items.get()
        except TimeoutError:
            return None
