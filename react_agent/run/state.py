"""Where a run stands, worked out from its records alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from react_agent.run import records
from react_agent.run.reading import Call, Reading
from react_agent.support.content import Part


@dataclass(slots=True)
class Turn:
    """A reply, and the results of its calls so far."""

    reading: Reading
    results: list[records.Observed] = field(default_factory=list)


class State:
    def __init__(self, so_far: Iterable[records.Record] = ()) -> None:
        self.configured = records.Configured()
        self.parts: list[Part] = []  # of the question, if it has images
        self.turns: list[Turn] = []
        self.unreadable = 0  # how many of the latest replies in a row were unusable
        self.use_stop = True
        self.set_aside: list[records.SetAside] = []  # since the latest reply that was used
        self.compacted = records.Compacted()
        self.prompt_tokens = 0  # the server's count of the latest prompt, or 0 if there is none to trust
        self.wrapping_up: records.Reason | None = None
        self.closing_reply: Reading | None = None  # the one reply that is asked for when wrapping up
        self.ended: records.Ended | None = None

        # These are about the next call.
        self.approved: bool | None = None
        self.started = False
        self.children: dict[str, list[records.Record]] = {}

        # These count child runs too.
        self.pending: Call | None = None
        self.steps = 0
        self.seconds = 0.0
        self.usage = records.Usage()
        self.created: set[str] = set()

        for record in so_far:
            self.apply(record)

    @property
    def call(self) -> Call | None:
        """The next call that has no result."""
        if self.turns and len((turn := self.turns[-1]).results) < len(turn.reading.calls):
            return turn.reading.calls[len(turn.results)]
        return None

    def apply(self, record: records.Record) -> None:
        self._add_to_totals(record)
        match record:
            case records.Configured():
                self.configured = record
            case records.Asked(parts):
                self.parts = parts
            case records.Replied(reading) if self.wrapping_up:
                self.closing_reply = reading
            case records.Replied(reading, usage):
                self.turns.append(Turn(reading))
                self.set_aside = []
                self.prompt_tokens = usage.prompt_tokens if usage.requests == 1 and not usage.estimated else 0
                usable = reading.answer is not None or any(not call.problem for call in reading.calls)
                self.unreadable = 0 if usable else self.unreadable + 1
            case records.SetAside(reading=shown):
                self.turns += [Turn(shown)] if shown else []
                self.set_aside.append(record)
            case records.Discarded("stop_word"):
                self.use_stop = False
            case records.Approval(granted):
                self.approved = granted
            case records.CallStarted():
                self.started = True
            case records.InChild(child, _, inner):
                self.children.setdefault(child, []).append(inner)
            case records.Observed():
                self.turns[-1].results.append(record)
                self.approved, self.started, self.children = None, False, {}
            case records.Compacted():
                self.compacted, self.prompt_tokens = record, 0
            case records.WrappingUp(reason):
                self.wrapping_up = reason
            case records.Ended():
                self.ended = record

    def _add_to_totals(self, record: records.Record) -> None:
        is_step = True
        while isinstance(record, records.InChild):
            is_step, record = record.is_agent, record.record
        self.pending = record.call if isinstance(record, records.Paused) else None
        if isinstance(record, records.Replied | records.Discarded | records.SetAside | records.Observed):
            self.seconds += record.seconds
        if isinstance(record, records.Replied | records.Discarded | records.SetAside):
            self.usage += record.usage
        if isinstance(record, records.Replied) and is_step:
            self.steps += 1
        if isinstance(record, records.Observed):
            self.created.update(record.created)
