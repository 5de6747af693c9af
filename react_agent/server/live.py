"""A response whose work goes on only while its client is there."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import Emit, T
from react_agent.server.failures import Failure, failure_of
from react_agent.server.wire import Data, encode, json_response

_PING_SECONDS = 15  # proxies drop a stream that is silent for long
_SEND_SECONDS = 60  # a client that stops reading must not hold its place for ever
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]

AgentCall = Callable[..., Awaitable[T]]  # such as `Agent.arun`, with every argument bound but `hosting`
Frame = Data | bytes
SendFrame = Callable[[Frame], Awaitable[None]]


class Work(ABC):
    """What one request asks of a model."""

    stream: bool

    @abstractmethod
    async def do(self, send: SendFrame) -> list[Frame]:
        """Send frames as they come, and return the closing ones. With no stream, return only the body."""

    def failed(self, failure: Failure) -> Data:
        return failure.body()

    async def drive(self, call: AgentCall[T], hosting: Hosting, emit: Emit) -> T:
        """Text that has been streamed cannot be taken back, so a reply that fails after it is an error."""
        withdrawn = False

        async def pass_on(event: events.Event) -> None:
            nonlocal withdrawn
            if withdrawn:
                raise _broken(event.reason if isinstance(event, events.Retry) else "")
            # The next thing to happen, be it an error or a retry, says what went wrong.
            withdrawn = self.stream and isinstance(event, events.AnswerWithdrawn)
            await emit(event)

        outcome = await call(hosting=replace(hosting, on_event=pass_on))
        if withdrawn:
            raise _broken("")
        return outcome


def _broken(cause: str) -> Failure:
    message = "The reply failed part-way, so the text so far is not an answer. Discard it, and ask again."
    return Failure(502, "reply_failed", f"{message} Cause: {cause}" if cause else message)


class Capacity:
    """The work that is going on."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        if len(self._tasks) >= self._most:
            message = f"The server is at its limit of {self._most} runs at once. Try again shortly."
            raise Failure(429, "too_many_runs", message, headers={"Retry-After": "1"})
        task = asyncio.create_task(work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()


class Live(Response):
    """The status is held back until there is something to send, so that an early failure gets its own."""

    def __init__(self, work: Work, capacity: Capacity) -> None:
        super().__init__()
        self._work, self._capacity = work, capacity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work, stream = self._work, _Stream(send)
        status, headers = 200, {}
        with contextlib.suppress(OSError):  # the client has gone
            try:
                frames = await self._watch(stream, receive)
            except Failure as failure:
                frames, status, headers = [work.failed(failure)], failure.status, failure.headers
            if stream.started or (work.stream and status == 200):
                await stream.end(frames)
            else:
                await json_response(frames[0], status, headers)(scope, receive, send)

    async def _watch(self, stream: "_Stream", receive: Receive) -> list[Frame]:
        task = self._capacity.start(lambda: self._work.do(stream.send))
        gone = asyncio.create_task(_hang_up(receive))
        try:
            while not (
                await asyncio.wait([task, gone], timeout=_PING_SECONDS, return_when="FIRST_COMPLETED")
            )[0]:
                if self._work.stream:
                    await stream.write(b": ping\n\n")
            if not task.done():
                raise ConnectionError
        finally:
            gone.cancel()
            if task.cancel():
                await asyncio.wait([task])
        if task.cancelled():
            raise Failure(503, "shutting_down", "The server is shutting down. Resume the run, or ask again.")
        if error := task.exception():
            raise error if stream.broken else failure_of(error)
        return task.result()


class _Stream:
    """Server-sent events."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._turn = asyncio.Lock()
        self.started = self.broken = False

    async def send(self, frame: Frame) -> None:
        await self.write(_event(frame))

    async def end(self, frames: list[Frame]) -> None:
        await self.write(b"".join(map(_event, frames)), more=False)

    async def write(self, body: bytes, *, more: bool = True) -> None:
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._turn:
                if not self.started:
                    self.started = True
                    await self._send(
                        {"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS}
                    )
                await self._send({"type": "http.response.body", "body": body, "more_body": more})
        except OSError:
            self.broken = True
            raise


def _event(frame: Frame) -> bytes:
    return b"data: %b\n\n" % (frame if isinstance(frame, bytes) else encode(frame))


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
