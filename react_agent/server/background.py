"""Runs that outlive the request that began them, and that any number of callers can follow."""

import asyncio
from functools import partial

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from starlette.background import BackgroundTask

from react_agent import events
from react_agent.run.result import Result
from react_agent.server.encoding import as_events, event_stream, json_response
from react_agent.server.errors import ApiError, JsonObject, as_api_error
from react_agent.server.responses import AgentCall
from react_agent.server.run_frames import fields_of
from react_agent.server.served_runs import ServedRuns
from react_agent.server.tasks import Feed, RunningTasks


class _Live(Feed[None]):
    """What a run has told since it was begun or resumed."""

    run_id = ""
    error: ApiError | None = None


class BackgroundRuns:
    def __init__(self, runs: ServedRuns, tasks: RunningTasks) -> None:
        self._runs = runs
        self._tasks = tasks
        self._live: dict[str, _Live] = {}

    async def start(self, call: AgentCall[Result]) -> Response:
        live = _Live(self._tasks, partial(self._run, call))
        live.task.add_done_callback(self._tasks.discard)
        await live.wait(pings=False)
        if not live.pieces:
            raise live.error or ApiError(
                503, "shutting_down", "The server is shutting down. Ask again."
            )
        response = event_stream(live.follow(self._ending))
        # This keeps the request open after its caller has gone, so a stopping server waits for it.
        response.background = BackgroundTask(asyncio.wait, [live.task])
        return response

    async def join_run(self, run_id: str) -> Response:
        """Follow a background run, from where it was last begun or resumed."""
        if live := self._live.get(run_id):
            return event_stream(live.follow(self._ending))
        # A run that is not going on here has only its last event: the run as it stands.
        return event_stream([as_events([await self._read(run_id) | {"event": "finished"}])])

    async def stop_run(self, run_id: str) -> Response:
        """Stop a background run. It can be resumed."""
        if live := self._live.get(run_id):
            if not live.task.cancelling():  # A second time would cut its tidying up short.
                live.task.cancel()
            await asyncio.wait([live.task])
        run = await self._read(run_id)
        if run["status"] == "running":
            message = (
                f"Run {run_id} is not in this server's background. Only its own caller can stop it."
            )
            raise ApiError(409, "run_busy", message)
        return json_response(run)

    async def _run(self, call: AgentCall[Result], live: _Live) -> None:
        async def on_event(event: events.Event) -> None:
            frame = fields_of(event, self._runs.config)
            if isinstance(event, events.AnswerWithdrawn):
                frame = {"event": "withdrawn"}
            if isinstance(event, events.Started):  # It holds the run's lock, so there is no other.
                live.run_id = event.run_id
                self._live[event.run_id] = live
                frame = await self._read(event.run_id) | {"event": "started"}
            if frame:
                live.add(as_events([{"answer": "", "run_id": live.run_id} | frame]))

        try:
            await call(on_event)
        except Exception as error:
            live.error = as_api_error(error)
        finally:
            self._live.pop(live.run_id, None)

    async def _ending(self, live: _Live) -> bytes:
        try:
            run = await self._read(live.run_id)
            error = live.error
        except Exception as failure:
            run = {"run_id": live.run_id, "status": "failed"}
            error = as_api_error(failure)
        if error:
            return as_events([run | error.body() | {"event": "error"}])
        return as_events([run | {"event": "finished"}])

    async def _read(self, run_id: str) -> JsonObject:
        run, _ = await run_in_threadpool(self._runs.find, run_id)
        return run
