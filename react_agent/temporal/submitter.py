"""Handing runs to a cluster's workers."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from temporalio.api.common.v1 import WorkflowType
from temporalio.api.enums.v1 import WorkflowIdReusePolicy as Reuse
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import StartWorkflowExecutionRequest
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from react_agent.batch.outcome import AnswerRow, RowOutcome
from react_agent.run.codec import encode
from react_agent.run.records import Configured
from react_agent.temporal.failures import OutageRetrier
from react_agent.temporal.following import Handle, final_outcome, follow, waiting_call, watch_for_workers
from react_agent.temporal.payloads import MAX_BYTES, size
from react_agent.temporal.workflow import RunSnapshot, RunWorkflow
from react_agent.toolkit.schema import Schema

if TYPE_CHECKING:
    from react_agent.temporal.cluster import Cluster

_log = logging.getLogger("react_agent")


class Submitter:
    """A run's id is its workflow's id, so the server itself refuses to start one twice."""

    def __init__(self, cluster: "Cluster", approve: bool | None, schema: Schema | None = None) -> None:
        self._cluster, self._approve, self.schema = cluster, approve, schema
        self._retrying = OutageRetrier(cluster.namespace)
        self._client: Client
        self.scope: str | None = f"{cluster.namespace}/{cluster.task_queue}"
        self.setup = {"task queue": self.scope}
        self.records_location = f"the task queue {self.scope}"

    def rows_at_once(self, wanted: int) -> int:
        return wanted

    @contextlib.asynccontextmanager
    async def connect(self, other_locations: list[str]) -> AsyncIterator[AnswerRow]:
        self._client = await self._cluster.connect()
        for location in other_locations:
            _log.warning(
                f"Rows that were left unfinished in {location or 'the progress folder'} start over here. "
                "Terminate any workflows that are still there, or a worker could run them a second time."
            )
        with self._watching(self._cluster.task_queue):
            yield self._answer

    async def resume(self, run_id: str) -> RowOutcome:
        """Go on with one run. The verdict is for the call that it is waiting on, and for no later one."""
        self._client = await self._cluster.connect()
        handle = self._handle(run_id)
        described = await self._retrying(handle.describe)
        waiting = await waiting_call(described)
        if waiting and self._approve is not None and not described.close_time:
            verdict = [self._approve, waiting.call]
            await self._retrying(lambda: handle.signal(RunWorkflow.approve, args=verdict))
        with self._watching(described.task_queue):
            await self._retrying(lambda: self._restart_if_failed(run_id))
            return await self._retrying(lambda: follow(handle, None))

    async def _answer(self, run_id: str, question: str) -> tuple[RowOutcome, bool]:
        records = [] if self.schema is None else [encode(Configured(output=self.schema))]
        if size(run := RunSnapshot(question, records)) > MAX_BYTES * 9 // 10:
            reason = "The question is too long for Temporal. Shorten it, or run it without."
            return RowOutcome(status="skipped", reason=reason), False
        is_new = await self._retrying(lambda: self._start(run_id, run))
        had_ended = not is_new and await self._retrying(lambda: self._restart_if_failed(run_id))
        return await self._retrying(lambda: follow(self._handle(run_id), self._approve)), had_ended

    async def _start(self, run_id: str, run: RunSnapshot) -> bool:
        once = WorkflowIDReusePolicy.REJECT_DUPLICATE
        try:
            await self._client.start_workflow(
                RunWorkflow.run, run, id=run_id, task_queue=self._cluster.task_queue, id_reuse_policy=once
            )
        except WorkflowAlreadyStartedError:
            return False
        return True

    async def _restart_if_failed(self, run_id: str) -> bool:
        """Go on from a failed run's records. Returns whether the run had completed instead."""
        described = await self._handle(run_id).describe()
        if described.status is WorkflowExecutionStatus.FAILED:
            _, run = await final_outcome(self._client.get_workflow_handle(run_id, run_id=described.run_id))
            if run:
                await self._start_again(described, run)
        return described.status is WorkflowExecutionStatus.COMPLETED

    async def _start_again(self, failed: WorkflowExecutionDescription, run: object) -> None:
        """The raw call's request id lets two submitters that saw one failure start only one run."""
        request = StartWorkflowExecutionRequest(
            namespace=self._cluster.namespace,
            workflow_id=failed.id,
            workflow_type=WorkflowType(name=failed.workflow_type),
            task_queue=TaskQueue(name=failed.task_queue),
            input=await self._client.data_converter.encode_wrapper([run]),
            request_id=str(uuid.uuid5(uuid.NAMESPACE_OID, failed.run_id)),
            workflow_id_reuse_policy=Reuse.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
        )
        try:
            await self._client.workflow_service.start_workflow_execution(request, retry=True)
        except RPCError as error:
            if error.status is not RPCStatusCode.ALREADY_EXISTS:
                raise

    @contextlib.contextmanager
    def _watching(self, queue: str) -> Iterator[None]:
        watch = asyncio.create_task(watch_for_workers(self._client, queue))
        try:
            yield
        finally:
            watch.cancel()

    def _handle(self, run_id: str) -> Handle:
        return self._client.get_workflow_handle(run_id, result_type=RowOutcome)
