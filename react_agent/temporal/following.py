"""Waiting for a run on a cluster to end, or to need approval."""

import asyncio
import contextlib
import logging
import time
from dataclasses import fields
from typing import Any

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from react_agent.batch.outcome import RowOutcome
from react_agent.temporal.workflow import WAITING, RunWorkflow, Waiting

Handle = WorkflowHandle[Any, RowOutcome]

_PAUSES = 0.5, 10  # seconds between looks at a run, at first and at most
_POLL_SECONDS = 70  # a live worker asks for work at least once a minute
_log = logging.getLogger("react_agent")


async def follow(handle: Handle, verdict: bool | None) -> RowOutcome:
    """Wait until the run ends or needs approval. A verdict is given to every call that waits."""
    end, pause, decided = asyncio.create_task(final_outcome(handle)), _PAUSES[0], None
    try:
        while not (await asyncio.wait([end], timeout=pause))[0]:
            pause = min(2 * pause, _PAUSES[1])
            described = await handle.describe()
            if described.close_time or not (waiting := await waiting_call(described)):
                continue
            if verdict is not None and waiting.call != decided:
                await handle.signal(RunWorkflow.approve, args=[verdict, waiting.call])
                pause, decided = _PAUSES[0], waiting.call
            # A pending task may be a verdict, which the memo does not show yet.
            elif verdict is None and not described.raw_description.HasField("pending_workflow_task"):
                return waiting.outcome
        return end.result()[0]
    finally:
        if not end.cancel():
            end.exception()  # asyncio would otherwise log it as never retrieved


async def waiting_call(described: WorkflowExecutionDescription) -> Waiting | None:
    waiting: Waiting | None = await described.memo_value(WAITING, None, type_hint=Waiting)
    return waiting


async def final_outcome(handle: Handle) -> tuple[RowOutcome, Any]:
    """The outcome and, if the run failed and can go on, the workflow's input for that."""
    try:
        return await handle.result(), None
    except WorkflowFailureError as error:
        if isinstance(error.cause, ApplicationError) and error.cause.details:
            outcome, run = error.cause.details
            known = {each.name for each in fields(RowOutcome)}  # a newer worker may have added some
            return RowOutcome(**{name: value for name, value in outcome.items() if name in known}), run
        # Its records are gone, so to start it again could repeat a side effect.
        reason = f"The run was ended on the Temporal server ({error.cause}), and is not started again."
        return RowOutcome(status="failed", reason=reason), None


async def watch_for_workers(client: Client, queue: str) -> None:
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
            has_workers = any(time.time() - each.last_access_time.seconds < _POLL_SECONDS for each in pollers)
            if had_workers and not has_workers:
                _log.warning(f"No worker serves the task queue {queue}. Runs wait for `react-agent worker`.")
            had_workers = has_workers
        await asyncio.sleep(_PAUSES[1])
