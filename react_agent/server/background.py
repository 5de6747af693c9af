"""Runs that outlive the request that began them, and that any number of callers can follow."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.run.result import Result
from react_agent.server.errors import ApiError, as_api_error
from react_agent.server.json_body import JsonObject
from react_agent.server.responses import (
    PING,
    PING_SECONDS,
    STREAM_HEADERS,
    AgentCall,
    RunningTasks,
    as_events,
)
from react_agent.server.run_frames import fields_of, find_run
from react_agent.store.journal import Journal


class _Live:
    """What a run has told since it was begun or resumed."""

    task: asyncio.Task[None]
    run_id = ""
    error: ApiError | None = None

    def __init__(self) -> None:
        self.frames: list[JsonObject] = []
        self.grown: asyncio.Future[None] = asyncio.Future()  # Each frame ends it, and puts another here.

    async def wait(self, seconds: float | None = None) -> None:
        """Wait for another frame, or for the end."""
        await asyncio.wait([self.grown, self.task], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


class BackgroundRuns:
    def __init__(self, journal: Journal, tasks: RunningTasks) -> None:
        self._journal, self._tasks = journal, tasks
        self._live: dict[str, _Live] = {}

    async def start(self, call: AgentCall[Result], hosting: Hosting) -> Response:
        live = _Live()
        live.task = self._tasks.start(lambda: self._run(live, call, hosting))
        await live.wait()
        if not live.frames:
            raise live.error or ApiError(503, "shutting_down", "The server is shutting down. Ask again.")
        # The request stays under way when its caller has gone, so a server that is stopping waits for it.
        until_over = BackgroundTask(asyncio.wait, [live.task])
        return StreamingResponse(self._follow(live), headers=STREAM_HEADERS, background=until_over)

    async def join(self, run_id: str) -> Response:
        """A run that is not going on here has only its last event: the run as it stands."""
        if live := self._live.get(run_id):
            return StreamingResponse(self._follow(live), headers=STREAM_HEADERS)
        return Response(as_events([await self._read(run_id) | {"event": "finished"}]), headers=STREAM_HEADERS)

    async def stop(self, run_id: str) -> JsonObject:
        if live := self._live.get(run_id):
            if not live.task.cancelling():  # A second time would cut its tidying up short.
                live.task.cancel()
            await asyncio.wait([live.task])
        if (run := await self._read(run_id))["status"] == "running":
            message = f"Run {run_id} is not in this server's background. Only its own caller can stop it."
            raise ApiError(409, "run_busy", message)
        return run

    async def _run(self, live: _Live, call: AgentCall[Result], hosting: Hosting) -> None:
        async def on_event(event: events.Event) -> None:
            frame = {"event": "withdrawn"} if isinstance(event, events.AnswerWithdrawn) else fields_of(event)
            if isinstance(event, events.Started):  # It holds the run's lock, so there is no other.
                live.run_id, self._live[event.run_id] = event.run_id, live
                frame = await self._read(event.run_id) | {"event": "started"}
            if frame:
                live.frames.append({"answer": "", "run_id": live.run_id} | frame)
                live.grown.set_result(None)
                live.grown = asyncio.Future()

        try:
            await call(hosting=replace(hosting, on_event=on_event))
        except Exception as error:
            live.error = as_api_error(error)
        finally:
            self._live.pop(live.run_id, None)

    async def _follow(self, live: _Live) -> AsyncIterator[bytes]:
        sent = 0
        while not live.task.done() or live.frames[sent:]:
            if not live.frames[sent:]:
                await live.wait(PING_SECONDS)
            new, sent = live.frames[sent:], len(live.frames)
            if new or not live.task.done():
                yield as_events(new) or PING
        try:
            run, error = await self._read(live.run_id), live.error
        except Exception as failure:
            run, error = {"run_id": live.run_id, "status": "failed"}, as_api_error(failure)
        yield as_events([run | (error.body() | {"event": "error"} if error else {"event": "finished"})])

    async def _read(self, run_id: str) -> JsonObject:
        return (await run_in_threadpool(find_run, self._journal, run_id))[0]
