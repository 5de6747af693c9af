"""The driver for asyncio."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any

from react_agent.drivers.driver import CLEANUP_SECONDS, Cancel, Chunks, Driven, Emit, T, ignore
from react_agent.events import Event
from react_agent.providers.backend import Backend, Request
from react_agent.support.threads import off_loop


async def run(work: Driven[T], emit: Emit = ignore) -> T:
    return await work(_AsyncDriver(emit))


async def stream(work: Driven[Any]) -> AsyncGenerator[Event, None]:
    events: asyncio.Queue[Event | None] = asyncio.Queue()

    async def emit(event: Event) -> None:
        events.put_nowait(event)
        await events.join()  # a run does not go on while nobody is listening

    task = asyncio.create_task(run(work, emit))
    task.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
            events.task_done()
        await task
    finally:
        if task.cancel():
            await asyncio.wait([task])


class _AsyncDriver:
    sleep = staticmethod(asyncio.sleep)
    block = staticmethod(off_loop)

    def __init__(self, emit: Emit) -> None:
        self.emit = emit

    async def sleep_until(self, future: Future[Any], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.wrap_future(future)

    async def wait(self, awaitable: Awaitable[T]) -> T:
        return await awaitable

    def spawn(self, work: Coroutine[Any, Any, None]) -> Cancel:
        task = asyncio.create_task(work)

        async def cancel() -> None:
            if task.cancel():
                await asyncio.wait([task], timeout=CLEANUP_SECONDS)

        return cancel

    async def together(self, works: Sequence[Coroutine[Any, Any, None]]) -> None:
        for error in await asyncio.gather(*works, return_exceptions=True):
            if error:
                raise error

    def stream(self, backend: Backend, request: Request, deadline: float) -> Chunks:
        return backend.astream(request, deadline)
