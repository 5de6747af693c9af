"""Handing runs to a cluster's workers, and waiting for each to end or to need a person."""

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, Protocol, TypeVar

from temporalio.api.common.v1 import WorkflowType
from temporalio.api.enums.v1 import TaskQueueType, WorkflowIdReusePolicy
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DescribeTaskQueueRequest,
    StartWorkflowExecutionRequest,
)
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from react_agent.batch.outcome import AnswerRow, RowOutcome
from react_agent.errors import UsageError
from react_agent.run.codec import encode
from react_agent.run.records import Configured
from react_agent.support.language import phrase
from react_agent.temporal.rpc_errors import TEMPORARY, explained
from react_agent.temporal.workflow import (
    MAX_BYTES,
    MAX_REPLY,
    RUN,
    WAITING,
    RunSnapshot,
    RunWorkflow,
    Waiting,
    size,
)
from react_agent.toolkit.schema import Schema

T = TypeVar("T")
Handle = WorkflowHandle[Any, RowOutcome]

_ONCE = WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
_IF_FAILED = WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
# Seconds between looks at a run.
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10
_POLL_SECONDS = 70  # a live worker asks for work at least once a minute
_MAX_OUTAGE = 600  # seconds
_log = logging.getLogger("react_agent")


class Destination(Protocol):
    """What a submitter needs of a `Cluster`."""

    namespace: str
    task_queue: str

    async def connect(self) -> Client: ...


class Submitter:
    """A run's id is its workflow's id, so the server itself refuses to start one twice."""

    def __init__(
        self, cluster: Destination, approve: bool | None, schema: Schema | None = None
    ) -> None:
        self._cluster = cluster
        self._approve = approve
        self._schema = schema
        self._give_up_at = 0.0  # This is set while the server is down.
        self._client: Client  # `connect` and `resume` set it.
        self.scope: str | None = f"{cluster.namespace}/{cluster.task_queue}"
        self.setup = {"task queue": self.scope}
        self.records_location = f"the task queue {self.scope}"

    @contextlib.asynccontextmanager
    async def connect(self, others: list[str], wanted: int) -> AsyncIterator[tuple[AnswerRow, int]]:
        self._client = await self._cluster.connect()
        for location in others:
            _log.warning(
                phrase(
                    "Rows that were left unfinished in {} start over here. "
                    "Terminate any workflows that are still there, or a worker could run them "
                    "a second time.",
                    location or phrase("the progress folder"),
                )
            )
        with self._watching(self._cluster.task_queue):
            yield self._answer, wanted

    async def resume(self, run_id: str, reply: str | None = None) -> RowOutcome:
        """Go on with one run. The verdict or the reply is only for what it is waiting on now."""
        if reply is not None and len(reply) > MAX_REPLY:
            raise UsageError(
                phrase(
                    "A reply on Temporal may have {:,} characters. Give a shorter one.", MAX_REPLY
                )
            )
        self._client = await self._cluster.connect()
        handle = self._client.get_workflow_handle(run_id, result_type=RowOutcome)
        described = await self._retrying(handle.describe)
        waiting = await described.memo_value(WAITING, None, type_hint=Waiting)
        if described.close_time:
            waiting = None
        if reply is not None:
            answer = [reply, _question_to_answer(run_id, waiting)]
            await self._retrying(lambda: handle.signal(RunWorkflow.reply, args=answer))
        elif self._approve is not None:
            verdict = [self._approve, _call_to_decide(run_id, waiting, approves=self._approve)]
            await self._retrying(lambda: handle.signal(RunWorkflow.approve, args=verdict))
        with self._watching(described.task_queue):
            await self._retrying(lambda: self._restart_if_failed(handle))
            return await self._retrying(lambda: _follow(handle, None))

    async def _answer(self, run_id: str, question: str) -> tuple[RowOutcome, bool]:
        records = [] if self._schema is None else [encode(Configured(output=self._schema))]
        run = RunSnapshot(question, records)
        if size(run) > MAX_BYTES * 9 // 10:
            reason = "The question is too long for Temporal. Shorten it, or run it without."
            return RowOutcome(status="skipped", reason=reason), False
        handle = self._client.get_workflow_handle(run_id, result_type=RowOutcome)
        is_new = await self._retrying(lambda: self._start(run_id, run, self._cluster.task_queue))
        had_ended = not is_new and await self._retrying(lambda: self._restart_if_failed(handle))
        return await self._retrying(lambda: _follow(handle, self._approve)), had_ended

    async def _start(
        self, run_id: str, run: object, queue: str, failed_run: str | None = None
    ) -> bool:
        """Start a workflow, and return whether it is new. `failed_run` is one that it follows."""
        # Two submitters that saw the same failure send the same request id, so only one run
        # starts. The SDK's `start_workflow` takes no such id.
        request_id = uuid.uuid5(uuid.NAMESPACE_OID, failed_run) if failed_run else uuid.uuid4()
        request = StartWorkflowExecutionRequest(
            namespace=self._cluster.namespace,
            identity=self._client.identity,
            workflow_id=run_id,
            workflow_type=WorkflowType(name=RUN),
            task_queue=TaskQueue(name=queue),
            input=await self._client.data_converter.encode_wrapper([run]),
            request_id=str(request_id),
            workflow_id_reuse_policy=_IF_FAILED if failed_run else _ONCE,
        )
        try:
            await self._client.workflow_service.start_workflow_execution(request, retry=True)
        except RPCError as error:
            if error.status is RPCStatusCode.ALREADY_EXISTS:
                return False
            raise
        return True

    async def _restart_if_failed(self, handle: Handle) -> bool:
        """Go on from a failed run's records. Returns whether the run had completed instead."""
        described = await handle.describe()
        if described.status is WorkflowExecutionStatus.FAILED:
            failed = self._client.get_workflow_handle(handle.id, run_id=described.run_id)
            _, run = await final_outcome(failed)
            if run:
                await self._start(handle.id, run, described.task_queue, described.run_id)
        return described.status is WorkflowExecutionStatus.COMPLETED

    @contextlib.contextmanager
    def _watching(self, queue: str) -> Iterator[None]:
        watch = asyncio.create_task(_watch_for_workers(self._client, queue))
        try:
            yield
        finally:
            watch.cancel()

    async def _retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeat a safe call while the server restarts, which outlasts the SDK's own retries."""
        while True:
            try:
                result = await call()
                self._give_up_at = 0.0
                return result
            except RPCError as error:
                if error.status in TEMPORARY and not self._give_up_at:
                    self._give_up_at = time.monotonic() + _MAX_OUTAGE
                    _log.warning(
                        phrase(
                            "Temporal is not answering. Trying for {} minutes.", _MAX_OUTAGE // 60
                        )
                    )
                if error.status not in TEMPORARY or time.monotonic() > self._give_up_at:
                    raise explained(error, self._cluster.namespace) from None
                await asyncio.sleep(1)


def _question_to_answer(run_id: str, waiting: Waiting | None) -> int:
    if not (waiting and waiting.is_question):
        raise UsageError(
            phrase("Run {} is not waiting for a reply. Resume it without --reply.", run_id)
        )
    return waiting.call


def _call_to_decide(run_id: str, waiting: Waiting | None, *, approves: bool) -> int:
    if not waiting:
        flag = "--approve" if approves else "--refuse"
        raise UsageError(
            phrase("Run {} is not waiting for approval. Resume it without {}.", run_id, flag)
        )
    if waiting.is_question and approves:
        raise UsageError(
            phrase(
                "Run {} has asked a question, which --approve does not answer. "
                "Give --reply TEXT, or --refuse.",
                run_id,
            )
        )
    return waiting.call


async def _follow(handle: Handle, verdict: bool | None) -> RowOutcome:
    """Wait until the run ends or needs a person. A verdict is given to every call that waits."""
    ending = asyncio.create_task(final_outcome(handle))
    pause = _FIRST_PAUSE
    decided_call = None
    try:
        while True:
            await asyncio.wait([ending], timeout=pause)
            if ending.done():
                outcome, _ = ending.result()
                return outcome
            pause = min(2 * pause, _LONGEST_PAUSE)
            described = await handle.describe()
            waiting: Waiting | None = await described.memo_value(WAITING, None, type_hint=Waiting)
            if described.close_time or not waiting:
                continue
            if verdict is None or (verdict and waiting.is_question):
                # A pending task may be a signal, which the memo does not show yet.
                if not described.raw_description.HasField("pending_workflow_task"):
                    return waiting.outcome
            elif waiting.call != decided_call:
                await handle.signal(RunWorkflow.approve, args=[verdict, waiting.call])
                pause = _FIRST_PAUSE
                decided_call = waiting.call
    finally:
        if not ending.cancel():
            ending.exception()  # Otherwise asyncio would log it as never retrieved.


async def final_outcome(handle: Handle) -> tuple[RowOutcome, Any]:
    """The outcome and, if the run failed and can go on, the workflow's input for that."""
    try:
        return await handle.result(), None
    except WorkflowFailureError as error:
        if isinstance(error.cause, ApplicationError) and error.cause.details:
            outcome, run = error.cause.details
            return RowOutcome(**outcome), run
        # Its records are gone, so to start it again could repeat a side effect.
        reason = (
            f"The run was ended on the Temporal server ({error.cause}), and is not started again."
        )
        return RowOutcome(status="failed", reason=reason), None


async def _watch_for_workers(client: Client, queue: str) -> None:
    """Warn whenever the queue has no worker, since the wait would otherwise look like a hang."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    had_workers = True
    while True:
        with contextlib.suppress(RPCError):  # the runs' own calls report that
            pollers = (await client.workflow_service.describe_task_queue(request)).pollers
            has_workers = any(
                time.time() - each.last_access_time.seconds < _POLL_SECONDS for each in pollers
            )
            if had_workers and not has_workers:
                _log.warning(
                    phrase(
                        "No worker serves the task queue {}. Runs wait for `react-agent worker`.",
                        queue,
                    )
                )
            had_workers = has_workers
        await asyncio.sleep(_LONGEST_PAUSE)
