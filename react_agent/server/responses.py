"""A response that makes one call of the agent, which runs while the response is being sent."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic

from fastapi import Response
from starlette.types import Message, Receive, Scope, Send

from react_agent import events
from react_agent.drivers.driver import Emit, T
from react_agent.server.encoding import (
    Frame,
    as_events,
    error_response,
    event_stream,
    json_response,
)
from react_agent.server.errors import ApiError, JsonObject, as_api_error
from react_agent.server.tasks import Feed, RunningTasks

_SEND_SECONDS = 60  # A client that stops reading must not count against --max-runs for ever.

AgentCall = Callable[[Emit], Awaitable[T]]  # It is given the function that takes its events.


@dataclass(eq=False)
class AgentResponse(Response, ABC, Generic[T]):
    """Nothing is sent until it has to be, so an early error gets its own status."""

    call: AgentCall[T]
    tasks: RunningTasks
    stream: bool
    # Whether each frame's `type` also goes in an `event:` line.
    names_events: ClassVar[bool] = False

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
                await error_response(error, self.error_body(error))(scope, receive, send)

    async def _send_while_connected(
        self, feed: Feed[T], scope: Scope, receive: Receive, send: Send
    ) -> None:
        # The body has been read, so only a disconnect can follow.
        gone = asyncio.ensure_future(receive())
        gone.add_done_callback(lambda _: feed.task.cancel())
        try:
            await feed.wait(pings=self.stream)
            if not self.stream:
                await json_response(self.whole(_outcome(feed.task)))(scope, receive, send)
                return
            if not feed.pieces:
                self._raise_early_error(feed.task)
            response = event_stream(feed.follow(self._last_piece))
            await response.stream_response(partial(_in_time, send))
        finally:
            gone.cancel()
            # It counts against --max-runs until now, since unsent pieces take memory.
            feed.task.add_done_callback(self.tasks.discard)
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
        """Streamed text cannot be taken back, so a reply that fails after it is an error."""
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
            frames = self.frames_for(event) if self.stream else []
            if frames:
                feed.add(as_events(frames, named=self.names_events))

        outcome = await self.call(on_event)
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
