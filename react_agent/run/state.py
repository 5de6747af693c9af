"""Where a run stands, worked out from its records alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from react_agent.run.reading import Call, Reading
from react_agent.run.records import (
    Approval,
    CallStarted,
    Compacted,
    Configured,
    Discarded,
    Ended,
    InChild,
    Observed,
    Paused,
    Reason,
    Record,
    Replied,
    SetAside,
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
        self.configured = Configured()
        self.turns: list[Turn] = []
        self.unreadable = 0  # how many of the latest replies in a row were unusable
        self.use_stop = True
        self.set_aside: list[SetAside] = []  # since the latest turn
        self.guesses = 0  # how many answers have been set aside in all
        self.compacted = Compacted()
        self.prompt_tokens = 0  # the server's count of the latest prompt, or 0 if there is none to trust
        self.wrapping_up: Reason | None = None
        self.closing_reply: Reading | None = None  # the one reply that is asked for when wrapping up
        self.ended: Ended | None = None

        # These are about the next call.
        self.approved: bool | None = None
        self.started = False
        self.children: dict[str, list[Record]] = {}

        # These count child runs too.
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
        self._add_to_totals(record)
        match record:
            case Configured():
                self.configured = record
            case Replied(reading) if self.wrapping_up:
                self.closing_reply = reading
            case Replied(reading, usage):
                self.turns.append(Turn(reading))
                self.set_aside = []
                self.prompt_tokens = usage.prompt_tokens if usage.requests == 1 and not usage.estimated else 0
                usable = reading.answer is not None or any(not call.problem for call in reading.calls)
                self.unreadable = 0 if usable else self.unreadable + 1
            case SetAside(answer=answer):
                self.set_aside.append(record)
                self.guesses += answer is not None
            case Discarded("stop_word"):
                self.use_stop = False
            case Approval(granted):
                self.approved = granted
            case CallStarted():
                self.started = True
            case InChild(child, _, inner):
                self.children.setdefault(child, []).append(inner)
            case Observed():
                self.turns[-1].results.append(record)
                self.approved, self.started, self.children = None, False, {}
            case Compacted():
                self.compacted, self.prompt_tokens = record, 0
            case WrappingUp(reason):
                self.wrapping_up = reason
            case Ended():
                self.ended = record

    def _add_to_totals(self, record: Record) -> None:
        is_step = True
        while isinstance(record, InChild):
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
