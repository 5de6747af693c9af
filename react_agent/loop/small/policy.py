"""Applies the rules to a run. All that it goes by is in the run, so it can start at any record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from react_agent.loop.calls import with_first
from react_agent.loop.policy import Policy
from react_agent.loop.small import answer_rules, call_rules, lookups
from react_agent.loop.small.data import data_of, lengths_in
from react_agent.loop.small.days import days_named
from react_agent.loop.small.dead_ends import DeadEnds
from react_agent.loop.small.holding import why_held
from react_agent.loop.small.knowledge import Knowledge, Made
from react_agent.loop.small.redraw import Draft, Redraw, look
from react_agent.loop.small.tally import tally_of
from react_agent.loop.small.units import conversions
from react_agent.loop.small.wording import asks_back
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ANYTHING, Choice
from react_agent.run.history import History
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Ended, Observed, Reason, Replied, SetAside
from react_agent.run.state import Move, State
from react_agent.support.content import Content, as_text, joined
from react_agent.support.language import speaking
from react_agent.toolkit.tool import Tool

_LONGEST_GLOSSED = 1000  # characters at a question's end, after any document in it
_MOST_TAKEN_BACK = 5  # in a run. They are not steps, so the step limit does not count them.


@dataclass(frozen=True, kw_only=True)
class SmallPolicy(Policy):
    trusts_forced_answer = False

    protocol: Protocol
    question: str
    instructions: str
    history: History
    today: str  # empty if the model is not told
    holds: frozenset[str]  # the tools whose calls may be held
    searches: bool  # whether steps may be taken back
    hides_misses: bool  # whether a lookup that missed may be only named in the prompt
    first_tools: Sequence[Tool]  # those that the prompt begins with
    outer_moves: Sequence[Move] = ()  # for a program, those of the run that started it
    _read: dict[tuple[int, int], Made] = field(default_factory=dict)

    def choice(self, state: State) -> Choice:
        known = self._known(state.moves)
        redraw = self._under_way(known, state)
        if redraw and len(state.set_aside) <= len(redraw.draws):
            return redraw.draws[len(state.set_aside) - 1]
        offers = lookups.after_miss(known) if self.searches and self._has_grammar else []
        return next(iter(look(offers, "retry")), Choice(cue="missing") if known.made else ANYTHING)

    def checks_answer(self, state: State) -> bool:
        if not self.searches:
            return False
        return bool(state.set_aside) or answer_rules.is_in_doubt(self._known(state.moves))

    def review(self, state: State, reply: Replied) -> Replied | SetAside:
        known = self._known(state.moves)
        reading = self._up_to_fault(known, state, reply.reading)
        reply = replace(reply, reading=reading)
        first = state.set_aside[0].draft if state.set_aside else reading
        redraw = self._verdict(known, state, first)
        if not redraw or (state.set_aside and self._does_better(known, state, reading)):
            return reply
        if redraw.can_stand and len(state.set_aside) >= len(redraw.draws):
            return replace(reply, reading=first)
        return SetAside(reply.usage, reply.seconds, reading, redraw.fault, reply.model)

    def ending(self, state: State) -> Ended | None:
        redraw = self._under_way(self._known(state.moves), state) if state.set_aside else None
        if redraw and not redraw.can_stand and len(state.set_aside) > len(redraw.draws):
            return Ended(reason=Reason.UNSUPPORTED, best_effort=state.set_aside[0].draft.answer)
        return None

    def why_held(self, state: State, call: Call) -> str:
        if self.protocol.tools.names[call.tool].name not in self.holds:
            return ""
        with speaking(self.protocol.prompts.language):
            return why_held(self._known(state.moves), call)

    def glossed(self, question: Content, today: str) -> Content:
        gloss = self._gloss(as_text(question, ""), today)
        return joined(question, gloss) if gloss else question

    def moves_to_show(self, state: State) -> int:
        may_redraw = self.hides_misses and not (state.set_aside or state.wrapping_up)
        if may_redraw and self.choice(state).cue == "retry":
            return self._dead_ends(state.moves).start_of_misses(len(state.moves))
        return len(state.moves)

    def hides(self, moves: Sequence[Move], index: int) -> bool:
        return self.hides_misses and self._dead_ends(moves).includes(index)

    def hidden_before(self, moves: Sequence[Move], index: int) -> Sequence[Call]:
        hidden = self._dead_ends(moves).before(index) if self.hides_misses else ()
        return [moves[n].reading.calls[0] for n in hidden]

    def leads(self, moves: Sequence[Move], index: int) -> Sequence[Call]:
        if self._has_grammar or not self.searches:
            return ()
        return [offer.as_call() for offer in lookups.after_miss(self._known(moves[: index + 1]))]

    def tally(self, result: Observed, question: str, *, is_cut: bool) -> dict[str, Any] | None:
        is_whole = result.outcome == "ok" and not result.omitted
        return tally_of(result.text, question, is_cut=is_cut) if is_whole else None

    def for_program(self, parent: State) -> Policy:
        return replace(self, outer_moves=parent.moves)

    @property
    def _has_grammar(self) -> bool:
        return bool(self.protocol.grammar_for(ANYTHING))

    def _dead_ends(self, moves: Sequence[Move]) -> DeadEnds:
        return DeadEnds(moves, self.protocol.tools, self.protocol.cue("retry"))

    def _under_way(self, known: Knowledge, state: State) -> Redraw | None:
        """The verdict on the first draft of this step, if that was set aside."""
        return self._verdict(known, state, state.set_aside[0].draft) if state.set_aside else None

    def _up_to_fault(self, known: Knowledge, state: State, reading: Reading) -> Reading:
        """Of several calls, those before the first that is at fault, or else that one alone."""
        for index, call in enumerate(reading.calls if len(reading.calls) > 1 else ()):
            if self._verdict(known, state, replace(reading, calls=(call,))):
                return with_first(reading, max(index, 1))
        return reading

    def _verdict(self, known: Knowledge, state: State, reading: Reading) -> Redraw | None:
        """That of the first rule which finds fault with a reply."""
        names = self.protocol.tools.names
        can_run = all(not call.problem and call.tool in names for call in reading.calls)
        if reading.problem or len(reading.calls) > 1 or not (can_run and self.searches):
            return None
        draft = self._draft(reading)
        rules = call_rules.RULES if reading.calls else answer_rules.RULES
        redraw = next(filter(None, (rule(known, draft) for rule in rules)), None)
        if redraw and state.taken_back - len(state.set_aside) >= _MOST_TAKEN_BACK:
            return redraw._replace(draws=[each for each in redraw.draws if each.offers == ()])
        return redraw

    def _does_better(self, known: Knowledge, state: State, reading: Reading) -> bool:
        """Whether a redraw may stand. With no grammar, it may be anything."""
        choice = self.choice(state)
        verdict = self._verdict(known, state, reading)
        if reading.answer is None:
            is_urged = (
                known.is_change(call) and not choice.allows(call.tool) for call in reading.calls
            )
            return not (reading.problem or verdict or any(is_urged))
        # A call that is dropped for want of a value gives way only to a question about it.
        if (
            state.set_aside[0].draft.calls
            and choice.cue != "done"
            and not asks_back(reading.answer)
        ):
            return False
        return not verdict or (verdict.can_stand and choice.may_answer)

    def _draft(self, reading: Reading) -> Draft:
        lacks_something = None
        if reading.thought.startswith(self.protocol.cue("missing")):
            lacks_nothing = reading.thought.startswith(self.protocol.cue("done").rstrip(".。"))
            lacks_something = not lacks_nothing
        output = self.protocol.output
        facts = output.facts_in(reading.answer) if output and reading.answer else reading.answer
        return Draft(reading, lacks_something, facts or "")

    def _gloss(self, question: str, today: str) -> str:
        text = question[-_LONGEST_GLOSSED:]
        days = days_named(text, date.fromisoformat(today)) if today else {}
        meanings = days | conversions(text, self.first_tools)
        return self.protocol.render("gloss", meanings=meanings) if meanings else ""

    def _known(self, moves: Sequence[Move]) -> Knowledge:
        gloss = self._gloss(self.question, self.today)

        def worked_out() -> str:
            results = [result for move in moves for result in move.results]
            lengths = {length for each in results for length in lengths_in(data_of(each.text))}
            tallies = (
                self.tally(each, f"{self.question} {gloss}", is_cut=True) for each in results
            )
            dated = self.today and self.protocol.dated(self.today)
            return f"{dated} {lengths} {list(filter(None, tallies))}"

        return Knowledge(
            tools=self.protocol.tools,
            question=self.question,
            history=self.history,
            moves=[*self.outer_moves, *moves],
            instructions=self.instructions,
            today=date.fromisoformat(self.today) if self.today else None,
            gloss=gloss,
            worked_out=worked_out,
            read=self._read,
        )
