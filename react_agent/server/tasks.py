"""Work that goes on in a task of its own, while any number of callers follow what it streams."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, Generic, Self

from react_agent.drivers.driver import T
from react_agent.server.errors import ApiError

PING = b": ping\n\n"
PING_SECONDS = 15  # Proxies drop a stream that is silent for long.


class RunningTasks(set[asyncio.Task[Any]]):
    """The runs and completions that hold a place, until whoever started one discards it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def start(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        if len(self) >= self._limit:
            message = (
                f"The server is at its limit of {self._limit} runs at once. Try again shortly."
            )
            raise ApiError(429, "too_many_runs", message, headers={"Retry-After": "1"})
        task = asyncio.create_task(work())
        self.add(task)
        return task

    def cancel_all(self) -> None:
        for task in self:
            task.cancel()


class Feed(Generic[T]):
    """Work in a task, and what it has streamed. It waits for none of the callers who follow it."""

    def __init__(self, tasks: RunningTasks, work: Callable[[Self], Coroutine[Any, Any, T]]) -> None:
        self.pieces: list[bytes] = []
        self._grown: asyncio.Future[None] = asyncio.Future()
        self.task = tasks.start(lambda: work(self))

    def add(self, piece: bytes) -> None:
        self.pieces.append(piece)
        self._grown.set_result(None)
        self._grown = asyncio.Future()

    async def wait(self, *, pings: bool) -> None:
        """Wait for another piece, or for the end."""
        either = (self._grown, self.task)
        seconds = PING_SECONDS if pings else None
        done, _ = await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not done:
            self.add(PING)

    async def follow(self, ending: Callable[[Self], Awaitable[bytes]]) -> AsyncIterator[bytes]:
        sent = 0
        while sent < len(self.pieces) or not self.task.done():
            if sent == len(self.pieces):
                await self.wait(pings=True)
            for piece in self.pieces[sent:]:  # Chatchat's page needs each in a chunk of its own.
                sent += 1
                yield piece
                await asyncio.sleep(0)  # Other requests get to run, and a hang-up is noticed.
        yield await ending(self)
