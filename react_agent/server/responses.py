"""Sends JSON, errors and event streams. The agent runs while its response is being sent."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic, Self

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import T
from react_agent.server.errors import ApiError, JsonObject, as_api_error
from react_agent.support import exact_json
from react_agent.support.text import well_formed

_PING_SECONDS = 15  # Proxies drop a stream that is silent for long.
_SEND_SECONDS = 60  # A client that stops reading must not count against --max-runs for ever.
# OpenAI's clients would retry after these errors, which cannot help.
_DO_NOT_RETRY = ("model_refused", "run_busy", "not_waiting")
# JSON allows these as they are, but many clients split a stream's lines at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

AgentCall = Callable[..., Awaitable[T]]  # This is `Agent.arun` or the like, lacking only `hosting`.
Frame = JsonObject | bytes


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
        self.add(task := asyncio.create_task(work()))
        return task

    def cancel_all(self) -> None:
        for task in self:
            task.cancel()


class Feed(Generic[T]):
    """Work in a task, and what it has had to stream. It waits for no caller, and any number can follow it."""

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
        either, seconds = (self._grown, self.task), _PING_SECONDS if pings else None
        done, _ = await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not done:
            self.add(b": ping\n\n")

    async def follow(self, ending: Callable[[Self], Awaitable[bytes]]) -> AsyncIterator[bytes]:
        sent = 0
        while sent < len(self.pieces) or not self.task.done():
            if sent == len(self.pieces):
                await self.wait(pings=True)
            for piece in self.pieces[sent:]:  # Chatchat's page needs each in a chunk of its own.
                sent += 1
                yield piece
                await asyncio.sleep(0)  # Other requests get a turn, and a hang-up is noticed.
        yield await ending(self)


@dataclass(eq=False)
class AgentResponse(Response, ABC, Generic[T]):
    """Makes one call of the agent. Nothing is sent until needed, so an early error gets its own status."""

    call: AgentCall[T]
    hosting: Hosting
    tasks: RunningTasks
    stream: bool
    names_events: ClassVar[bool] = (
        False  # Whether each frame's `type` also goes in an `event:` line.
    )

    def __post_init__(self) -> None:
        super().__init__()
        self.run_id: str | None = None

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

    def error_frames(self, error: ApiError) -> list[Frame]:
        """Return the frames that end a stream that has failed."""
        return [self.error_body(error)]

    def streams_error(self, error: ApiError) -> bool:
        """Whether this error goes in a stream even if it could still have a status of its own."""
        return False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.suppress(OSError):  # The client has gone.
            try:
                await self._send_while_connected(Feed(self.tasks, self._run), scope, receive, send)
            except ApiError as error:
                await _error_response(error, self.error_body(error))(scope, receive, send)

    async def _send_while_connected(
        self, feed: Feed[T], scope: Scope, receive: Receive, send: Send
    ) -> None:
        gone = asyncio.ensure_future(
            receive()
        )  # The body has been read, so only a disconnect can follow.
        gone.add_done_callback(lambda _: feed.task.cancel())
        try:
            await feed.wait(pings=self.stream)
            if not self.stream:
                await json_response(self.whole(_outcome(feed.task)))(scope, receive, send)
                return
            if not feed.pieces:
                self._raise_early_error(feed.task)
            await event_stream(feed.follow(self._last_piece)).stream_response(
                partial(_in_time, send)
            )
        finally:
            gone.cancel()
            feed.task.add_done_callback(
                self.tasks.discard
            )  # No sooner, since unsent pieces take memory.
            await asyncio.wait([feed.task])

    def _raise_early_error(self, task: asyncio.Task[T]) -> None:
        """The work has ended with nothing sent, so its error can still have its own status."""
        try:
            _outcome(task)
        except ApiError as error:
            if not self.streams_error(error):
                raise

    async def _last_piece(self, feed: Feed[T]) -> bytes:
        try:
            frames = self.last_frames(_outcome(feed.task))
        except ApiError as error:
            frames = self.error_frames(error)
        return as_events(frames, named=self.names_events)

    async def _run(self, feed: Feed[T]) -> T:
        """Text that has been streamed cannot be taken back, so a reply that fails after it is an error."""
        withdrawn = False

        async def on_event(event: events.Event) -> None:
            nonlocal withdrawn
            if withdrawn:
                raise _reply_failed(
                    event.reason if isinstance(event, events.Retry | events.Fallback) else ""
                )
            # The error waits for the next event, because that one says what went wrong.
            withdrawn = self.stream and isinstance(event, events.AnswerWithdrawn)
            if isinstance(event, events.Started):
                self.run_id = event.run_id
            if self.stream and (frames := self.frames_for(event)):
                feed.add(as_events(frames, named=self.names_events))

        outcome = await self.call(hosting=replace(self.hosting, on_event=on_event))
        if withdrawn:
            raise _reply_failed("")
        return outcome


async def _in_time(send: Send, message: Message) -> None:
    async with asyncio.timeout(_SEND_SECONDS):
        await send(message)


def _outcome(task: asyncio.Task[T]) -> T:
    if task.cancelled():
        raise ApiError(
            503, "shutting_down", "The server is shutting down. Resume the run, or ask again."
        )
    if error := task.exception():
        raise as_api_error(error)
    return task.result()


def _reply_failed(cause: str) -> ApiError:
    message = (
        "The reply failed part-way, so the text so far is not an answer. Discard it, and ask again."
    )
    return ApiError(502, "reply_failed", f"{message} Cause: {cause}" if cause else message)


def as_events(frames: Iterable[Frame], *, named: bool = False) -> bytes:
    body = bytearray()
    for frame in frames:
        if named and isinstance(frame, dict):
            body += f"event: {frame['type']}\n".encode()
        body += b"data: %b\n\n" % (frame if isinstance(frame, bytes) else _encode(frame))
    return bytes(body)


def event_stream(body: AsyncIterator[bytes] | list[bytes]) -> StreamingResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(body, 200, headers, "text/event-stream")


def _encode(data: object) -> bytes:
    text = exact_json.dumps(data)
    return (text if text.isascii() else well_formed(text).translate(_LINE_ENDS)).encode()


def json_response(
    data: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return Response(_encode(data), status, headers, "application/json")


async def handle_error(request: Request, cause: Exception) -> Response:
    error, is_anthropic = as_api_error(cause), "/v1/messages" in request.scope["path"]
    return _error_response(error, error.anthropic_body() if is_anthropic else error.body())


def _error_response(error: ApiError, body: JsonObject) -> Response:
    retry = {"X-Should-Retry": "false"} if error.code in _DO_NOT_RETRY else {}
    return json_response(body, error.status, error.headers | retry)
