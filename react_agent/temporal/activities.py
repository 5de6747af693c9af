"""The activities: each advances a run by one request or one tool call."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from temporalio import activity

from react_agent.agent import Agent
from react_agent.batch.outcome import RowOutcome
from react_agent.drivers.config import Hosting
from react_agent.errors import AgentError
from react_agent.loop.loop import Ask, Execute
from react_agent.run.records import Run
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.store.codec import decode, encode
from react_agent.temporal.payloads import clipped, fitted
from react_agent.temporal.workflow import ADVANCE, CALL, RunSnapshot, StepResult

HEARTBEAT_SECONDS = 3
_log = logging.getLogger("react_agent")


class Activities:
    def __init__(self, agent: Agent, hosting: Hosting, loop: asyncio.AbstractEventLoop) -> None:
        """Steps run on `loop`, not on the SDK's, where a tool that blocks would silence every heartbeat."""
        self._agent, self._hosting, self._loop = agent, hosting, loop
        self._answer_tools = {tool.name for tool in agent.tools if tool.return_direct}

    @activity.defn(name=ADVANCE)
    async def advance(self, run: RunSnapshot) -> StepResult:
        """Make a request or call an idempotent tool. Temporal may repeat this activity."""
        return await self._with_heartbeats(run, may_call=False)

    @activity.defn(name=CALL)
    async def call(self, run: RunSnapshot) -> StepResult:
        """Call a tool that is not idempotent. Temporal never repeats this activity."""
        return await self._with_heartbeats(run, may_call=True)

    async def _with_heartbeats(self, run: RunSnapshot, *, may_call: bool) -> StepResult:
        work = self._step(activity.info().workflow_id or "", run, may_call)
        step = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        try:
            while not (await asyncio.wait([step], timeout=HEARTBEAT_SECONDS))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            _log.warning(f"A step of run {activity.info().workflow_id} was cut short.")
            step.cancel()
            raise
        return step.result()

    async def _step(self, run_id: str, snapshot: RunSnapshot, may_call: bool) -> StepResult:
        records, if_lost = list(map(decode, snapshot.records)), None
        before = Run(run_id, snapshot.question, [], records.copy())
        hosting = replace(self._hosting, gate=_SingleStep(may_call).gate, on_record=records.append)
        try:
            result = await self._agent.aresume(result_of(before), approve=snapshot.verdict, hosting=hosting)
            outcome = RowOutcome.of(result)
        except _StepTaken as taken:
            if isinstance(taken.next_step, Execute):
                started = records.pop()  # the call was recorded as started, but the gate held it back
                if_lost = None if taken.next_step.tool.idempotent else encode(started)
            outcome = RowOutcome.of(result_of(replace(before, records=records)))
        except AgentError as error:
            outcome = RowOutcome.failure(error, records)
            _log.warning(f"Run {run_id} failed: {outcome.reason}")
        # Results that will be part of the answer stay whole until the reply's other calls are done.
        state, kept = State(records), len(snapshot.records)
        calls = state.turns[-1].reading.calls if state.call else ()
        is_answer = any(call.tool in self._answer_tools for call in calls)
        added = [encode(each if is_answer else clipped(each)) for each in records[kept:]]
        return fitted(snapshot, StepResult(outcome, kept, added, if_lost), may_shorten=not is_answer)


@dataclass
class _StepTaken(BaseException):
    next_step: Ask | Execute


@dataclass
class _SingleStep:
    """Lets one request or call through. A sub-agent is stepped too, since it goes on from its records."""

    may_call: bool  # whether the step may be a call that is not idempotent
    is_taken: bool = False
    open_calls: int = 0  # running calls that could not be resumed, so nothing inside them is stopped

    @contextlib.contextmanager
    def gate(self, step: Ask | Execute) -> Iterator[None]:
        unrepeatable = isinstance(step, Execute) and not step.tool.idempotent
        if not self.open_calls and (self.is_taken or (unrepeatable and not self.may_call)):
            raise _StepTaken(step)
        self.open_calls += unrepeatable
        yield
        self.open_calls -= unrepeatable
        self.is_taken = True
