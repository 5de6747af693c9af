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
from react_agent.run.codec import decode, encode
from react_agent.run.records import Record, Run
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.support.language import phrase
from react_agent.temporal.payloads import fitted, for_payload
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
        """The steps run on `loop`, which is not the one on which the SDK calls these methods."""
        self._agent = agent
        self._host = host
        self._loop = loop
        self._direct_tools = {tool.name for tool in agent.tools if tool.return_direct}

    @activity.defn(name=CALL)
    async def call(self, run: RunSnapshot) -> StepResult:
        """Call a tool that is not idempotent. Temporal never repeats this activity."""
        return await self.advance(run)

    @activity.defn(name=ADVANCE)
    async def advance(self, run: RunSnapshot) -> StepResult:
        """Make a request or call an idempotent tool. Temporal may repeat this activity."""
        run_id = activity.info().workflow_id or ""
        heartbeat = _Heartbeat()
        work = self._step(run_id, run, recovered=heartbeat.records, report=heartbeat.report)
        step = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        try:
            while True:
                await asyncio.wait([step], timeout=_HEARTBEAT_SECONDS)
                if step.done():
                    break
                heartbeat.send()
        except asyncio.CancelledError:
            _log.warning(phrase("A step of run {} was cut short.", run_id))
            step.cancel()
            raise
        return step.result()

    async def _step(
        self,
        run_id: str,
        snapshot: RunSnapshot,
        *,
        recovered: list[str],
        report: Callable[[list[str]], None],
    ) -> StepResult:
        """`recovered` is what an earlier attempt at this step gave to `report`."""
        records = [decode(each) for each in snapshot.records + recovered]
        before = Run(run_id, snapshot.question, history=[], records=records.copy())
        kept = len(snapshot.records)
        single = SingleStep(may_call=bool(snapshot.if_lost))

        def on_record(record: Record) -> None:
            records.append(record)
            if single.groups:
                added = self._encoded(records, start=kept)
                if size(RunSnapshot("", added)) <= MAX_BYTES:
                    report(added)

        agent = hosted(self._agent, replace(self._host, gate=single.gate, on_record=on_record))
        if recovered:  # An earlier attempt has used what the person said.
            snapshot = replace(snapshot, verdict=None, reply=None)
        if_lost = None
        try:
            result = await agent.aresume(
                result_of(before), approve=snapshot.verdict, reply=snapshot.reply
            )
            outcome = RowOutcome.of(result)
        except StepTaken as taken:
            if isinstance(taken.next_step, Execute):
                started = records.pop()  # It was recorded as started, but the gate held it back.
                if_lost = None if taken.next_step.tool.idempotent else encode(started)
            outcome = RowOutcome.of(result_of(replace(before, records=records)))
        except Exception as error:
            if not (isinstance(error, AgentError) or hook_failure(error)):
                raise  # Temporal tries the step again.
            outcome = RowOutcome.failure(error, records)
            _log.warning(phrase("Run {} failed: {}", run_id, outcome.reason))
        added = self._encoded(records, start=kept)
        step = StepResult(outcome, keep=kept, records=added, if_lost=if_lost)
        return fitted(snapshot, step, is_answering=self._is_answering(records))

    def _encoded(self, records: list[Record], *, start: int) -> list[str]:
        """The records from `start` on, as they go to Temporal."""
        if self._is_answering(records):
            return [encode(each) for each in records[start:]]
        return [for_payload(each) for each in records[start:]]

    def _is_answering(self, records: list[Record]) -> bool:
        """Whether some results will become the answer, and so must stay whole until then."""
        state = State(records)
        calls = state.moves[-1].reading.calls if state.open else ()
        return any(call.tool in self._direct_tools for call in calls)


class _Heartbeat:
    """Tells Temporal that a step is alive.

    It carries the records of calls side by side, so that a retry repeats none that has ended.
    """

    def __init__(self) -> None:
        self.records: list[str] = list(activity.info().heartbeat_details)
        self._loop = asyncio.get_running_loop()

    def send(self) -> None:
        activity.heartbeat(*self.records)

    def report(self, records: list[str]) -> None:
        """Send these records from now on. Any thread may call this."""
        self.records = records
        self._loop.call_soon_threadsafe(self.send)
