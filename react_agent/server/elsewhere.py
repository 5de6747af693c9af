"""Follows a run that another server drives, by reading its records as they are stored."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi.concurrency import run_in_threadpool

from react_agent import events
from react_agent.drivers.event_sender import EventSender
from react_agent.run.records import CallStarted, Observed, Paused
from react_agent.run.result import run_of
from react_agent.run.state import State
from react_agent.server.encoding import as_events
from react_agent.server.run_frames import fields_of
from react_agent.server.served_runs import ServedRuns
from react_agent.server.tasks import PING, PING_SECONDS

POLL_SECONDS = 0.25


async def follow_in_journal(runs: ServedRuns, run_id: str) -> AsyncIterator[bytes]:
    """The run as it stands, and then its steps, until it is no longer going on."""
    run, result = await run_in_threadpool(runs.find, run_id)
    pieces = [as_events([run | {"event": "started", "answer": ""}])]

    async def add_piece(event: events.Event) -> None:
        frame = fields_of(event, runs.config)
        if frame:
            pieces.append(as_events([{"answer": "", "run_id": run_id} | frame]))

    position = len(run_of(result).records)
    state = State(run_of(result).records)
    sender = EventSender(add_piece, state)
    await sender.announce(call for call in state.open.values() if call.started)
    sent_at = time.monotonic()
    is_going = True
    while is_going:
        # This comes first, so that no record can follow the last that are read.
        is_going = await run_in_threadpool(runs.is_in_background, run_id)
        for record in await run_in_threadpool(runs.journal.records_from, run_id, position):
            if isinstance(record, CallStarted | Paused | Observed):
                await sender.announce([state.open_call(record.position)])
            state.apply(record)
            await sender.recorded(record)
            position += 1
        if pieces or time.monotonic() - sent_at > PING_SECONDS:
            for piece in pieces or [PING]:
                yield piece
            pieces.clear()
            sent_at = time.monotonic()
        if is_going:
            await asyncio.sleep(POLL_SECONDS)
