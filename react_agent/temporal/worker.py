"""`Worker`: serves an agent to a cluster."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import timedelta

from temporalio import activity, worker
from temporalio.exceptions import ApplicationError

from react_agent.agent import Agent, hosted
from react_agent.batch.outcome import RowOutcome
from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.host import Host
from react_agent.drivers.throttle import Pace
from react_agent.errors import AgentError, UnavailableError, expect, hook_failure
from react_agent.loop.requests import Execute, SideBySide, Work
from react_agent.loop.transcript import FULL_RESULT
from react_agent.providers.model import backend_of
from react_agent.run.codec import decode, encode
from react_agent.run.records import InChild, Observed, Record, Run
from react_agent.run.result import Status, result_of
from react_agent.run.state import State
from react_agent.support.text import head, tail
from react_agent.support.threads import in_thread, off_loop
from react_agent.temporal.cluster import Cluster
from react_agent.temporal.workflow import (
    ADVANCE,
    CALL,
    MAX_BYTES,
    RunSnapshot,
    RunWorkflow,
    StepResult,
    size,
)

_OLD_RESULT = 100  # tokens
_HEARTBEAT_SECONDS = 3
_log = logging.getLogger("react_agent")


class Worker:
    """An agent that takes steps of runs from a cluster's task queue. Its keys never leave this process.

    Args:
        agent: Its model, tools, limits and approval. The runs are recorded in Temporal, not in its store.
        cluster: Where the runs come from.
        concurrency: How many steps it has going at once. Calls that run side by side are one step.
        rpm: The most requests that this worker sends in a minute.
        tpm: The most tokens that it spends in a minute.
        grace: Seconds for which running steps may finish, once it is told to stop.
    """

    def __init__(
        self,
        agent: Agent,
        cluster: Cluster,
        *,
        concurrency: int = 8,
        rpm: float | None = None,
        tpm: float | None = None,
        grace: float = 20,
    ) -> None:
        expect(isinstance(agent, Agent), "agent", "an Agent", agent)
        expect(isinstance(cluster, Cluster), "cluster", "a Cluster", cluster)
        self._agent, self._cluster, self._pace = agent, cluster, Pace(concurrency, rpm, tpm, grace)

    def run(self) -> None:
        """Serve until interrupted."""
        task = BackgroundTask(self.arun())
        try:
            task.result()
        finally:
            task.cancel(seconds=self._pace.grace + 10)

    async def arun(self) -> None:
        """Serve until cancelled."""
        host = Host(throttle=self._pace.throttle())
        await off_loop(backend_of(self._agent.model).prepare)
        stop: Future[None] = Future()
        serve = self._serve(_Activities(self._agent, host, asyncio.get_running_loop()), stop)
        serving = asyncio.wrap_future(in_thread(asyncio.run, serve))
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            stop.set_result(None)
            await serving
            raise

    async def _serve(self, activities: "_Activities", stop: Future[None]) -> None:
        cluster, pace, slots = self._cluster, self._pace, backend_of(self._agent.model).slots
        serving = worker.Worker(
            await cluster.connect(),
            task_queue=cluster.task_queue,
            workflows=[RunWorkflow],
            activities=[activities.advance, activities.call],
            max_concurrent_activities=min(pace.concurrency, slots or pace.concurrency),
            max_heartbeat_throttle_interval=timedelta(
                milliseconds=50
            ),  # a heartbeat may hold a result
            graceful_shutdown_timeout=timedelta(seconds=pace.grace),
        )
        try:
            async with serving:
                _log.info(f"Serving the task queue {cluster.task_queue} at {cluster.address}.")
                await asyncio.wrap_future(stop)
                _log.info(f"Stopping. Running steps have {pace.grace:g} seconds to finish.")
        except RuntimeError as error:
            raise UnavailableError(f"The worker stopped: {error}: {error.__cause__}") from None


class _Activities:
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
        single = _SingleStep(may_call=bool(snapshot.if_lost))

        def added() -> list[str]:
            is_answer, most = (
                self._is_answering(records),
                2 * FULL_RESULT,
            )  # a model is shown half at most
            return [
                encode(each if is_answer else _shortened(each, most)) for each in records[kept:]
            ]

        def on_record(record: Record) -> None:
            records.append(record)
            if single.groups and size(so_far := RunSnapshot("", added())) <= MAX_BYTES:
                report(so_far.records)

        host = replace(self._host, gate=single.gate, on_record=on_record)
        verdict = None if recovered else snapshot.verdict  # or else it has been used
        try:
            result = await hosted(self._agent, host).aresume(result_of(before), approve=verdict)
            outcome = RowOutcome.of(result)
        except _StepTaken as taken:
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
        return _fitted(snapshot, step, may_shorten=not self._is_answering(records))

    def _is_answering(self, records: list[Record]) -> bool:
        """Results that will be part of the answer stay whole until the reply's other calls are done."""
        state = State(records)
        calls = state.moves[-1].reading.calls if state.open else ()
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
        if not (self.calls or self.groups) and (
            self.is_taken or (unrepeatable and not self.may_call)
        ):
            raise _StepTaken(step)
        is_group = isinstance(step, SideBySide)
        self.calls += unrepeatable
        self.groups += is_group
        yield
        self.calls -= unrepeatable
        self.groups -= is_group
        self.is_taken = True


def _fitted(run: RunSnapshot, step: StepResult, *, may_shorten: bool) -> StepResult:
    """Shorten the records until both the step's result and the run after it fit in a payload."""
    after = RunSnapshot(run.question, run.records + step.records)
    if step.outcome.status in (
        Status.ANSWERED,
        Status.GAVE_UP,
    ):  # nothing needs the records any more
        after = RunSnapshot("")
        step = replace(step, records=[]) if size(step) > MAX_BYTES else step
    elif may_shorten and size(after) > MAX_BYTES:
        # Room is left to spare, so that the prompt's start does not change at each step.
        after = replace(
            after, records=_shorten_oldest(after.records, size(after) - MAX_BYTES * 2 // 3)
        )
        keep = next(
            (n for n, old in enumerate(run.records) if old != after.records[n]), len(run.records)
        )
        step = replace(step, keep=keep, records=after.records[keep:])
    if max(size(after), size(step)) > MAX_BYTES:
        raise ApplicationError(
            f"The question and the model's replies outgrew the {MAX_BYTES:,} bytes that a run may have on "
            "Temporal. Ask for less at a time, or run this row without Temporal.",
            non_retryable=True,
        )
    return step


def _shorten_oldest(records: list[str], excess: int) -> list[str]:
    """Shorten the oldest tool results, until so many bytes are saved."""
    kept = []
    for text in records:
        shorter = encode(_shortened(decode(text), _OLD_RESULT)) if excess > 0 else text
        excess -= len(json.dumps(text)) - len(json.dumps(shorter))
        kept.append(shorter)
    return kept


def _shortened(record: Record, tokens: int) -> Record:
    if isinstance(record, InChild):
        return replace(record, record=_shortened(record.record, tokens))
    if not isinstance(record, Observed):
        return record
    text = f"{head(record.text, tokens // 2)} […] {tail(record.text, tokens // 2)}"
    saved = len(record.text) - len(text)
    record = replace(
        record, sources=()
    )  # they repeat the text, and a row's outcome does not give them
    return replace(record, text=text, omitted=record.omitted + saved) if saved > 0 else record
