"""The driver that blocks. It touches no event loop of the caller's, so it also works inside one.

Coroutines that run side by side take turns on the caller's thread, as tasks do. There a wait cannot
block: it goes to a thread of its own, and its coroutine is suspended with the future.
"""

import contextlib
import threading
import time
import types
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Sequence
from concurrent import futures
from typing import Any

from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.driver import Cancel, Driven, T
from react_agent.events import Event
from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.support.threads import in_thread


def stream(work: Driven[T]) -> Generator[Event, None, T]:
    # No future gets past the outermost `together`, so all that the coroutine yields are the events.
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
    _is_interleaved = False  # true inside `together`, where one wait must not block the others

    @types.coroutine
    def emit(self, event: Event) -> Generator[Event, None, None]:
        yield event

    async def sleep(self, seconds: float) -> None:
        await _waiting(self._is_interleaved, time.sleep, seconds)

    async def sleep_until(self, future: futures.Future[Any], seconds: float) -> None:
        await _waiting(
            self._is_interleaved, futures.wait, [future], min(seconds, threading.TIMEOUT_MAX)
        )

    async def block(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    async def wait(self, awaitable: Awaitable[T]) -> T:
        return BackgroundTask(awaitable).result()

    def spawn(self, work: Coroutine[Any, Any, None]) -> Cancel:
        task = BackgroundTask(work)
        return lambda: self.block(task.cancel)

    @types.coroutine
    def together(self, works: Sequence[Coroutine[Any, Any, None]]) -> Generator[Any, None, None]:
        is_nested = self._is_interleaved
        self._is_interleaved = True
        ready = list(works)
        errors = []
        suspended: dict[futures.Future[Any], Coroutine[Any, Any, None]] = {}
        try:
            while ready:
                for work in ready:
                    try:
                        while not isinstance(item := work.send(None), futures.Future):
                            yield item
                        suspended[item] = work
                    except StopIteration:
                        pass
                    except Exception as error:
                        errors.append(error)
                yield from _waiting(
                    is_nested, futures.wait, list(suspended), None, futures.FIRST_COMPLETED
                )
                ready = [suspended.pop(future) for future in list(suspended) if future.done()]
        finally:
            for work in works:
                work.close()
            self._is_interleaved = is_nested
        if errors:
            raise errors[0]

    def stream(self, backend: Backend, request: Request, deadline: float) -> "_SyncChunks":
        return _SyncChunks(backend.stream(request, deadline), self._is_interleaved)


@types.coroutine
def _waiting(
    is_interleaved: bool, function: Callable[..., T], *args: Any
) -> Generator[Any, None, T]:
    if not is_interleaved:
        return function(*args)
    future = in_thread(function, *args)
    yield future
    return future.result()


class _SyncChunks(AsyncIterator[Chunk]):
    """A class, since an event loop in this thread would take charge of an async generator."""

    def __init__(self, chunks: Generator[Chunk, None, None], is_interleaved: bool) -> None:
        self._chunks = chunks
        self._is_interleaved = is_interleaved
        self._reading = threading.Lock()

    async def __anext__(self) -> Chunk:
        chunk = await _waiting(self._is_interleaved, self._next)
        if chunk is None:
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        if self._reading.locked():  # a generator cannot be closed while another thread is in it
            in_thread(self._close)
        else:
            self._close()

    def _next(self) -> Chunk | None:
        with self._reading:
            return next(self._chunks, None)

    def _close(self) -> None:
        with self._reading:
            self._chunks.close()
