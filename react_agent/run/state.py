"""Where a run stands, worked out from its records alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from react_agent.run.reading import Call, Reading
from react_agent.run.records import (
    Approval,
    Compacted,
    Discarded,
    Ended,
    Nested,
    Observed,
    Paused,
    Reason,
    Record,
    Replied,
    SetAside,
    Started,
    Usage,
    WrappingUp,
)


@dataclass(slots=True)
class Turn:
    """A reply, and the results of its calls so far."""

    reading: Reading
    results: list[Observed] = field(default_factory=list)


class State:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.turns: list[Turn] = []
        self.unreadable = 0  # replies in a row
        self.use_stop = True
        self.set_aside: list[SetAside] = []  # since the latest turn
        self.guesses = 0
        self.compacted = Compacted()
        self.counted = 0  # tokens of the latest prompt, if the server said and it still stands
        self.wrapping_up: Reason | None = None
        self.last_word: Reading | None = None  # the reply to `wrapping_up`
        self.ended: Ended | None = None

        # About the next call.
        self.approved: bool | None = None
        self.started = False
        self.children: dict[str, list[Record]] = {}

        # These take in child runs too.
        self.pending: Call | None = None
        self.steps = 0
        self.seconds = 0.0
        self.usage = Usage()
        self.created: set[str] = set()

        for record in records:
            self.apply(record)

    @property
    def call(self) -> Call | None:
        """The next call that has no result."""
        if self.turns and len((turn := self.turns[-1]).results) < len(turn.reading.calls):
            return turn.reading.calls[len(turn.results)]
        return None

    def apply(self, record: Record) -> None:
        self._tally(record)
        match record:
            case Replied(reading) if self.wrapping_up:
                self.last_word = reading
            case Replied(reading, usage):
                self.turns.append(Turn(reading))
                self.set_aside = []
                self.counted = usage.prompt_tokens if usage.requests == 1 and not usage.estimated else 0
                usable = reading.answer is not None or any(not call.problem for call in reading.calls)
                self.unreadable = 0 if usable else self.unreadable + 1
            case SetAside(answer=answer):
                self.set_aside.append(record)
                self.guesses += answer is not None
            case Discarded("stop_word"):
                self.use_stop = False
            case Approval(granted):
                self.approved = granted
            case Started():
                self.started = True
            case Nested(child, _, inner):
                self.children.setdefault(child, []).append(inner)
            case Observed():
                self.turns[-1].results.append(record)
                self.approved, self.started, self.children = None, False, {}
            case Compacted():
                self.compacted, self.counted = record, 0
            case WrappingUp(reason):
                self.wrapping_up = reason
            case Ended():
                self.ended = record

    def _tally(self, record: Record) -> None:
        is_step = True
        while isinstance(record, Nested):
            is_step, record = record.is_agent, record.record
        self.pending = record.call if isinstance(record, Paused) else None
        if isinstance(record, Replied | Discarded | SetAside | Observed):
            self.seconds += record.seconds
        if isinstance(record, Replied | Discarded | SetAside):
            self.usage += record.usage
        if isinstance(record, Replied) and is_step:
            self.steps += 1
        if isinstance(record, Observed):
            self.created.update(record.created)
