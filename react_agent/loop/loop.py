"""The one loop: ask, read, act, observe. It has no I/O, clock or randomness.

It yields requests and is sent their outcomes. It also yields records, which the driver stores and applies
to the state before it goes on. All that the loop knows is in that state, so it can start at any record.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from react_agent.errors import ServiceError, UsageError
from react_agent.loop import calls
from react_agent.loop.policy import Policy
from react_agent.loop.transcript import Transcript
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ANYTHING, ONLY_ANSWER, YES_OR_NO, Choice
from react_agent.protocols.parser.restoring import Restorer
from react_agent.protocols.quoting import with_marks
from react_agent.protocols.typed_answer import typed
from react_agent.providers.backend import Request
from react_agent.run.limits import MAX_AT_ONCE, Budget, Limits
from react_agent.run.reading import Problem, Reading
from react_agent.run.records import (
    CallStarted,
    Ended,
    Observed,
    Paused,
    Reason,
    Record,
    Replied,
    WrappingUp,
)
from react_agent.run.state import OpenCall, State
from react_agent.toolkit.tool import Tool

_MAX_UNREADABLE = 3


@dataclass(frozen=True, slots=True)
class Ask:
    """Ask the model. The outcome is `Replied` or `Discarded`, or a `ServiceError` thrown in."""

    request: Request
    restorer: Restorer  # undoes the request's marks in the reply
    tokens: int  # our estimate of the prompt
    seconds: float
    shown: bool  # whether answer text may be shown as it comes


@dataclass(frozen=True, slots=True)
class Approve:
    """Get approval for a call. The outcome is an `Approval`, or None if there is nobody to ask.

    It is `Observed` if the same call already waits in another run, since to approve both would make it twice.
    """

    tool: Tool
    open: OpenCall


@dataclass(frozen=True, slots=True)
class Execute:
    """Run a tool. The outcome is `Observed`, or None if a sub-agent is waiting for approval."""

    tool: Tool
    open: OpenCall


@dataclass(frozen=True, slots=True)
class SideBySide:
    """Follow all of these at once, each to its end."""

    branches: "Sequence[Steps]"


Work = Ask | Execute | SideBySide
Steps = Generator[Work | Approve | Record, Any, None]


@dataclass(frozen=True, slots=True)
class Loop:
    state: State
    protocol: Protocol
    transcript: Transcript
    policy: Policy | None  # only under the small profile
    limits: Limits
    parent_left: (
        Callable[[], Budget] | None
    )  # for a child run or a decision, which give no best effort

    def run(self) -> Steps:
        """Go on until the run ends, or has to wait for approval."""
        state = self.state
        while not state.ended:
            yield from self._act() if state.open else self._think(ANYTHING, will_run=True)
            if state.pending:
                return

    def decide(self, choice: Choice) -> Steps:
        """Go on until the model has chosen a call that could run, or the run ends."""
        state = self.state
        while not state.ended and not (state.open and not state.unreadable):
            yield from self._act() if state.open else self._think(choice, will_run=False)

    def left(self) -> Budget:
        state, limits = self.state, self.limits
        parent = self.parent_left() if self.parent_left else Budget()
        return Budget(
            min(parent.steps, limits.steps - state.steps),
            min(parent.seconds, limits.seconds - state.seconds),
            min(parent.tokens, (limits.tokens or Budget().tokens) - state.usage.total_tokens),
        )

    def up_next(self) -> list[OpenCall]:
        """The calls to make now: one, or several that only read. One that waits for approval goes alone."""
        open, tools = list(self.state.open.values()), self.protocol.tools
        if len(open) > 1 and all(
            tools.only_reads(call.tool) for call in self.state.moves[-1].reading.calls
        ):
            return [each for each in open if not each.has_paused_child][:MAX_AT_ONCE] or open[:1]
        return open[:1]

    def _think(self, choice: Choice, *, will_run: bool) -> Steps:
        state = self.state
        if state.closing_reply:
            answer = state.closing_reply.answer
            counts = answer is not None and self._closing_reply_counts()
            yield Ended(answer) if counts else Ended(reason=state.wrapping_up, best_effort=answer)
        elif (answer := self._answer()) is not None:
            yield Ended(answer)
        elif self.policy and (ending := self.policy.ending(state)):
            yield ending
        elif reason := self._spent_limit():
            yield Ended(reason=state.wrapping_up or reason)
        elif state.wrapping_up:
            yield from self._ask(ONLY_ANSWER, will_run)
        elif reason := self._reason_to_wrap_up():
            worth_asking = not self.parent_left or reason is Reason.REPEATING
            yield WrappingUp(reason) if worth_asking else Ended(reason=reason)
        else:
            yield from self._ask(choice, will_run)

    def _ask(self, choice: Choice, will_run: bool) -> Steps:
        state, transcript = self.state, self.transcript
        if compacted := transcript.make_room(state):
            yield compacted
        policy = self.policy if choice is ANYTHING else None
        choice = policy.choice(state) if policy else choice
        # A grammar enforces the policy's choice without a word, which keeps the whole prompt cached.
        is_silent = choice is YES_OR_NO or (policy and self.protocol.grammar_for(choice))
        messages = transcript.messages(state, None if is_silent else choice.demand)
        request, restorer = with_marks(
            self.protocol.request(messages, choice, use_stop=state.use_stop)
        )
        counts = self._closing_reply_counts() if state.wrapping_up else choice.may_answer
        shown = counts and not (self.protocol.output or (policy and policy.checks_answer(state)))
        try:
            outcome = yield Ask(
                request, restorer, transcript.size(state), self.left().seconds, shown
            )
        except ServiceError as error:
            if less := transcript.less_after(error, state):
                yield less
            elif (
                state.wrapping_up and not counts
            ):  # a best effort is not worth raising an error for
                yield Ended(reason=state.wrapping_up)
            else:
                raise
            return
        if isinstance(outcome, Replied):
            reading = calls.to_run(outcome.reading, self.protocol) if will_run else outcome.reading
            reading = reading if choice is YES_OR_NO else typed(reading, self.protocol.output)
            reading = calls.with_ids(_enforce(choice, reading), transcript.history, state)
            outcome = replace(outcome, reading=reading)
            outcome = policy.review(state, outcome) if policy else outcome
        yield outcome

    def _act(self) -> Steps:
        """Settle one thing that keeps the next calls from running, or else run them."""
        ready = self.up_next()
        for each in ready:
            if (yield from self._hold_back(each)):
                return
        if len(ready) == 1:
            yield from self._execute(ready[0])
            return
        yield SideBySide([self._execute(each) for each in ready])
        if (
            self.state.pending
        ):  # a sub-agent has waited for the others, and may now ask for its verdict
            yield from self._act()

    def _hold_back(self, open: OpenCall) -> Generator[Approve | Record, Any, bool]:
        call, position = open.call, open.position
        if call.problem:
            yield Observed("invalid", position=position)
        elif not (tool := self.protocol.tools.names.get(call.tool)):
            raise UsageError(
                f"This run's next step needs the tool {call.tool}. Resume it with that tool."
            )
        elif open.started and not tool.idempotent:
            yield Observed("interrupted", position=position)
        elif open.approval and not open.approval.granted:
            looping = self._repeats(open) > 0
            yield Observed("refused", open.approval.reason, looping=looping, position=position)
        elif self._repeats(open) > 1:
            yield Observed("repeated", position=position)
        elif self.left().seconds <= 0:
            yield Ended(reason=Reason.TIME_LIMIT)
        elif tool.needs_approval and not open.approval:
            yield (yield Approve(tool, open)) or Paused(call, position)
        else:
            return False
        return True

    def _execute(self, open: OpenCall) -> Steps:
        yield CallStarted(open.position)
        result: Observed | None = yield Execute(self.protocol.tools.names[open.call.tool], open)
        if result:
            yield replace(result, looping=self._repeats(open) > 0, position=open.position)

    def _repeats(self, open: OpenCall) -> int:
        return calls.repeats(self.state.moves, open.position, self.protocol.tools)

    def _answer(self) -> str | None:
        """The latest reply's answer, or the results of its tools that answer directly."""
        if not self.state.steps:  # moves that came as history have been answered already
            return None
        move = self.state.moves[-1]
        direct = [
            result.text
            for call, result in move.finished
            if result.outcome == "ok" and not result.omitted
            if (tool := self.protocol.tools.names.get(call.tool)) and tool.return_direct
        ]
        reading = (
            typed(Reading(answer="\n\n".join(direct)), self.protocol.output)
            if direct
            else move.reading
        )
        return reading.answer

    def _spent_limit(self) -> Reason | None:
        """The limit that allows no further request, if there is one."""
        left = self.left()
        if left.seconds <= 0:
            return Reason.TIME_LIMIT
        if self.state.bad_answers >= _MAX_UNREADABLE:
            return Reason.UNREADABLE
        # The next prompt holds the last one, so it costs at least as much.
        return Reason.TOKEN_LIMIT if left.tokens <= self.state.prompt_tokens else None

    def _reason_to_wrap_up(self) -> Reason | None:
        """Why the next request must be the last, if it must."""
        state = self.state
        if state.unreadable >= _MAX_UNREADABLE:
            return Reason.UNREADABLE
        if self.left().steps <= 0:
            return Reason.STEP_LIMIT
        if state.moves and any(result.outcome == "repeated" for result in state.moves[-1].results):
            return Reason.REPEATING
        return None

    def _closing_reply_counts(self) -> bool:
        """An answer demanded of a model that repeats itself is a real one only if some call had succeeded."""
        if self.policy:  # from a small model it is no more than a guess
            return False
        results = (result for move in self.state.moves for result in move.results)
        return self.state.wrapping_up is Reason.REPEATING and any(
            r.outcome == "ok" for r in results
        )


def _enforce(choice: Choice, reading: Reading) -> Reading:
    """The reading as far as `choice` allows it, or a problem in its place if it allows none of it."""
    allowed = [bool(call.problem) or choice.allows(call.tool) for call in reading.calls]
    if allowed[:1] == [False] or not (choice.may_answer or reading.answer is None):
        return Reading(problem=Problem("wrong_choice"), said=reading.said)
    return calls.with_first(reading, [*allowed, False].index(False))
