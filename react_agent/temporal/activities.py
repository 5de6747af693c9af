"""The activities: each advances the loop by one request or one tool call."""

import asyncio
from dataclasses import replace
from functools import partial

from temporalio import activity
from temporalio.exceptions import ApplicationError

from react_agent import records
from react_agent.batch.outcome import Outcome
from react_agent.config import Config
from react_agent.drivers import aio, stepping
from react_agent.result import result_of
from react_agent.state import State
from react_agent.temporal.payloads import MAX_BYTES, decode, encode, shed, size
from react_agent.temporal.workflow import ADVANCE, CALL, Run, Step

BEAT_SECONDS = 3


class Activities:
    def __init__(self, config: Config) -> None:
        self._config = config

    @activity.defn(name=ADVANCE)
    async def advance(self, run: Run) -> Step:
        """Temporal may repeat this one."""
        return await self._step(run, may_call=False)

    @activity.defn(name=CALL)
    async def call(self, run: Run) -> Step:
        """And never this one."""
        return await self._step(run, may_call=True)

    async def _step(self, run: Run, *, may_call: bool) -> Step:
        before = records.Run(
            activity.info().workflow_id or "", run.question, [], list(map(decode, run.records))
        )
        beating = asyncio.create_task(_beat())
        try:
            stepped = await aio.run(partial(stepping.step, self._config, before, run.verdict, may_call))
        finally:
            beating.cancel()
        state = State(stepped.records)
        if stepped.error:
            outcome = Outcome.failure(stepped.error, state.usage)
        else:
            outcome = Outcome.of(result_of(before, state))
        added = list(map(encode, stepped.records[len(run.records) :]))
        step = Step(outcome, len(run.records), added, encode(stepped.if_lost) if stepped.if_lost else None)
        return _fitted(run, step, has_ended=bool(state.ended))


def _fitted(run: Run, step: Step, *, has_ended: bool) -> Step:
    whole = Run(run.question, run.records + step.records)
    if has_ended:  # nothing needs the records any more
        whole = Run("")
        step = replace(step, records=[]) if size(step) > MAX_BYTES else step
    elif (
        size(whole) > MAX_BYTES
    ):  # with room to spare, so that the prompt's start does not change at each step
        whole = replace(whole, records=shed(whole.records, size(whole) - MAX_BYTES * 2 // 3))
        keep = next((n for n, old in enumerate(run.records) if old != whole.records[n]), len(run.records))
        step = replace(step, keep=keep, records=whole.records[keep:])
    if max(size(whole), size(step)) > MAX_BYTES:
        raise ApplicationError(
            f"The question and the model's replies outgrew the {MAX_BYTES:,} bytes that a run may have on "
            "Temporal. Ask for less at a time, or run this row without Temporal.",
            non_retryable=True,
        )
    return step


async def _beat() -> None:
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        activity.heartbeat()
