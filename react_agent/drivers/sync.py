"""The driver that blocks. It touches no event loop of the caller's, so it also works inside one."""

import contextlib
import queue
import threading
import time
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Self

from react_agent.drivers.driver import Cancel, Driven, T
from react_agent.events import Event
from react_agent.providers.backend import Backend, Chunk, Request


def stream(work: Driven[T]) -> Generator[Event, None, T]:
    # The coroutine is only ever suspended by `emit`, so what it yields are the events.
    return (yield from work(_SyncDriver()).__await__())


def run(work: Driven[T]) -> T:
    with contextlib.closing(stream(work)) as events:
        while True:
            try:
                next(events)
            except StopIteration as end:
                result: T = end.value
                return result


class _SyncDriver:
    @types.coroutine
    def emit(self, event: Event) -> Generator[Event, None, None]:
        yield event

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def block(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    async def wait(self, awaitable: Awaitable[T]) -> T:
        from react_agent.drivers.background import BackgroundTask

        return BackgroundTask(awaitable).result()

    def spawn(self, work: Coroutine[Any, Any, None]) -> Cancel:
        from react_agent.drivers.background import BackgroundTask

        task = BackgroundTask(work)
        return lambda: self.block(task.cancel)

    def stream(self, backend: Backend, request: Request, deadline: float) -> "_SyncChunks":
        return _SyncChunks(backend.stream(request, deadline))

    def mailbox(self) -> "_SyncMailbox":
        return _SyncMailbox()


class _SyncChunks:
    """This is a class because an event loop in this thread would take charge of an async generator."""

    def __init__(self, chunks: Generator[Chunk, None, None]) -> None:
        self._chunks = chunks

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Chunk:
        if (chunk := next(self._chunks, None)) is None:
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        self._chunks.close()


class _SyncMailbox:
    def __init__(self) -> None:
        self._items: queue.SimpleQueue[object] = queue.SimpleQueue()

    def post(self, item: object) -> None:
        self._items.put(item)

    async def take(self, seconds: float) -> object:
        try:
            return self._items.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            return None
