"""How a row ended, and how a whole batch stands."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from react_agent import errors
from react_agent.run.records import Observed, Record, innermost
from react_agent.run.result import Result, Status, run_of
from react_agent.run.state import State
from react_agent.support.language import phrase
from react_agent.support.secrets import mask
from react_agent.support.text import well_formed

UNKNOWN_CALL = phrase(
    "A tool call was interrupted or timed out: its outcome is unknown. "
    "Check whether it took effect."
)


@dataclass(frozen=True, kw_only=True)
class RowOutcome:
    """Temporal's histories hold these too, so give a new field a default, and rename none."""

    status: str
    answer: str | None = None
    reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    error: str | None = None  # for a failure, the name of its class
    in_doubt: bool = False  # whether the run has a call of unknown outcome

    @staticmethod
    def of(result: Result) -> "RowOutcome":
        reason = result.reason.value if result.reason else None
        if result.pending and result.status is Status.NEEDS_INPUT:
            reason = result.pending.args["question"]
        elif result.pending:
            arguments = json.dumps(result.pending.args, ensure_ascii=False)
            reason = f"{result.pending.tool} {arguments} {result.pending.reason}".strip()
        records = run_of(result).records
        return _with_totals(records, result.status, answer=result.answer, reason=reason)

    @staticmethod
    def failure(error: Exception, records: Sequence[Record]) -> "RowOutcome":
        name = type(error).__name__
        message = str(error) if isinstance(error, errors.AgentError) else mask(f"{name}: {error}")
        message = errors.hook_failure(error) or message
        reason = well_formed(message[:2000])
        if reason == message:
            reason = message  # Unlike its copy, it can be translated if it stops the batch.
        return _with_totals(records, Status.FAILED, reason=reason, error=name)

    def cells(self, run_id: str) -> dict[str, Any]:
        """The columns that the output adds to a row."""
        reason = self.reason
        if self.in_doubt:
            reason = f"{reason}; {UNKNOWN_CALL}" if reason else UNKNOWN_CALL
        return {
            "answer": self.answer,
            "status": self.status,
            "reason": reason,
            "run_id": run_id,
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": self.completion_tokens,
            "tokens": self.prompt_tokens + self.completion_tokens,
        }

    def exception(self) -> errors.AgentError:
        """A failure as the error that it was, which may have been raised on another machine."""
        if self.error not in errors.__all__ or self.error == "ToolError":
            return errors.AgentError(self.reason)
        kind: type[errors.AgentError] = getattr(errors, self.error)
        return kind(self.reason)


def _with_totals(records: Sequence[Record], status: Status, **ending: Any) -> RowOutcome:
    usage = State(records).usage
    outcomes = {each.outcome for each in map(innermost, records) if isinstance(each, Observed)}
    return RowOutcome(
        status=status.value,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        cached_tokens=usage.cached_tokens,
        in_doubt=bool(outcomes & {"interrupted", "timeout"}),
        **ending,
    )


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Counts of a batch's rows, including those of earlier attempts.

    Attributes:
        rows: All the rows in the input.
        answered: The rows that have an answer.
        gave_up: The rows whose run gave up.
        needs_approval: The rows in which a call is waiting for approval.
        needs_input: The rows in which the model has asked a question.
        failed: The rows that an error ended.
        skipped: The rows with no question that could be asked.
        earlier: The rows that had ended before this attempt, and were not asked again.
        tokens: The tokens that all the rows have used.
        cached_tokens: The prompt tokens that the server says it took from its cache.
    """

    rows: int
    answered: int = 0
    gave_up: int = 0
    needs_approval: int = 0
    needs_input: int = 0
    failed: int = 0
    skipped: int = 0
    earlier: int = 0
    tokens: int = 0
    cached_tokens: int = 0

    @property
    def done(self) -> int:
        """How many rows have an outcome of any kind, including those that are waiting."""
        waiting = self.needs_approval + self.needs_input
        return self.answered + self.gave_up + waiting + self.failed + self.skipped


# Takes a run's id and question. Gives its outcome, and whether it had ended before this attempt.
AnswerRow = Callable[[str, str], Awaitable[tuple[RowOutcome, bool]]]


class RowExecutor(Protocol):
    """Where rows are answered: on this machine, or by a cluster's workers."""

    setup: dict[str, str]  # what must be the same for all the answers in one file
    scope: str | None  # if it is set, the same questions get the same run ids, whoever submits them
    records_location: str  # where its runs are recorded; empty for the progress folder

    def connect(
        self, others: list[str], wanted: int
    ) -> AbstractAsyncContextManager[tuple[AnswerRow, int]]:
        """Get ready to answer, and say how many of the `wanted` rows can go at once.

        Earlier attempts may have left unfinished runs in the locations `others`.
        """
