"""Runs that outlive the request that began them, and that any number of callers can follow."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.run.result import Result
from react_agent.server.errors import ApiError, as_api_error
from react_agent.server.json_body import JsonObject, encode
from react_agent.server.responses import PING_SECONDS, AgentCall, RunningTasks
from react_agent.server.run_frames import fields_of
from react_agent.server.served_runs import ServedRuns


class _Live:
    """What a run has told since it was begun or resumed."""

    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.run_id = ""
        self.frames: list[JsonObject] = []
        self.error: ApiError | None = None
        self.is_over = False
        self.changed = asyncio.Event()

    def wake(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class BackgroundRuns:
    def __init__(self, runs: ServedRuns, tasks: RunningTasks) -> None:
        self._runs, self._tasks = runs, tasks
        self._live: dict[str, _Live] = {}

    async def start(self, call: AgentCall[Result], hosting: Hosting) -> Response:
        live = _Live()
        live.task = self._tasks.start(lambda: self._run(live, call, hosting))
        await live.changed.wait()
        if not live.frames:
            raise live.error or ApiError(503, "shutting_down", "The server is shutting down. Ask again.")
        # The request stays under way when its caller has gone, so a server that is stopping waits for it.
        return _stream(self._follow(live), BackgroundTask(asyncio.wait, [live.task]))

    async def join(self, run_id: str) -> Response:
        """A run that is not going on here has only its last event: the run as it stands."""
        if live := self._live.get(run_id):
            return _stream(self._follow(live))
        return _stream(iter([_event(await self._read(run_id) | {"event": "finished"})]))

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
                live.wake()

        try:
            await call(hosting=replace(hosting, on_event=on_event))
        except Exception as error:
            live.error = as_api_error(error)
        finally:
            self._live.pop(live.run_id, None)
            live.is_over = True
            live.wake()

    async def _follow(self, live: _Live) -> AsyncIterator[bytes]:
        sent = 0
        while not live.is_over or live.frames[sent:]:
            if not live.frames[sent:]:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(PING_SECONDS):
                        await live.changed.wait()
            new, sent = live.frames[sent:], len(live.frames)
            if new or not live.is_over:
                yield b"".join(map(_event, new)) or b": ping\n\n"
        try:
            run, error = await self._read(live.run_id), live.error
        except Exception as failure:
            run, error = {"run_id": live.run_id, "status": "failed"}, as_api_error(failure)
        yield _event(run | (error.body() | {"event": "error"} if error else {"event": "finished"}))

    async def _read(self, run_id: str) -> JsonObject:
        return (await run_in_threadpool(self._runs.find, run_id))[0]


def _stream(body: AsyncIterator[bytes] | Iterator[bytes], then: BackgroundTask | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(body, 200, headers, "text/event-stream", then)


def _event(frame: JsonObject) -> bytes:
    return b"data: %b\n\n" % encode(frame)
