"""Where a run stands, worked out from its records alone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from react_agent.run import records
from react_agent.run.reading import Call, Problem, Reading
from react_agent.support import exact_json
from react_agent.support.content import Part
from react_agent.support.text import one_line
from react_agent.support.written_file import WrittenFile
from react_agent.usage import Usage

_REQUESTS = (records.Replied, records.Discarded, records.SetAside)


@dataclass(slots=True)
class Move:
    """One reply of the model's, and the results of its calls so far."""

    reading: Reading
    results: list[records.Observed] = field(default_factory=list)  # in the order of the calls
    steps_left: records.StepsLeft | None = None  # what the model is told after the results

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
    screened: bool = False  # the hooks have passed it, with the arguments that it has now
    approval: records.Approval | None = None
    user_reply: str | None = None  # if the call is a question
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
        self.today = ""  # in ISO 8601. It is empty if the model is not told.
        self.listed: tuple[str, ...] = ()  # if there are too many tools to list them all
        self.parts: list[Part] = []  # of the question, if it has images
        self.moves: list[Move] = []
        self.open: dict[int, OpenCall] = {}  # by position
        self.bad_answers = 0  # that did not fit the output type, or that a hook refused
        self.wrapping_up: records.Reason | None = None
        self.closing_reply: Reading | None = None  # the one that is asked for when wrapping up
        self.ended: records.Ended | None = None
        self.knows_few_steps_left = False  # The model has been told so.
        self.seeded: records.Seeded | None = None  # if this is a program's run

        # These are about the model in use.
        self.down: tuple[str, ...] = ()  # the names of the models that the run has left behind
        self.unreadable = 0  # how many of the latest replies in a row were unusable
        self.use_stop = True
        self.set_aside: list[records.SetAside] = []  # since the latest reply that was used
        self.taken_back = 0  # all that have been set aside
        self.compacted = records.Compacted()
        self.prompt_tokens = 0  # the server's count of the latest prompt, or 0 if it gave none

        # These count child runs too.
        self.pending: Call | None = None
        self.awaits_reply = False  # The pending call is a question to the user.
        self.steps = 0
        self.seconds = 0.0
        self.usage = Usage()
        self.created: set[str] = set()
        self.written: dict[str, WrittenFile] = {}  # by path, as the last call left each
        self.refusals: list[Refusal] = []

        for record in so_far:
            self.apply(record)

    def apply(self, record: records.Record) -> None:
        self._add_to_totals(record)
        match record:
            case records.Configured() | records.Dated() | records.Listed() | records.Asked():
                self._apply_start(record)
            case records.Replied() | records.Discarded() | records.SetAside():
                self._apply_request(record)
            case records.AnswerRefused(reason):
                self._refuse_answer(reason)
            case records.ChangedModel(down):
                self._forget_model()
                self.down = down
            case records.Compacted():
                dropped = min(record.turns_dropped, len(self.moves))
                self.compacted = replace(record, turns_dropped=dropped)
                self.prompt_tokens = 0
            case records.Seeded() | records.Called():
                self._apply_program(record)
            case records.StepsLeft() | records.WrappingUp() | records.Ended() | records.Reopened():
                self._apply_ending(record)
            case _:  # the rest are about one call
                self._apply_to(self.open_call(record.position), record)

    @property
    def steps_used(self) -> int:
        """Those that count against the limit, which the reply asked for on giving up does not."""
        return self.steps - (self.closing_reply is not None)

    def calls_made(self) -> str:
        """The calls that succeeded, a line each, for a model that might otherwise repeat them."""
        lines = []
        for move in self.moves:
            done = (call for call, result in move.finished if result.outcome == "ok")
            lines += [one_line(f"{call.tool} {exact_json.dumps(call.args)}") for call in done]
        under_way = (child for each in self.open.values() for child in each.children.values())
        return "\n".join(filter(None, [*lines, *(child.calls_made() for child in under_way)]))

    def open_call(self, position: records.Position) -> OpenCall:
        return self.open[min(self.open) if position is None else position]

    def _apply_start(self, record: records.Record) -> None:
        match record:
            case records.Configured():
                self.configured = record
            case records.Dated(today):
                self.today = today
            case records.Listed(tools):
                self.listed = tools
            case records.Asked(parts):
                self.parts = parts

    def _apply_program(self, record: records.Seeded | records.Called) -> None:
        if isinstance(record, records.Seeded):
            self.seeded = record
        else:
            self._begin_move(Reading(calls=record.calls), Usage())

    def _apply_ending(self, record: records.Record) -> None:
        match record:
            case records.StepsLeft():
                self.moves[-1].steps_left = record
                self.knows_few_steps_left = record.are_few
            case records.WrappingUp(reason):
                self.wrapping_up = reason
            case records.Ended():
                self.ended = record
            case records.Reopened():
                self.steps = self.steps_used
                self.wrapping_up = None
                self.closing_reply = None
                self.ended = None

    def _apply_request(
        self, record: records.Replied | records.Discarded | records.SetAside
    ) -> None:
        match record:
            case records.Replied(reading) if self.wrapping_up:
                self.closing_reply = reading
            case records.Replied(reading, usage):
                self._begin_move(reading, usage)
            case records.SetAside(fault=str()):
                self.set_aside.append(record)
                self.taken_back += 1
            case records.Discarded("stop_word"):
                self.use_stop = False

    def _begin_move(self, reading: Reading, usage: Usage) -> None:
        self.moves.append(Move(reading))
        self.open = {n: OpenCall(call, n) for n, call in enumerate(reading.calls)}
        self.set_aside = []
        is_counted = usage.requests == 1 and not usage.estimated
        self.prompt_tokens = usage.prompt_tokens if is_counted else 0
        is_usable = reading.answer is not None or any(not call.problem for call in reading.calls)
        self.unreadable = 0 if is_usable else self.unreadable + 1
        if reading.problem and reading.problem.kind == "bad_answer":
            self.bad_answers += 1

    def _refuse_answer(self, reason: str) -> None:
        """The answer becomes a reply with a problem. A tool's direct answer is followed by one."""
        self.bad_answers += 1
        problem = Problem("refused_answer", detail=reason)
        latest = self.moves[-1].reading
        if latest.answer is None:
            self.moves.append(Move(Reading(problem=problem)))
        else:
            self.moves[-1] = Move(Reading(problem=problem, said=latest.said or latest.answer))

    def _forget_model(self) -> None:
        """What was learnt of one model does not hold for another."""
        self.set_aside = []
        self.taken_back = 0
        self.unreadable = 0
        self.use_stop = True
        self.compacted = records.Compacted()
        self.prompt_tokens = 0

    def _apply_to(self, call: OpenCall, record: records.Record) -> None:
        match record:
            case records.Screened(_, args):
                if args is not None:
                    self._edit(call, args)
                call.screened = True
            case records.Approval():
                self._apply_verdict(call, record)
            case records.Answered(text):
                call.user_reply = text
            case records.CallStarted():
                call.started = True
                call.clock = self.seconds
            case records.InChild(name, _, inner):
                self._apply_in_child(call, call.children[name], inner)
            case records.Observed():
                call.clock += record.seconds
                del self.open[call.position]
                unfinished = sum(position < call.position for position in self.open)
                self.moves[-1].results.insert(call.position - unfinished, record)
        # Each call has a clock of its own, so time that calls spend side by side counts once.
        self.seconds = max(self.seconds, call.clock)

    def _apply_verdict(self, call: OpenCall, verdict: records.Approval) -> None:
        call.approval = verdict
        if not verdict.granted:
            self.refusals.append(Refusal((), call.call, verdict.reason))
        elif verdict.args is not None:
            self._edit(call, verdict.args)
            call.screened = False

    def _apply_in_child(self, call: OpenCall, child: "State", record: records.Record) -> None:
        seconds_before = child.seconds
        refusals_before = len(child.refusals)
        child.apply(record)
        for refusal in child.refusals[refusals_before:]:
            self.refusals.append(refusal._replace(within=(call.call.tool, *refusal.within)))
        call.clock += child.seconds - seconds_before

    def _edit(self, call: OpenCall, args: dict[str, Any]) -> None:
        """Show the move as it really went. The model's own words would give the old arguments."""
        call.call = replace(call.call, args=args, edited=True)
        move = self.moves[-1]
        calls = list(move.reading.calls)
        calls[call.position] = call.call
        move.reading = replace(move.reading, calls=tuple(calls), said="")

    def _add_to_totals(self, record: records.Record) -> None:
        if isinstance(record, _REQUESTS):  # A child's seconds are added through its call's clock.
            self.seconds += record.seconds
        is_step = True
        while isinstance(record, records.InChild):
            is_step = record.is_agent
            record = record.record
        self.pending = record.call if isinstance(record, records.Paused) else None
        self.awaits_reply = isinstance(record, records.Paused) and record.is_question
        if isinstance(record, _REQUESTS):
            by_model = {record.model: record.usage} if record.model else {}
            self.usage += replace(record.usage, by_model=by_model)
        if isinstance(record, records.Replied) and is_step:
            self.steps += 1
        if isinstance(record, records.Observed):
            self.created.update(record.created)
            self.written.update((file.path, file) for file in record.written)
