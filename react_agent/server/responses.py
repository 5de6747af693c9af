"""Runs the agent while a response is being sent, and stops it if the client hangs up."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from asyncio import FIRST_COMPLETED
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic

from fastapi import Response
from starlette.types import Receive, Scope, Send

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import T
from react_agent.server.errors import ApiError, as_api_error
from react_agent.server.json_body import JsonObject, encode, json_response

PING_SECONDS = 15  # Proxies drop a stream that is silent for long.
_SEND_SECONDS = 60  # A client that stops reading must not count against --max-runs for ever.
_SSE_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]

AgentCall = Callable[..., Awaitable[T]]  # This is `Agent.arun` or the like, lacking only `hosting`.
Frame = JsonObject | bytes


class RunningTasks:
    """Tracks the runs and completions in progress, to limit their number and to stop them."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        if len(self._tasks) >= self._limit:
            message = f"The server is at its limit of {self._limit} runs at once. Try again shortly."
            raise ApiError(429, "too_many_runs", message, headers={"Retry-After": "1"})
        task = asyncio.create_task(work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()


@dataclass(eq=False)
class AgentResponse(Response, ABC, Generic[T]):
    """Makes one call of the agent. Nothing is sent until needed, so an early error gets its own status."""

    call: AgentCall[T]
    hosting: Hosting
    tasks: RunningTasks
    stream: bool
    names_events: ClassVar[bool] = False  # Whether each frame's `type` also goes in an `event:` line.

    def __post_init__(self) -> None:
        super().__init__()

    @abstractmethod
    def frame_for(self, event: events.Event) -> Frame | list[Frame] | None:
        """Return what a stream shows of this event, if anything."""

    @abstractmethod
    def closing_frames(self, outcome: T) -> list[Frame]:
        """Return the last frames of a stream, or with no stream, only the body."""

    def error_body(self, error: ApiError) -> JsonObject:
        return error.body()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream = _EventStream(send, self.names_events)
        with contextlib.suppress(OSError):  # The client has gone.
            try:
                frames = await self._run_while_connected(stream, receive)
            except ApiError as error:
                body = self.error_body(error)
                await (stream.end([body]) if stream.started else error.response(body)(scope, receive, send))
            else:
                await (stream.end(frames) if self.stream else json_response(frames[0])(scope, receive, send))

    async def _run_while_connected(self, stream: "_EventStream", receive: Receive) -> list[Frame]:
        task = self.tasks.start(lambda: self._run(stream))
        gone = asyncio.ensure_future(receive())  # The body has been read, so only a disconnect can follow.
        try:
            while not (task.done() or gone.done()):
                done, _ = await asyncio.wait([task, gone], timeout=PING_SECONDS, return_when=FIRST_COMPLETED)
                if self.stream and not done:
                    await stream.write(b": ping\n\n")
            if not task.done():
                raise ConnectionError
        finally:
            gone.cancel()
            if task.cancel():
                await asyncio.wait([task])
        if task.cancelled():
            raise ApiError(503, "shutting_down", "The server is shutting down. Resume the run, or ask again.")
        if error := task.exception():
            raise error if stream.broken else as_api_error(error)
        return self.closing_frames(task.result())

    async def _run(self, stream: "_EventStream") -> T:
        """Text that has been streamed cannot be taken back, so a reply that fails after it is an error."""
        withdrawn = False

        async def on_event(event: events.Event) -> None:
            nonlocal withdrawn
            if withdrawn:
                raise _reply_failed(event.reason if isinstance(event, events.Retry | events.Fallback) else "")
            # The error waits for the next event, because that one says what went wrong.
            withdrawn = self.stream and isinstance(event, events.AnswerWithdrawn)
            if (frame := self.frame_for(event)) and self.stream:
                await stream.write(stream.encoded(frame if isinstance(frame, list) else [frame]))

        outcome = await self.call(hosting=replace(self.hosting, on_event=on_event))
        if withdrawn:
            raise _reply_failed("")
        return outcome


def _reply_failed(cause: str) -> ApiError:
    message = "The reply failed part-way, so the text so far is not an answer. Discard it, and ask again."
    return ApiError(502, "reply_failed", f"{message} Cause: {cause}" if cause else message)


class _EventStream:
    """Writes server-sent events. The status and headers go out with the first one."""

    def __init__(self, send: Send, names_events: bool) -> None:
        self._send, self._names_events = send, names_events
        self._lock = asyncio.Lock()
        self.started = self.broken = False

    async def end(self, frames: list[Frame]) -> None:
        await self.write(self.encoded(frames), more=False)

    def encoded(self, frames: list[Frame]) -> bytes:
        return b"".join(_event(frame, self._names_events) for frame in frames)

    async def write(self, body: bytes, *, more: bool = True) -> None:
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._lock:
                if not self.started:
                    self.started = True
                    await self._send({"type": "http.response.start", "status": 200, "headers": _SSE_HEADERS})
                await self._send({"type": "http.response.body", "body": body, "more_body": more})
        except OSError:
            self.broken = True
            raise


def _event(frame: Frame, is_named: bool) -> bytes:
    if isinstance(frame, bytes):
        return b"data: %b\n\n" % frame
    return (f"event: {frame['type']}\n".encode() if is_named else b"") + b"data: %b\n\n" % encode(frame)
