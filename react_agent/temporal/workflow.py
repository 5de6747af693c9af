"""The workflow of one run. It never reads the records that it holds, so the loop can change.

Running workflows replay this code, so its registered names, its fields and the order of its
commands are fixed. Add a field only with a default, and change a command only under
`workflow.patched`.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from react_agent.batch.outcome import RowOutcome

RUN = "react-agent-run"  # the workflow
ADVANCE = "react-agent-advance"  # the activity that may be repeated
CALL = "react-agent-call"  # the activity that never is
WAITING = "waiting"  # the name of the memo that shows a waiting call
SILENCE = timedelta(seconds=20)  # after which a worker counts as dead
# Temporal allows 2 MB for a payload. The rest is for a failure, which may have to carry the run.
MAX_BYTES = 1_500_000
MAX_REPLY = 30_000  # characters of a person's reply, which travels beside the run


@dataclass(frozen=True)
class RunSnapshot:
    question: str
    # Each is JSON text, since Temporal would sort a dict's keys.
    records: list[str] = field(default_factory=list)
    # This is set when the next step is a call that must not be made twice. If nothing is heard of
    # that step, this record takes its place, and the model is told that the outcome is unknown.
    if_lost: str | None = None
    verdict: bool | None = None  # on the call that is waiting
    reply: str | None = None  # to the question that is waiting


@dataclass(frozen=True)
class StepResult:
    outcome: RowOutcome
    keep: int  # how many of the run's records stand; a worker may shorten old ones
    records: list[str]  # the records that follow those
    if_lost: str | None = None


@dataclass(frozen=True)
class Waiting:
    outcome: RowOutcome
    call: int  # a signal that gives this number cannot be taken for a later call's

    @property
    def is_question(self) -> bool:
        return self.outcome.status == "needs_input"


def size(payload: Any) -> int:
    return len(json.dumps(asdict(payload)))


# The sandbox would cost an import for each run, and this has no clock or I/O for it to guard.
@workflow.defn(name=RUN, sandboxed=False)
class RunWorkflow:
    def __init__(self) -> None:
        self._waiting: Waiting | None = None
        self._verdict: bool | None = None
        self._reply: str | None = None

    @workflow.run
    async def run(self, run: RunSnapshot) -> RowOutcome:
        outcome = RowOutcome(status="running")
        while True:
            step = await _step(run, outcome)
            run = RunSnapshot(run.question, run.records[: step.keep] + step.records, step.if_lost)
            outcome = step.outcome
            if outcome.status in ("needs_approval", "needs_input"):
                await self._wait(Waiting(outcome, len(run.records)))
                run = replace(run, verdict=self._verdict, reply=self._reply)
            elif outcome.status == "failed":
                # The error carries the records, so that a later submission can go on from them.
                raise ApplicationError(outcome.reason or "", outcome, run, type=outcome.error)
            elif outcome.status != "running":
                return outcome
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(run)

    # The signals take anything, since an error in one would hold the workflow up for good.

    @workflow.signal
    def approve(self, granted: Any = True, call: Any = None, *_: Any) -> None:
        """Decide the waiting call. A question can be declined, but a yes does not answer it."""
        waiting = self._waiting_on(call)
        if waiting and isinstance(granted, bool) and not (granted and waiting.is_question):
            self._waiting = None
            self._verdict = granted

    @workflow.signal
    def reply(self, text: Any = None, call: Any = None, *_: Any) -> None:
        """Answer the waiting question."""
        waiting = self._waiting_on(call)
        is_usable = isinstance(text, str) and text.strip() and len(text) <= MAX_REPLY
        if waiting and waiting.is_question and is_usable:
            self._waiting = None
            self._reply = text

    def _waiting_on(self, call: Any) -> Waiting | None:
        """What is waiting, unless a signal's `call` is the number of something else."""
        return self._waiting if self._waiting and call in (None, self._waiting.call) else None

    async def _wait(self, waiting: Waiting) -> None:
        self._waiting = waiting
        self._verdict = None
        self._reply = None
        workflow.upsert_memo({WAITING: waiting})
        await workflow.wait_condition(lambda: self._waiting is None)
        workflow.upsert_memo({WAITING: None})


async def _step(run: RunSnapshot, latest: RowOutcome) -> StepResult:
    try:
        step: StepResult = await workflow.execute_activity(
            CALL if run.if_lost else ADVANCE,
            run,
            result_type=StepResult,
            start_to_close_timeout=timedelta(days=1),  # the worker's own limits end it long before
            heartbeat_timeout=SILENCE,
            retry_policy=RetryPolicy(maximum_attempts=1 if run.if_lost else 5),
        )
    except ActivityError as error:
        if isinstance(error.cause, CancelledError):
            raise
        if run.if_lost:
            return StepResult(replace(latest, status="running"), len(run.records), [run.if_lost])
        reason = f"A step failed: {error.cause!s:.1000}"
        return StepResult(replace(latest, status="failed", reason=reason), len(run.records), [])
    return step
