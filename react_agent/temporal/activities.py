"""The activities: each advances a run by one request, one tool call, or calls that run side by side."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from temporalio import activity

from react_agent.agent import Agent
from react_agent.batch.outcome import RowOutcome
from react_agent.drivers.config import Hosting
from react_agent.errors import AgentError
from react_agent.loop.loop import Execute, SideBySide, Work
from react_agent.run.codec import decode, encode
from react_agent.run.records import Record, Run
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.temporal.payloads import MAX_BYTES, clipped, fitted, size
from react_agent.temporal.workflow import ADVANCE, CALL, RunSnapshot, StepResult

_HEARTBEAT_SECONDS = 3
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
        """A heartbeat carries the records of calls side by side, so that a retry repeats none that ended."""
        so_far: list[str] = list(activity.info().heartbeat_details)

        def beat(records: list[str]) -> None:
            so_far[:] = records
            activity.heartbeat(*so_far)

        def report(records: list[str]) -> None:
            own_loop.call_soon_threadsafe(beat, records)

        own_loop = asyncio.get_running_loop()
        work = self._step(activity.info().workflow_id or "", run, so_far.copy(), report, may_call)
        step = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        try:
            while not (await asyncio.wait([step], timeout=_HEARTBEAT_SECONDS))[0]:
                beat(so_far)
        except asyncio.CancelledError:
            _log.warning(f"A step of run {activity.info().workflow_id} was cut short.")
            step.cancel()
            raise
        return step.result()

    async def _step(
        self,
        run_id: str,
        snapshot: RunSnapshot,
        recovered: list[str],
        report: Callable[[list[str]], object],
        may_call: bool,
    ) -> StepResult:
        records, if_lost = list(map(decode, snapshot.records + recovered)), None
        before, kept = Run(run_id, snapshot.question, [], records.copy()), len(snapshot.records)
        single = _SingleStep(may_call)

        def added() -> list[str]:
            is_answer = self._is_answering(records)
            return [encode(each if is_answer else clipped(each)) for each in records[kept:]]

        def on_record(record: Record) -> None:
            records.append(record)
            if single.groups and size(so_far := RunSnapshot("", added())) <= MAX_BYTES:
                report(so_far.records)

        hosting = replace(self._hosting, gate=single.gate, on_record=on_record)
        verdict = None if recovered else snapshot.verdict  # or else it has been used
        try:
            result = await self._agent.aresume(result_of(before), approve=verdict, hosting=hosting)
            outcome = RowOutcome.of(result)
        except _StepTaken as taken:
            if isinstance(taken.next_step, Execute):
                started = records.pop()  # the call was recorded as started, but the gate held it back
                if_lost = None if taken.next_step.tool.idempotent else encode(started)
            outcome = RowOutcome.of(result_of(replace(before, records=records)))
        except AgentError as error:
            outcome = RowOutcome.failure(error, records)
            _log.warning(f"Run {run_id} failed: {outcome.reason}")
        step = StepResult(outcome, kept, added(), if_lost)
        return fitted(snapshot, step, may_shorten=not self._is_answering(records))

    def _is_answering(self, records: list[Record]) -> bool:
        """Results that will be part of the answer stay whole until the reply's other calls are done."""
        state = State(records)
        calls = state.turns[-1].reading.calls if state.open else ()
        return any(call.tool in self._answer_tools for call in calls)


@dataclass
class _StepTaken(BaseException):
    next_step: Work


@dataclass
class _SingleStep:
    """Lets one piece of work through. A sub-agent is stepped too, since it goes on from its records."""

    may_call: bool  # whether the step may be a call that is not idempotent
    is_taken: bool = False
    # Nothing is stopped inside these.
    calls: int = 0  # running calls that could not be resumed
    groups: int = 0  # running groups of calls side by side

    @contextlib.contextmanager
    def gate(self, step: Work) -> Iterator[None]:
        unrepeatable = isinstance(step, Execute) and not step.tool.idempotent
        if not (self.calls or self.groups) and (self.is_taken or (unrepeatable and not self.may_call)):
            raise _StepTaken(step)
        is_group = isinstance(step, SideBySide)
        self.calls += unrepeatable
        self.groups += is_group
        yield
        self.calls -= unrepeatable
        self.groups -= is_group
        self.is_taken = True
