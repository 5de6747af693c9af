"""The activities: each advances the loop by one request or one tool call."""

import asyncio
import logging
from dataclasses import replace

from temporalio import activity

from react_agent.agent import Agent
from react_agent.batch.outcome import Outcome
from react_agent.drivers.config import Hosting
from react_agent.run import records
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.store.codec import decode, encode
from react_agent.temporal import stepping
from react_agent.temporal.payloads import clipped, fitted
from react_agent.temporal.workflow import ADVANCE, CALL, Run, Step

BEAT_SECONDS = 3
_log = logging.getLogger("react_agent")


class Activities:
    def __init__(self, agent: Agent, hosting: Hosting, loop: asyncio.AbstractEventLoop) -> None:
        """Steps run on `loop`, not on the SDK's, where a tool that blocks would silence every heartbeat."""
        self._agent, self._hosting = agent, hosting
        self._answer_tools = {tool.name for tool in agent.tools if tool.return_direct}
        self._loop = loop

    @activity.defn(name=ADVANCE)
    async def advance(self, run: Run) -> Step:
        """Temporal may repeat this one."""
        return await self._step(run, may_call=False)

    @activity.defn(name=CALL)
    async def call(self, run: Run) -> Step:
        """And never this one."""
        return await self._step(run, may_call=True)

    async def _step(self, run: Run, *, may_call: bool) -> Step:
        work = self._advance(activity.info().workflow_id or "", run, may_call)
        step = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        try:
            while not (await asyncio.wait([step], timeout=BEAT_SECONDS))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            _log.warning(f"A step of run {activity.info().workflow_id} was cut short.")
            step.cancel()
            raise
        return step.result()

    async def _advance(self, run_id: str, run: Run, may_call: bool) -> Step:
        before = records.Run(run_id, run.question, [], list(map(decode, run.records)))
        stepped = await stepping.step(self._agent, self._hosting, before, run.verdict, may_call)
        state = State(stepped.records)
        if stepped.error:
            outcome = Outcome.failure(stepped.error, state.usage)
            _log.warning(f"Run {run_id} failed: {outcome.reason}")
        else:
            outcome = Outcome.of(result_of(replace(before, records=stepped.records)))
        # Results that will be part of the answer stay whole until the reply's other calls are done.
        calls = state.turns[-1].reading.calls if state.call else ()
        is_answer = any(call.tool in self._answer_tools for call in calls)
        added = [encode(each if is_answer else clipped(each)) for each in stepped.records[len(run.records) :]]
        step = Step(outcome, len(run.records), added, encode(stepped.if_lost) if stepped.if_lost else None)
        return fitted(run, step, may_shed=not is_answer)
