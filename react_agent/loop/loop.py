"""The one loop: ask, read, act, observe. It has no I/O, clock or randomness.

It yields requests and is sent their outcomes. It also yields records, which the driver stores and
applies to the state before it goes on. All that the loop knows is in that state, so it can start
at any record.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from react_agent.errors import ServiceError, UsageError
from react_agent.loop import calls
from react_agent.loop.policy import Policy
from react_agent.loop.requests import Approve, Ask, Execute, Screen, SideBySide, Steps
from react_agent.loop.transcript import Transcript
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ANYTHING, ONLY_ANSWER, Choice
from react_agent.protocols.quoting import with_marks
from react_agent.protocols.typed_answer import typed
from react_agent.run.limits import MAX_AT_ONCE, Budget, Limits
from react_agent.run.reading import Call, Problem, Reading
from react_agent.run.records import (
    CallStarted,
    Ended,
    Observed,
    Paused,
    Reason,
    Record,
    Replied,
    StepsLeft,
    WrappingUp,
)
from react_agent.run.state import OpenCall, State
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import Tool, may_ask_approval

_MAX_UNREADABLE = 3
_FEW_STEPS = 2
_ROOM_IN_PROGRAM = 1_000_000  # tokens; no prompt has to hold what a program's call returns


@dataclass(frozen=True, slots=True, kw_only=True)
class Loop:
    state: State
    protocol: Protocol
    transcript: Transcript
    limits: Limits
    policy: Policy
    # What a parent has left. A child run or a decision has this, and gives no best effort.
    parent_left: Callable[[], Budget] | None = None
    screens_calls: bool = False  # whether some hook wants to see each call first

    def run(self) -> Steps:
        """Go on until the run ends, or has to wait for a person."""
        state = self.state
        self.transcript.catch_up(state)
        while not state.ended:
            yield from self._act() if state.open else self._think(ANYTHING, will_run=True)
            if state.pending:
                return

    def decide(self, choice: Choice) -> Steps:
        """Go on until the model has chosen a call that could run, or the run ends."""
        state = self.state
        while not state.ended:
            if state.open and not state.unreadable:
                return
            yield from self._act() if state.open else self._think(choice, will_run=False)

    def run_calls(self) -> Steps:
        """Make a program's latest calls, unless one has to wait for a person or for more time."""
        while self.state.open and self.left().seconds > 0:
            yield from self._act()
            if self.state.pending:
                return

    def left(self) -> Budget:
        parent = self.parent_left() if self.parent_left else Budget()
        tokens = self.limits.tokens or Budget().tokens
        return Budget(
            steps=min(parent.steps, self.limits.steps - self.state.steps),
            seconds=min(parent.seconds, self.limits.seconds - self.state.seconds),
            tokens=min(parent.tokens, tokens - self.state.usage.total_tokens),
        )

    def up_next(self) -> list[OpenCall]:
        """The calls to make now: one, or several if they only read.

        A sub-agent that waits for approval goes alone, once the others have finished.
        """
        unfinished = list(self.state.open.values())
        if len(unfinished) > 1 and calls.only_read(self.state.moves[-1].reading, self.protocol):
            free = [each for each in unfinished if not each.has_paused_child]
            return free[:MAX_AT_ONCE] or unfinished[:1]
        return unfinished[:1]

    # Thinking: end the run, or ask the model.

    def _think(self, choice: Choice, *, will_run: bool) -> Steps:
        if ending := self._ending():
            yield ending
        elif self.state.wrapping_up:
            yield from self._ask(ONLY_ANSWER, will_run=will_run)
        elif reason := self._reason_to_wrap_up():
            is_worth_asking = not self.parent_left or reason is Reason.REPEATING
            yield WrappingUp(reason) if is_worth_asking else Ended(reason=reason)
        elif will_run and (notice := self._steps_to_tell()):
            yield notice
        else:
            yield from self._ask(choice, will_run=will_run)

    def _ending(self) -> Ended | WrappingUp | None:
        state = self.state
        if state.closing_reply:
            answer = state.closing_reply.answer
            if answer is not None and self._closing_reply_counts():
                return Ended(answer)
            return Ended(reason=state.wrapping_up, best_effort=answer)
        answer = self._answer()
        if answer is not None:
            return Ended(answer)
        if ending := self.policy.ending(state):
            return ending
        if reason := self._spent_limit():
            return Ended(reason=state.wrapping_up or reason)
        return None

    def _ask(self, demanded: Choice, *, will_run: bool) -> Steps:
        state = self.state
        if compacted := self.transcript.make_room(state):
            yield compacted
        if demanded is ANYTHING:
            policy = self.policy
            choice = policy.choice(state)
        else:  # What was demanded stands, whatever the profile.
            policy = Policy()
            choice = demanded
        answer_counts = self._closing_reply_counts() if state.wrapping_up else choice.may_answer
        try:
            outcome = yield self._request(choice, policy, answer_counts=answer_counts)
        except ServiceError as error:
            if shorter := self.transcript.shorten_after_error(error, state):
                yield shorter
            elif state.wrapping_up and not answer_counts:  # A best effort is not worth an error.
                yield Ended(reason=state.wrapping_up)
            else:
                raise self.transcript.explained(error, state) from error.__cause__
            return
        if isinstance(outcome, Replied) and not outcome.reading.is_cut:
            outcome = replace(outcome, reading=self._usable(outcome.reading, demanded, will_run))
            outcome = policy.review(state, outcome)
        yield outcome

    def _request(self, choice: Choice, policy: Policy, *, answer_counts: bool) -> Ask:
        state = self.state
        messages = self.transcript.messages(state, self.protocol.demand(choice))
        unmarked = self.protocol.request(messages, choice, use_stop=state.use_stop)
        request, restorer = with_marks(unmarked)
        is_checked_first = self.protocol.output or policy.checks_answer(state)
        return Ask(
            request=request,
            restorer=restorer,
            tokens=self.transcript.size(state),
            left_out=self.transcript.left_out,
            seconds=self.left().seconds,
            shown=answer_counts and not is_checked_first,
            keeps_cut_answer=self.transcript.is_relayed,
        )

    def _usable(self, reading: Reading, choice: Choice, will_run: bool) -> Reading:
        """The reading with only the calls that may run, and with its answer of the right type."""
        if will_run:
            reading = calls.to_run(reading, self.protocol)
        reading = typed(reading, self.protocol.output)
        return calls.with_ids(_enforce(choice, reading), self.transcript.history, self.state)

    def _answer(self) -> str | None:
        """The latest reply's answer, or the results of its tools that answer directly."""
        if not self.state.steps:  # Moves that came as history have been answered already.
            return None
        move = self.state.moves[-1]
        direct = [result.text for call, result in move.finished if self._is_direct(call, result)]
        if direct:
            return typed(Reading(answer="\n\n".join(direct)), self.protocol.output).answer
        return move.reading.answer

    def _is_direct(self, call: Call, result: Observed) -> bool:
        tool = self.protocol.tools.names.get(call.tool)
        is_whole = result.outcome == "ok" and not (result.omitted or result.withheld)
        return bool(tool and tool.return_direct and is_whole)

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

    def _steps_to_tell(self) -> StepsLeft | None:
        """The model is told once that few steps are left, and once if it is then given more."""
        left = int(self.left().steps)
        are_few = left <= _FEW_STEPS
        is_news = are_few != self.state.knows_few_steps_left
        is_at_work = self.state.moves and self.state.moves[-1].results
        return StepsLeft(left, are_few) if is_news and is_at_work else None

    def _closing_reply_counts(self) -> bool:
        """Whether the answer demanded of a model that repeats itself is a real one.

        It is if some call had succeeded, unless the policy takes it for a guess.
        """
        if not self.policy.trusts_forced_answer or self.state.wrapping_up is not Reason.REPEATING:
            return False
        return any(result.outcome == "ok" for move in self.state.moves for result in move.results)

    # Acting: settle each call, or run it.

    def _act(self) -> Steps:
        """Settle one thing that keeps the next calls from running, or else run them."""
        ready = self.up_next()
        for each in ready:
            if record := (yield from self._before_running(each)):
                yield record
                return
        if len(ready) == 1:
            yield from self._execute(ready[0])
            return
        yield SideBySide([self._execute(each) for each in ready])
        if self.state.pending:  # A sub-agent waited for the others, and may now get its verdict.
            yield from self._act()

    def _before_running(self, each: OpenCall) -> Generator[Screen | Approve, Any, Record | None]:
        """The record that must come before the call runs, or in its place. None if it can run."""
        if each.call.problem:
            return Observed("invalid", position=each.position)
        tool = self.protocol.tools.names.get(each.call.tool)
        if not tool:
            raise UsageError(
                f"This run's next step needs the tool {each.call.tool}. Resume it with that tool."
            )
        if each.started and not tool.idempotent:
            return Observed("interrupted", position=each.position)
        looping = self._repeats(each) > 0
        if each.approval and not each.approval.granted:
            reason = each.approval.reason
            return Observed("refused", reason, looping=looping, position=each.position)
        if self._repeats(each) > 1:
            return Observed("repeated", position=each.position)
        if self.left().seconds <= 0:
            return Ended(reason=Reason.TIME_LIMIT)
        return (yield from self._consent(tool, each))

    def _consent(
        self, tool: Tool, each: OpenCall
    ) -> Generator[Screen | Approve, Any, Record | None]:
        """The record of what the hooks or a person say of the call, if it still needs one."""
        if self.screens_calls and not each.screened:
            screening: Record = yield Screen(tool, each)
            return screening
        held = "" if each.approval or each.started else self.policy.why_held(self.state, each.call)
        if held or (may_ask_approval(tool) and not each.approval):
            call = replace(each.call, held=held)
            approval: Record | None = yield Approve(tool, replace(each, call=call))
            return approval or Paused(call, each.position)
        if role_of(tool) is Role.QUESTION and each.user_reply is None:
            return Paused(each.call, each.position, is_question=True)
        return None

    def _execute(self, each: OpenCall) -> Steps:
        yield CallStarted(each.position)
        tool = self.protocol.tools.names[each.call.tool]
        sharing = len(self.state.moves[-1].reading.calls)
        room = self.transcript.room(self.state.compacted) // sharing
        is_program = self.state.seeded is not None
        result: Observed | None = yield Execute(
            tool, each, _ROOM_IN_PROGRAM if is_program else room
        )
        if result:
            yield replace(result, looping=self._repeats(each) > 0, position=each.position)

    def _repeats(self, each: OpenCall) -> int:
        if self.state.seeded:  # A program that makes a call again means to.
            return 0
        return calls.repeats(self.state.moves, each.position, self.protocol.tools)


def _enforce(choice: Choice, reading: Reading) -> Reading:
    """The reading as far as `choice` allows it, or a problem if it allows none of it."""

    def is_allowed(call: Call) -> bool:
        return bool(call.problem) or choice.allows(call.tool)

    allowed = list(takewhile(is_allowed, reading.calls))
    is_wrong_call = reading.calls and not allowed
    is_wrong_answer = reading.answer is not None and not choice.may_answer
    if is_wrong_call or is_wrong_answer:
        return Reading(problem=Problem("wrong_choice"), said=reading.said)
    return calls.with_first(reading, len(allowed))
