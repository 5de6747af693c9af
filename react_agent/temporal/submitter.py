"""Handing runs to a cluster's workers, and waiting for their outcomes."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError

from react_agent.batch.outcome import Answer, Outcome
from react_agent.errors import AgentError, ContextError
from react_agent.temporal.failures import Patience
from react_agent.temporal.payloads import MAX_BYTES, size
from react_agent.temporal.workflow import WAITING, Run, RunWorkflow, Waiting

if TYPE_CHECKING:
    from react_agent.temporal.cluster import Cluster

T = TypeVar("T", Run, Outcome)
Handle = WorkflowHandle[Any, Outcome]

_LONGEST_PAUSE = 10  # seconds between looks at whether a run is waiting for approval
_log = logging.getLogger("react_agent")


class Submitter:
    """A run's id is its workflow's id, so the server itself refuses to start one twice."""

    def __init__(self, cluster: "Cluster", approve: bool | None) -> None:
        self._cluster = cluster
        self._approve = approve
        self._patiently = Patience(cluster.namespace)
        self._client: Client
        self.scope: str | None = f"{cluster.namespace}/{cluster.task_queue}"
        self.setup = {"task queue": self.scope}
        self.slots: int | None = None

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[Answer]:
        self._client = await self._cluster._connect()
        await self._patiently(self._look_for_workers)
        yield self._answer

    async def resume(self, run_id: str) -> Outcome:
        """Go on with one run. The verdict is for the call that it is waiting on, and for no later one."""
        async with self.connect():
            await self._patiently(lambda: self._revive(run_id))
            if self._approve is not None:
                await self._patiently(lambda: self._settle(self._handle(run_id)))
                self._approve = None
            return await self._patiently(lambda: self._follow(run_id))

    async def _answer(self, run_id: str, question: str) -> tuple[Outcome, bool]:
        if size(run := Run(question)) > MAX_BYTES * 9 // 10:
            error = ContextError("The question is too long for Temporal. Shorten it, or run it without.")
            return Outcome.failure(error), False
        is_new = await self._patiently(
            lambda: self._start(run_id, run, WorkflowIDReusePolicy.REJECT_DUPLICATE)
        )
        had_ended = not is_new and await self._patiently(lambda: self._revive(run_id))
        return await self._patiently(lambda: self._follow(run_id)), had_ended

    async def _start(
        self, run_id: str, run: Run, reuse: WorkflowIDReusePolicy, queue: str | None = None
    ) -> bool:
        try:
            await self._client.start_workflow(
                RunWorkflow.run,
                run,
                id=run_id,
                task_queue=queue or self._cluster.task_queue,
                id_reuse_policy=reuse,
            )
        except WorkflowAlreadyStartedError:
            return False
        return True

    async def _revive(self, run_id: str) -> bool:
        """Go on from a failed run's records. Returns whether the run had completed instead."""
        handle = self._handle(run_id)
        described = await handle.describe()
        if described.status is WorkflowExecutionStatus.FAILED:
            try:
                await self._client.get_workflow_handle(run_id, run_id=described.run_id).result()
            except WorkflowFailureError as error:
                if details := _details(error):
                    again = WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
                    await self._start(run_id, _build(Run, details[1]), again, described.task_queue)
        return described.status is WorkflowExecutionStatus.COMPLETED

    async def _follow(self, run_id: str) -> Outcome:
        handle, pause = self._handle(run_id), 0.5
        ending = asyncio.create_task(_ending(handle))
        try:
            while not (await asyncio.wait([ending], timeout=pause))[0]:
                waiting = await self._settle(handle)
                if waiting and self._approve is None:
                    return waiting.outcome
                pause = 0.5 if waiting else min(2 * pause, _LONGEST_PAUSE)
            return ending.result()
        finally:
            if not ending.cancel():
                ending.exception()  # seen, so that asyncio does not report it

    async def _settle(self, handle: Handle) -> Waiting | None:
        """The call that the run is waiting on. If we have a verdict, it is sent."""
        described = await handle.describe()
        if described.close_time or described.raw_description.HasField("pending_workflow_task"):
            return None  # the task may be a verdict, which the memo does not show yet
        waiting: Waiting | None = await described.memo_value(WAITING, None, type_hint=Waiting)
        if waiting and self._approve is not None:
            await handle.signal(RunWorkflow.approve, args=[self._approve, waiting.call])
        return waiting

    async def _look_for_workers(self) -> None:
        queue = self._cluster.task_queue
        request = DescribeTaskQueueRequest(
            namespace=self._cluster.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        if not (await self._client.workflow_service.describe_task_queue(request)).pollers:
            _log.warning(f"No worker serves the task queue {queue} yet. Runs wait for `react-agent worker`.")

    def _handle(self, run_id: str) -> Handle:
        return self._client.get_workflow_handle(run_id, result_type=Outcome)


async def _ending(handle: Handle) -> Outcome:
    try:
        return await handle.result()
    except WorkflowFailureError as error:
        if details := _details(error):
            return _build(Outcome, details[0])
        # Its records are gone, so to start it again could repeat a side effect.
        return Outcome.failure(AgentError(f"The run was ended on the Temporal server: {error.cause}"))


def _details(error: WorkflowFailureError) -> list[dict[str, Any]]:
    """The outcome and the run, if it was the workflow itself that failed."""
    return list(error.cause.details) if isinstance(error.cause, ApplicationError) else []


def _build(kind: type[T], data: dict[str, Any]) -> T:
    """A newer worker may have added fields."""
    return kind(**{each.name: data[each.name] for each in fields(kind) if each.name in data})
