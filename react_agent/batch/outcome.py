"""How a row ended, and how a whole batch stands."""

import json
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from react_agent import errors
from react_agent.run.records import Observed, Record, Usage, innermost
from react_agent.run.result import Result, Status, run_of
from react_agent.support.text import well_formed


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Temporal's histories hold these too, so a field may be added, with a default, but never renamed."""

    status: str
    answer: str | None = None
    reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    error: str | None = None  # for a failure, the name of its class
    in_doubt: bool = False  # a call was cut short, and nobody knows whether it took effect

    @staticmethod
    def of(result: Result) -> "Outcome":
        reason = result.reason.value if result.reason else None
        if call := result.pending:
            reason = f"{call.tool} {json.dumps(call.args, ensure_ascii=False)}"
        return Outcome(
            status=result.status.value,
            answer=result.answer,
            reason=reason,
            prompt_tokens=result.usage.prompt_tokens,
            completion_tokens=result.usage.completion_tokens,
            in_doubt=any(map(_is_interrupted, run_of(result).records)),
        )

    @staticmethod
    def failure(error: Exception, usage: Usage | None = None) -> "Outcome":
        name, spent = type(error).__name__, usage or Usage()
        message = str(error) if isinstance(error, errors.AgentError) else f"{name}: {error}"
        return Outcome(
            status=Status.FAILED.value,
            reason=well_formed(message[:2000]),
            prompt_tokens=spent.prompt_tokens,
            completion_tokens=spent.completion_tokens,
            error=name,
        )

    def cells(self, run_id: str) -> dict[str, Any]:
        """What the output adds to a row."""
        return {
            "answer": self.answer,
            "status": self.status,
            "reason": self.reason,
            "run_id": run_id,
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": self.completion_tokens,
            "tokens": self.prompt_tokens + self.completion_tokens,
        }

    def exception(self) -> errors.AgentError:
        """A failure as the error that it was, which may have been raised on another machine."""
        name = self.error or ""
        kind = getattr(errors, name) if name in errors.__all__ and name != "ToolError" else errors.AgentError
        error: errors.AgentError = kind(self.reason)
        return error


def _is_interrupted(record: Record) -> bool:
    record = innermost(record)
    return isinstance(record, Observed) and record.outcome == "interrupted"


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Counts of a batch's rows, those of earlier attempts included."""

    rows: int
    answered: int = 0
    gave_up: int = 0
    needs_approval: int = 0
    failed: int = 0
    skipped: int = 0  # rows with no question that could be asked
    earlier: int = 0  # rows that had ended already, and were not asked again
    tokens: int = 0

    @property
    def done(self) -> int:
        return self.answered + self.gave_up + self.needs_approval + self.failed + self.skipped

    def _with(self, outcome: Outcome, *, earlier: bool) -> "Summary":
        return replace(
            self,
            **{outcome.status: getattr(self, outcome.status) + 1},
            earlier=self.earlier + earlier,
            tokens=self.tokens + outcome.prompt_tokens + outcome.completion_tokens,
        )


# From a run's id and question to its outcome, and whether it had ended before. It never starts a run twice.
Answer = Callable[[str, str], Awaitable[tuple[Outcome, bool]]]


class Answerer(Protocol):
    """Where rows are answered: on this machine, or by a cluster's workers."""

    setup: dict[str, str]  # what must be the same for all the answers in one file
    slots: int | None  # the most rows that it can take at once
    # Where it is set, the same questions get the same run ids, whoever submits them to this scope.
    scope: str | None
    place: str  # where its runs' records are

    def connect(self, other_places: list[str]) -> AbstractAsyncContextManager[Answer]:
        """`other_places` may have runs that earlier attempts began."""
