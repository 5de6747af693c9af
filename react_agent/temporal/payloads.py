"""Shortens a run's records, so that they fit in Temporal's payloads."""

import json
from dataclasses import replace

from temporalio.exceptions import ApplicationError

from react_agent.run.codec import decode, encode
from react_agent.run.records import InChild, Observed, Record
from react_agent.run.result import Status
from react_agent.support.text import head, tail
from react_agent.temporal.workflow import (
    MAX_BYTES,
    RunSnapshot,
    StepResult,
    size,
)

_OLD_RESULT = 100  # tokens


def fitted(run: RunSnapshot, step: StepResult, *, may_shorten: bool) -> StepResult:
    """Shorten the records until both the step's result and the run after it fit in a payload."""
    after = RunSnapshot(run.question, run.records + step.records)
    if step.outcome.status in (Status.ANSWERED, Status.GAVE_UP):
        after = RunSnapshot("")  # The run has ended, so nothing needs its records.
        if size(step) > MAX_BYTES:
            step = replace(step, records=[])
    elif may_shorten and size(after) > MAX_BYTES:
        # Room is left to spare, so that the prompt's start does not change at each step.
        excess = size(after) - MAX_BYTES * 2 // 3
        after = replace(after, records=_shorten_oldest(after.records, excess))
        keep = _count_unchanged(run.records, after.records)
        step = replace(step, keep=keep, records=after.records[keep:])
    if max(size(after), size(step)) > MAX_BYTES:
        raise ApplicationError(
            f"The question and the model's replies outgrew the {MAX_BYTES:,} bytes that a run may "
            "have on Temporal. Ask for less at a time, or run this row without Temporal.",
            non_retryable=True,
        )
    return step


def _count_unchanged(before: list[str], after: list[str]) -> int:
    """How many records come before the first that has changed."""
    changed = (index for index, record in enumerate(before) if record != after[index])
    return next(changed, len(before))


def _shorten_oldest(records: list[str], excess: int) -> list[str]:
    """Shorten the oldest tool results, until so many bytes are saved."""
    kept = []
    for text in records:
        shorter = encode(shortened(decode(text), _OLD_RESULT)) if excess > 0 else text
        excess -= len(json.dumps(text)) - len(json.dumps(shorter))
        kept.append(shorter)
    return kept


def shortened(record: Record, tokens: int) -> Record:
    """A tool's result with only its start and its end. Other records are unchanged."""
    if isinstance(record, InChild):
        return replace(record, record=shortened(record.record, tokens))
    if not isinstance(record, Observed):
        return record
    text = f"{head(record.text, tokens // 2)} […] {tail(record.text, tokens // 2)}"
    saved = len(record.text) - len(text)
    # Sources repeat the text, and a row's outcome does not give them.
    record = replace(record, sources=())
    return replace(record, text=text, omitted=record.omitted + saved) if saved > 0 else record
