"""The activities of the workflow."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from temporalio import activity

from react_agent.agent import Agent, hosted
from react_agent.batch.outcome import RowOutcome
from react_agent.drivers.host import Host
from react_agent.errors import AgentError, hook_failure
from react_agent.loop.requests import Execute
from react_agent.loop.transcript import FULL_RESULT
from react_agent.run.codec import decode, encode
from react_agent.run.records import Record, Run
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.temporal.payloads import fitted, shortened
from react_agent.temporal.single_step import SingleStep, StepTaken
from react_agent.temporal.workflow import (
    ADVANCE,
    CALL,
    MAX_BYTES,
    RunSnapshot,
    StepResult,
    size,
)

_HEARTBEAT_SECONDS = 3
_log = logging.getLogger("react_agent")


class Activities:
    """Each advances a run by one request, one tool call, or calls that run side by side."""

    def __init__(self, agent: Agent, host: Host, loop: asyncio.AbstractEventLoop) -> None:
        """Steps run on `loop`, not on the SDK's, where a tool that blocks would silence every heartbeat."""
        self._agent, self._host, self._loop = agent, host, loop
        self._answer_tools = {tool.name for tool in agent.tools if tool.return_direct}

    @activity.defn(name=CALL)
    async def call(self, run: RunSnapshot) -> StepResult:
        """Call a tool that is not idempotent, as `run.if_lost` allows. Temporal never repeats this."""
        return await self.advance(run)

    @activity.defn(name=ADVANCE)
    async def advance(self, run: RunSnapshot) -> StepResult:
        """Make a request or call an idempotent tool. Temporal may repeat this activity."""
        # A heartbeat carries the records of calls side by side, so that a retry repeats none that ended.
        so_far: list[str] = list(activity.info().heartbeat_details)

        def beat(records: list[str]) -> None:
            so_far[:] = records
            activity.heartbeat(*so_far)

        soon = asyncio.get_running_loop().call_soon_threadsafe
        work = self._step(
            activity.info().workflow_id or "", run, so_far.copy(), lambda new: soon(beat, new)
        )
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
    ) -> StepResult:
        records, if_lost = list(map(decode, snapshot.records + recovered)), None
        before, kept = Run(run_id, snapshot.question, [], records.copy()), len(snapshot.records)
        single = SingleStep(may_call=bool(snapshot.if_lost))

        def added() -> list[str]:
            is_answer, most = (
                self._is_answering(records),
                2 * FULL_RESULT,
            )  # a model is shown half at most
            return [encode(each if is_answer else shortened(each, most)) for each in records[kept:]]

        def on_record(record: Record) -> None:
            records.append(record)
            if single.groups and size(so_far := RunSnapshot("", added())) <= MAX_BYTES:
                report(so_far.records)

        host = replace(self._host, gate=single.gate, on_record=on_record)
        verdict = None if recovered else snapshot.verdict  # or else it has been used
        try:
            result = await hosted(self._agent, host).aresume(result_of(before), approve=verdict)
            outcome = RowOutcome.of(result)
        except StepTaken as taken:
            if isinstance(taken.next_step, Execute):
                started = (
                    records.pop()
                )  # the call was recorded as started, but the gate held it back
                if_lost = None if taken.next_step.tool.idempotent else encode(started)
            outcome = RowOutcome.of(result_of(replace(before, records=records)))
        except Exception as error:
            if not (isinstance(error, AgentError) or hook_failure(error)):
                raise  # Temporal tries the step again.
            outcome = RowOutcome.failure(error, records)
            _log.warning(f"Run {run_id} failed: {outcome.reason}")
        step = StepResult(outcome, kept, added(), if_lost)
        return fitted(snapshot, step, may_shorten=not self._is_answering(records))

    def _is_answering(self, records: list[Record]) -> bool:
        """Results that will be part of the answer stay whole until the reply's other calls are done."""
        state = State(records)
        calls = state.moves[-1].reading.calls if state.open else ()
        return any(call.tool in self._answer_tools for call in calls)
