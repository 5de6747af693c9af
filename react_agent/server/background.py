"""Runs that outlive the request that began them, and that any number of callers can follow."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from starlette.background import BackgroundTask

from react_agent import events
from react_agent.drivers.host import Host
from react_agent.errors import StoreError
from react_agent.run.result import Result
from react_agent.server.elsewhere import POLL_SECONDS, follow_in_journal
from react_agent.server.encoding import as_events, event_stream, json_response
from react_agent.server.errors import ApiError, JsonObject, as_api_error
from react_agent.server.run_frames import fields_of
from react_agent.server.served_runs import ServedRuns
from react_agent.server.tasks import Feed, RunningTasks
from react_agent.store.listing import RunQuery

_STOP_SECONDS = 10  # Another server gets this long to stop a run.

HostedCall = Callable[[Host], Awaitable[Result]]  # It begins or resumes a run under this host.


class _Live(Feed[None]):
    """What a run has told since it was begun or resumed."""

    run_id = ""
    error: ApiError | None = None

    def stop(self) -> None:
        if not self.task.cancelling():  # A second time would cut its tidying up short.
            self.task.cancel()


class BackgroundRuns:
    def __init__(self, runs: ServedRuns, tasks: RunningTasks) -> None:
        self._runs = runs
        self._tasks = tasks
        self._live: dict[str, _Live] = {}
        self._watcher: asyncio.Task[None] | None = None

    async def start(self, call: HostedCall, host: Host) -> Response:
        live = _Live(self._tasks, partial(self._run, call, host))
        live.task.add_done_callback(self._tasks.discard)
        await live.wait(pings=False)
        if not live.pieces:
            raise live.error or ApiError(
                503, "shutting_down", "The server is shutting down. Ask again."
            )
        response = event_stream(live.follow(self._last_piece))
        # This keeps the request open after its caller has gone, so a stopping server waits for it.
        response.background = BackgroundTask(asyncio.wait, [live.task])
        return response

    async def join_run(self, run_id: str) -> Response:
        """Follow a background run, from where it was last begun or resumed."""
        if live := self._live.get(run_id):
            return event_stream(live.follow(self._last_piece))
        if await self._is_in_background(run_id):
            return event_stream(self._follow_elsewhere(run_id))
        # Any other run has only its last event: the run as it stands.
        return event_stream([as_events([await self._read(run_id) | {"event": "finished"}])])

    async def stop_run(self, run_id: str) -> Response:
        """Stop a background run, also one that is waiting for its turn. It can be resumed."""
        if live := self._live.get(run_id):
            live.stop()
            await asyncio.wait([live.task])
        else:
            await self._stop_elsewhere(run_id)
        run = await self._read(run_id)
        if run["status"] == "running":
            message = f"Run {run_id} is not in the background. Only its own caller can stop it."
            raise ApiError(409, "run_busy", message)
        return json_response(run)

    async def _run(self, call: HostedCall, host: Host, live: _Live) -> None:
        def send(frame: JsonObject) -> None:
            live.add(as_events([{"answer": "", "run_id": live.run_id} | frame]))

        async def announce(event: str, run_id: str) -> None:
            if not live.run_id:
                await self._register(live, run_id)
            send(await self._read(run_id) | {"event": event})

        async def on_event(event: events.Event) -> None:
            if isinstance(event, events.Started):
                await announce("started", event.run_id)
            elif isinstance(event, events.AnswerWithdrawn):
                send({"event": "withdrawn"})
            elif frame := fields_of(event, self._runs.config):
                send(frame)

        try:
            await call(replace(host, on_event=on_event, on_queued=partial(announce, "queued")))
        except Exception as error:
            live.error = as_api_error(error)
        finally:
            if self._live.get(live.run_id) is live:  # It may have been resumed already.
                del self._live[live.run_id]

    async def _register(self, live: _Live, run_id: str) -> None:
        """Let callers join the run and stop it. We hold its lock, so there is no other."""
        live.run_id = run_id
        await run_in_threadpool(self._runs.journal.put_in_background, run_id)
        self._live[run_id] = live
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._stop_those_asked_to())

    async def _stop_those_asked_to(self) -> None:
        """While runs go on here, look in the journal for any that another server wants stopped."""
        while self._live:
            await asyncio.sleep(POLL_SECONDS)
            here = dict(self._live)  # A run that is resumed during the query was not meant.
            with contextlib.suppress(StoreError):  # Each run meets that error for itself.
                asked = await run_in_threadpool(self._runs.journal.runs, RunQuery(is_stopping=True))
                for run in asked:
                    if run.id in here:
                        here[run.id].stop()

    async def _stop_elsewhere(self, run_id: str) -> None:
        if not await self._is_in_background(run_id):
            return
        await run_in_threadpool(self._runs.journal.ask_to_stop, run_id)
        deadline = time.monotonic() + _STOP_SECONDS
        while await self._is_in_background(run_id):
            if time.monotonic() > deadline:
                message = f"The server of run {run_id} has not stopped it yet. Read it again later."
                raise ApiError(409, "run_busy", message)
            await asyncio.sleep(POLL_SECONDS)

    async def _follow_elsewhere(self, run_id: str) -> AsyncIterator[bytes]:
        error = None
        try:
            async for piece in follow_in_journal(self._runs, run_id):
                yield piece
        except Exception as failure:
            error = as_api_error(failure)
        yield await self._ending(run_id, error)

    async def _last_piece(self, live: _Live) -> bytes:
        return await self._ending(live.run_id, live.error)

    async def _ending(self, run_id: str, error: ApiError | None) -> bytes:
        try:
            run = await self._read(run_id)
        except Exception as failure:
            run = {"run_id": run_id, "status": "failed"}
            error = as_api_error(failure)
        if error:
            return as_events([run | error.body() | {"event": "error"}])
        return as_events([run | {"event": "finished"}])

    async def _is_in_background(self, run_id: str) -> bool:
        return await run_in_threadpool(self._runs.is_in_background, run_id)

    async def _read(self, run_id: str) -> JsonObject:
        run, _ = await run_in_threadpool(self._runs.find, run_id)
        return run
