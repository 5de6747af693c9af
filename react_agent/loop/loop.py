"""The one loop: ask, read, act, observe. It has no I/O, clock or randomness.

It yields requests and is sent their outcomes. It also yields records, which the driver stores and applies
to the state before it goes on. All that the loop knows is in that state, so it can start at any record.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from react_agent.errors import ServiceError, UsageError
from react_agent.loop.policy import Policy
from react_agent.loop.transcript import Transcript
from react_agent.protocols.base import ANYTHING, ONLY_ANSWER, YES_OR_NO, Choice, Protocol
from react_agent.providers.backend import Request
from react_agent.run.limits import Budget
from react_agent.run.reading import Call, Problem, Reading
from react_agent.run.records import (
    Approval,
    CallStarted,
    Ended,
    Observed,
    Paused,
    Reason,
    Record,
    Replied,
    WrappingUp,
)
from react_agent.run.state import State, Turn
from react_agent.toolkit.tool import Tool

_MAX_UNREADABLE = 3
_CYCLE_LENGTHS = (1, 2, 3)


@dataclass(frozen=True, slots=True)
class Ask:
    """Ask the model. The outcome is `Replied` or `Discarded`, or a `ServiceError` thrown in."""

    request: Request
    tokens: int  # our estimate of the prompt
    seconds: float
    shown: bool  # whether answer text may be shown as it comes


@dataclass(frozen=True, slots=True)
class Approve:
    """Get approval for a call. The outcome is a bool, or None if there is nobody to ask."""

    tool: Tool
    call: Call


@dataclass(frozen=True, slots=True)
class Execute:
    """Run a tool. The outcome is `Observed`, or None if a sub-agent is waiting for approval."""

    tool: Tool
    call: Call


Steps = Generator[Ask | Approve | Execute | Record, Any, None]


@dataclass(frozen=True, slots=True)
class Loop:
    state: State
    protocol: Protocol
    transcript: Transcript
    policy: Policy | None  # only under the small profile
    budget: Budget
    wants_best_effort: bool  # false where no caller would see one, as in a child run

    def run(self) -> Steps:
        """Go on until the run ends, or has to wait for approval."""
        state = self.state
        while not state.ended:
            yield from self._act(state.call) if state.call else self._think(ANYTHING)
            if state.pending:
                return

    def decide(self, choice: Choice) -> Steps:
        """Go on until the model has chosen a call that could run, or the run ends."""
        state = self.state
        while not state.ended and not (state.call and not state.unreadable):
            yield from self._act(state.call) if state.call else self._think(choice)

    def left(self) -> Budget:
        state, budget = self.state, self.budget
        return Budget(
            budget.steps - state.steps,
            budget.seconds - state.seconds,
            budget.tokens - state.usage.total_tokens,
        )

    def _think(self, choice: Choice) -> Steps:
        state = self.state
        if state.closing_reply:
            answer = state.closing_reply.answer
            if answer is not None and self._closing_reply_counts():
                yield Ended(answer)
            else:
                yield Ended(reason=state.wrapping_up, best_effort=answer)
        elif (answer := self._answer()) is not None:
            yield Ended(answer)
        elif self.policy and (ending := self.policy.ending(state)):
            yield ending
        elif reason := self._spent_limit():
            yield Ended(reason=state.wrapping_up or reason)
        elif state.wrapping_up:
            yield from self._ask(ONLY_ANSWER)
        elif reason := self._reason_to_wrap_up():
            worth_asking = self.wants_best_effort or reason is Reason.REPEATING
            yield WrappingUp(reason) if worth_asking else Ended(reason=reason)
        else:
            yield from self._ask(choice)

    def _ask(self, choice: Choice) -> Steps:
        state, transcript = self.state, self.transcript
        if compacted := transcript.make_room(state):
            yield compacted
        policy = self.policy if choice is ANYTHING else None
        choice = policy.choice(state) if policy else choice
        # A grammar enforces the policy's choice without a word, which keeps the whole prompt cached.
        is_silent = choice is YES_OR_NO or (policy and self.protocol.grammar_for(choice))
        messages = transcript.messages(state, None if is_silent else choice.demand)
        request = self.protocol.request(messages, choice, use_stop=state.use_stop)
        counts = self._closing_reply_counts() if state.wrapping_up else choice.may_answer
        shown = counts and not (policy and policy.checks_answer(state))
        try:
            outcome = yield Ask(request, transcript.size(state), self.left().seconds, shown)
        except ServiceError as error:
            if less := transcript.less_after(error, state):
                yield less
            elif state.wrapping_up and not counts:  # a best effort is not worth raising an error for
                yield Ended(reason=state.wrapping_up)
            else:
                raise
            return
        if isinstance(outcome, Replied):
            outcome = _enforce(choice, outcome)
            outcome = policy.review(state, outcome) if policy else outcome
        yield outcome

    def _act(self, call: Call) -> Steps:
        state = self.state
        if call.problem:
            yield Observed("invalid")
            return
        if not (tool := self.protocol.tools.names.get(call.tool)):
            raise UsageError(f"This run's next step needs the tool {call.tool}. Resume it with that tool.")
        repeats = self._repeats(call, tool)
        if state.started and not tool.idempotent:
            yield Observed("interrupted")
        elif state.approved is False:
            yield Observed("refused", looping=repeats > 0)
        elif repeats > 1:
            yield Observed("repeated")
        elif self.left().seconds <= 0:
            yield Ended(reason=Reason.TIME_LIMIT)
        elif tool.needs_approval and state.approved is None:
            granted: bool | None = yield Approve(tool, call)
            yield Paused(call) if granted is None else Approval(granted)
        else:
            yield CallStarted()
            result: Observed | None = yield Execute(tool, call)
            if result:
                yield replace(result, looping=repeats > 0)

    def _answer(self) -> str | None:
        """The latest reply's answer, or the results of its tools that answer directly."""
        if not self.state.steps:  # turns that came as history have been answered already
            return None
        turn = self.state.turns[-1]
        direct = [
            result.text
            for call, result in zip(turn.reading.calls, turn.results, strict=True)
            if result.outcome == "ok" and not result.omitted
            if (tool := self.protocol.tools.names.get(call.tool)) and tool.return_direct
        ]
        return "\n\n".join(direct) if direct else turn.reading.answer

    def _spent_limit(self) -> Reason | None:
        """The limit that allows no further request, if there is one."""
        left = self.left()
        if left.seconds <= 0:
            return Reason.TIME_LIMIT
        # The next prompt holds the last one, so it costs at least as much.
        return Reason.TOKEN_LIMIT if left.tokens <= self.state.prompt_tokens else None

    def _reason_to_wrap_up(self) -> Reason | None:
        """Why the next request must be the last, if it must."""
        state = self.state
        if state.unreadable >= _MAX_UNREADABLE:
            return Reason.UNREADABLE
        if self.left().steps <= 0:
            return Reason.STEP_LIMIT
        if state.turns and any(result.outcome == "repeated" for result in state.turns[-1].results):
            return Reason.REPEATING
        return None

    def _closing_reply_counts(self) -> bool:
        """An answer demanded of a model that repeats itself is a real one only if some call had succeeded."""
        if self.policy:  # from a small model it is no more than a guess
            return False
        results = (result for turn in self.state.turns for result in turn.results)
        return self.state.wrapping_up is Reason.REPEATING and any(r.outcome == "ok" for r in results)

    def _repeats(self, call: Call, tool: Tool) -> int:
        """1 when the call completes the second round of a cycle, and 2 when it starts a third."""
        latest = self.state.turns[-1]
        earlier = latest.reading.calls[: len(latest.results)]
        twins = sum((each.tool, each.args) == (call.tool, call.args) for each in earlier)
        if twins and not tool.repeatable:
            return min(twins, 2)
        turns = [turn for turn in self.state.turns[-20:] if turn.reading.calls]
        for length in _CYCLE_LENGTHS:
            if self._is_cycle(turns[-2 * length :], length):
                return 2 if self._is_cycle(turns[-2 * length - 1 : -1], length) else 1
        return 0

    def _is_cycle(self, turns: Sequence[Turn], length: int) -> bool:
        calls = [[(call.tool, call.args) for call in turn.reading.calls] for turn in turns]
        if len(calls) < 2 * length or calls[:length] != calls[length:]:
            return False
        tools = (self.protocol.tools.names.get(name) for turn in calls for name, _ in turn)
        return not any(tool and tool.repeatable for tool in tools)


def _enforce(choice: Choice, reply: Replied) -> Replied:
    """The reply, or a problem in its place if it did something that `choice` does not allow."""
    reading = reply.reading
    obeys = choice.may_answer or reading.answer is None
    if obeys and all(call.problem or choice.allows(call.tool) for call in reading.calls):
        return reply
    return replace(reply, reading=Reading(problem=Problem("wrong_choice"), said=reading.said))
