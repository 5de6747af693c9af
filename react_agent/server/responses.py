"""Runs the agent while a response is being sent, and stops it if the client hangs up."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from asyncio import FIRST_COMPLETED
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import T
from react_agent.server.errors import ApiError, as_api_error
from react_agent.server.json_body import JsonObject, encode, json_response

PING_SECONDS = 15  # Proxies drop a stream that is silent for long.
_SEND_SECONDS = 60  # A client that stops reading must not count against --max-runs for ever.
PING = b": ping\n\n"
STREAM_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
}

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
        self.run_id: str | None = None
        self._writing = asyncio.Lock()
        self._has_headers = self._is_broken = False

    @abstractmethod
    def whole(self, outcome: T) -> JsonObject:
        """Return the body of a response that is not a stream."""

    @abstractmethod
    def frames_for(self, event: events.Event) -> list[Frame]:
        """Return what a stream shows of this event."""

    @abstractmethod
    def last_frames(self, outcome: T) -> list[Frame]: ...

    def error_body(self, error: ApiError) -> JsonObject:
        return error.body()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        with contextlib.suppress(OSError):  # The client has gone.
            try:
                outcome = await self._run_while_connected(receive)
                if not self.stream:
                    return await json_response(self.whole(outcome))(scope, receive, send)
                frames = self.last_frames(outcome)
            except ApiError as error:
                if not self._has_headers:
                    return await error.response(self.error_body(error))(scope, receive, send)
                frames = [self.error_body(error)]
            return await self._write(as_events(frames, named=self.names_events), more=False)

    async def _run_while_connected(self, receive: Receive) -> T:
        task = self.tasks.start(self._run)
        gone = asyncio.ensure_future(receive())  # The body has been read, so only a disconnect can follow.
        try:
            while not (task.done() or gone.done()):
                done, _ = await asyncio.wait([task, gone], timeout=PING_SECONDS, return_when=FIRST_COMPLETED)
                if self.stream and not done:
                    await self._write(PING)
            if not task.done():
                raise ConnectionError
        finally:
            gone.cancel()
            if task.cancel():
                await asyncio.wait([task])
        if task.cancelled():
            raise ApiError(503, "shutting_down", "The server is shutting down. Resume the run, or ask again.")
        if error := task.exception():
            raise error if self._is_broken else as_api_error(error)
        return task.result()

    async def _run(self) -> T:
        """Text that has been streamed cannot be taken back, so a reply that fails after it is an error."""
        withdrawn = False

        async def on_event(event: events.Event) -> None:
            nonlocal withdrawn
            if withdrawn:
                raise _reply_failed(event.reason if isinstance(event, events.Retry | events.Fallback) else "")
            # The error waits for the next event, because that one says what went wrong.
            withdrawn = self.stream and isinstance(event, events.AnswerWithdrawn)
            if isinstance(event, events.Started):
                self.run_id = event.run_id
            if self.stream and (frames := self.frames_for(event)):
                await self._write(as_events(frames, named=self.names_events))

        outcome = await self.call(hosting=replace(self.hosting, on_event=on_event))
        if withdrawn:
            raise _reply_failed("")
        return outcome

    async def _write(self, body: bytes, *, more: bool = True) -> None:
        """The status and headers go out with a stream's first event."""
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._writing:
                if not self._has_headers:
                    self._has_headers, headers = True, Headers(STREAM_HEADERS).raw
                    await self._send({"type": "http.response.start", "status": 200, "headers": headers})
                await self._send({"type": "http.response.body", "body": body, "more_body": more})
        except OSError:
            self._is_broken = True
            raise


def _reply_failed(cause: str) -> ApiError:
    message = "The reply failed part-way, so the text so far is not an answer. Discard it, and ask again."
    return ApiError(502, "reply_failed", f"{message} Cause: {cause}" if cause else message)


def as_events(frames: Iterable[Frame], *, named: bool = False) -> bytes:
    body = bytearray()
    for frame in frames:
        if named and isinstance(frame, dict):
            body += f"event: {frame['type']}\n".encode()
        body += b"data: %b\n\n" % (frame if isinstance(frame, bytes) else encode(frame))
    return bytes(body)
