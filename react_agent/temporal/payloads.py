"""Keeps a run's records within Temporal's payloads. Results stay whole for as long as they fit."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from temporalio.exceptions import ApplicationError

from react_agent.drivers.program_run import PROGRAM
from react_agent.run.codec import decode, encode
from react_agent.run.records import InChild, Observed, Record, Replied, innermost
from react_agent.run.result import Status
from react_agent.run.state import State
from react_agent.support.text import head, tail
from react_agent.temporal.workflow import MAX_BYTES, RunSnapshot, StepResult, size

# The tokens that are left of a result when it is cut.
_LONG_RESULT = 12_000
_SHORT_RESULT = 100


def for_payload(record: Record) -> str:
    """A new record as it goes to Temporal. Only a result that no payload could hold is cut."""
    text = encode(_without_sources(record))
    return text if _bytes_of(text) <= MAX_BYTES else _cut(text, _LONG_RESULT)


def fitted(run: RunSnapshot, step: StepResult, *, is_answering: bool) -> StepResult:
    """Cut results until both the step's result and the run after it fit in a payload.

    If the run `is_answering`, its latest results will be the answer, and so are never cut.
    """
    after = RunSnapshot(run.question, run.records + step.records)
    room = MAX_BYTES - size(replace(after, records=[])) - size(replace(step, records=[]))
    if step.outcome.status in (Status.ANSWERED, Status.GAVE_UP):
        after = RunSnapshot("")  # The run has ended, so nothing needs its records.
        if size(step) > MAX_BYTES:
            step = replace(step, records=[])
    elif _total(after.records) > room:
        after = replace(after, records=_within(after.records, room, is_answering=is_answering))
        keep = _count_unchanged(run.records, after.records)
        step = replace(step, keep=keep, records=after.records[keep:])
    if max(size(after), size(step)) > MAX_BYTES:
        raise ApplicationError(
            f"The question and the model's replies outgrew the {MAX_BYTES:,} bytes that a run may "
            "have on Temporal. Ask for less at a time, or run this row without Temporal.",
            non_retryable=True,
        )
    return step


@dataclass
class _Results:
    """Where a run's results are among its records, oldest first, by what they are needed for."""

    spent: list[int] = field(default_factory=list)  # inside calls that have ended
    readable: list[int] = field(default_factory=list)  # a model can still read these
    replayed: list[int] = field(default_factory=list)  # an unfinished program runs again on these


def _within(records: list[str], room: int, *, is_answering: bool) -> list[str]:
    """The records in `room` bytes, if cutting can do that. What is needed least is cut first."""
    records = records.copy()
    results = _results_in([decode(text) for text in records], is_answering=is_answering)

    def largest_first(indexes: list[int]) -> list[int]:
        return sorted(indexes, key=lambda index: _bytes_of(records[index]), reverse=True)

    def cut_until(goal: int, indexes: Iterable[int], tokens: int) -> None:
        total = _total(records)
        if total <= room:
            return
        for index in indexes:
            if total <= goal:
                break
            shorter = _cut(records[index], tokens)
            total -= _bytes_of(records[index]) - _bytes_of(shorter)
            records[index] = shorter

    cut_until(0, results.spent, _SHORT_RESULT)
    if _total(records[index] for index in results.replayed) > room:  # Nothing else would help.
        cut_until(0, results.replayed, _SHORT_RESULT)
    cut_until(room, largest_first(results.readable), _LONG_RESULT)
    # Room is left to spare, so that the prompt's start does not change at each step.
    cut_until(room * 2 // 3, results.readable, _SHORT_RESULT)
    cut_until(0, results.replayed, _SHORT_RESULT)
    return records


def _results_in(records: list[Record], *, is_answering: bool) -> _Results:
    open_calls = State(records).open
    replies = (index for index, record in enumerate(records) if isinstance(record, Replied))
    latest_reply = max(replies, default=0)
    results = _Results()
    for index, record in enumerate(records):
        if not isinstance(innermost(record), Observed):
            continue
        is_latest = index > latest_reply
        if not isinstance(record, InChild):
            if not (is_latest and is_answering):
                results.readable.append(index)
        elif not (is_latest and record.position in (None, *open_calls)):
            results.spent.append(index)
        elif _child_of(record) == PROGRAM:
            results.replayed.append(index)
        else:
            results.readable.append(index)
    return results


def _child_of(record: InChild) -> str:
    """The name of the child run that made the record, however deep that is."""
    return _child_of(record.record) if isinstance(record.record, InChild) else record.child


def _count_unchanged(before: list[str], after: list[str]) -> int:
    """How many records come before the first that has changed."""
    changed = (index for index, record in enumerate(before) if record != after[index])
    return next(changed, len(before))


def _bytes_of(text: str) -> int:
    """What an encoded record takes in a payload's list of them."""
    return len(json.dumps(text) + ", ")


def _total(records: Iterable[str]) -> int:
    return sum(map(_bytes_of, records))


def _cut(text: str, tokens: int) -> str:
    return encode(_shortened(decode(text), tokens))


def _shortened(record: Record, tokens: int) -> Record:
    """A tool's result with only its start and its end. Other records are unchanged."""
    if isinstance(record, InChild):
        return replace(record, record=_shortened(record.record, tokens))
    if not isinstance(record, Observed):
        return record
    text = f"{head(record.text, tokens // 2)} […] {tail(record.text, tokens // 2)}"
    saved = len(record.text) - len(text)
    return replace(record, text=text, omitted=record.omitted + saved) if saved > 0 else record


def _without_sources(record: Record) -> Record:
    """Sources repeat a result's text, and a row's outcome does not give them."""
    if isinstance(record, InChild):
        return replace(record, record=_without_sources(record.record))
    return replace(record, sources=()) if isinstance(record, Observed) else record
