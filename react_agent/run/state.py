"""Where a run stands, worked out from its records alone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from react_agent.run import records
from react_agent.run.reading import Call, Reading
from react_agent.support.content import Part


@dataclass(slots=True)
class Move:
    """One reply of the model's, and the results of its calls so far."""

    reading: Reading
    results: list[records.Observed] = field(default_factory=list)  # in the order of the calls

    @property
    def finished(self) -> list[tuple[Call, records.Observed]]:
        return [
            (self.reading.calls[n if result.position is None else result.position], result)
            for n, result in enumerate(self.results)
        ]


@dataclass(slots=True)
class OpenCall:
    """A call of the latest reply that has no result yet."""

    call: Call
    position: int
    approval: records.Approval | None = None
    started: bool = False
    clock: float = 0.0  # the run's seconds when it started, and those that it has spent since
    children: "dict[str, State]" = field(default_factory=lambda: defaultdict(State))

    @property
    def has_paused_child(self) -> bool:
        return any(child.pending for child in self.children.values())


class Refusal(NamedTuple):
    within: tuple[str, ...]  # the sub-agents that led to the call, by their tools' names
    call: Call
    reason: str


class State:
    def __init__(self, so_far: Iterable[records.Record] = ()) -> None:
        self.configured = records.Configured()
        self.parts: list[Part] = []  # of the question, if it has images
        self.moves: list[Move] = []
        self.open: dict[int, OpenCall] = {}  # by position
        self.unreadable = 0  # how many of the latest replies in a row were unusable
        self.bad_answers = 0  # that did not fit the output type
        self.down: tuple[str, ...] = ()  # the names of the models that the run has left behind
        self.use_stop = True
        self.set_aside: list[records.SetAside] = []  # since the latest reply that was used
        self.compacted = records.Compacted()
        self.prompt_tokens = (
            0  # the server's count of the latest prompt, or 0 if there is none to trust
        )
        self.wrapping_up: records.Reason | None = None
        self.closing_reply: Reading | None = (
            None  # the one reply that is asked for when wrapping up
        )
        self.ended: records.Ended | None = None

        # These count child runs too.
        self.pending: Call | None = None
        self.steps = 0
        self.seconds = 0.0
        self.usage = records.Usage()
        self.created: set[str] = set()
        self.refusals: list[Refusal] = []

        for record in so_far:
            self.apply(record)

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
                self.moves.append(Move(reading))
                self.open = {n: OpenCall(call, n) for n, call in enumerate(reading.calls)}
                self.set_aside = []
                self.prompt_tokens = (
                    usage.prompt_tokens if usage.requests == 1 and not usage.estimated else 0
                )
                usable = reading.answer is not None or any(
                    not call.problem for call in reading.calls
                )
                self.bad_answers += bool(reading.problem and reading.problem.kind == "bad_answer")
                self.unreadable = 0 if usable else self.unreadable + 1
            case records.SetAside(reading=shown):
                self.moves += [Move(shown)] if shown else []
                self.set_aside.append(record)
            case records.Discarded(why):
                self.use_stop = self.use_stop and why != "stop_word"
            case records.ChangedModel(down):
                # What was learnt of one model, or objected to it, does not hold for another.
                del self.moves[
                    len(self.moves) - sum(bool(each.reading) for each in self.set_aside) :
                ]
                self.down, self.set_aside, self.unreadable, self.use_stop = down, [], 0, True
                self.compacted, self.prompt_tokens = records.Compacted(), 0
            case records.Compacted():
                self.compacted, self.prompt_tokens = record, 0
            case records.WrappingUp(reason):
                self.wrapping_up = reason
            case records.Ended():
                self.ended = record
            case _:  # the rest are about one call
                position = min(self.open) if record.position is None else record.position
                self._apply_to(self.open[position], record)

    def _apply_to(self, call: OpenCall, record: records.Record) -> None:
        match record:
            case records.Approval(granted, _, reason, args):
                call.approval = record
                if not granted:
                    self.refusals.append(Refusal((), call.call, reason))
                elif args is not None:
                    self._edit(call, args)
            case records.CallStarted():
                call.started, call.clock = True, self.seconds
            case records.InChild(name, _, inner):
                child = call.children[name]
                before, refused = child.seconds, len(child.refusals)
                child.apply(inner)
                new = child.refusals[refused:]
                self.refusals += [
                    each._replace(within=(call.call.tool, *each.within)) for each in new
                ]
                call.clock += child.seconds - before
            case records.Observed():
                call.clock += record.seconds
                del self.open[call.position]
                unfinished = sum(position < call.position for position in self.open)
                self.moves[-1].results.insert(call.position - unfinished, record)
        # Each call has a clock of its own, so time that calls spend side by side counts once.
        self.seconds = max(self.seconds, call.clock)

    def _edit(self, open: OpenCall, args: dict[str, Any]) -> None:
        """From here on the move is as it really went. The model's own words no longer are."""
        move, open.call = self.moves[-1], replace(open.call, args=args, edited=True)
        calls = tuple(
            open.call if n == open.position else each for n, each in enumerate(move.reading.calls)
        )
        move.reading = replace(move.reading, calls=calls, said="")

    def _add_to_totals(self, record: records.Record) -> None:
        if isinstance(record, records.Replied | records.Discarded | records.SetAside):
            self.seconds += record.seconds
        is_step = True
        while isinstance(record, records.InChild):
            is_step, record = record.is_agent, record.record
        self.pending = record.call if isinstance(record, records.Paused) else None
        if isinstance(record, records.Replied | records.Discarded | records.SetAside):
            self.usage += record.usage
        if isinstance(record, records.Replied) and is_step:
            self.steps += 1
        if isinstance(record, records.Observed):
            self.created.update(record.created)
