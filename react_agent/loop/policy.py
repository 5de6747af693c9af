"""What the small profile does for a model besides prompting it.

Like the loop, it only reads the run. A small model makes up what it does not know, gives up at the
first error, and says the same again when it is stuck. Such a reply is set aside, and the model is
told what was wrong. Only lookups are ever urged on it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from react_agent.loop.calls import with_first
from react_agent.loop.grounding import fields_of, has_figures, is_id_name, looks_like_moment
from react_agent.loop.trail import CALCULATOR, Trail
from react_agent.protocols.choice import ANYTHING, ONLY_ANSWER, YES_OR_NO, Choice
from react_agent.protocols.parser.arguments import Signature
from react_agent.run.reading import Call, Problem, Reading
from react_agent.run.records import Ended, Reason, Replied, SetAside, WrappingUp
from react_agent.run.state import Move, State
from react_agent.toolkit.output import Output
from react_agent.toolkit.toolbox import Toolbox

_MOST_FALSE_ANSWERS = 2  # in a run, after which it gives up
_MOST_SET_ASIDE = 6  # in a row. They are not steps, so the step limit does not end them.


@dataclass(frozen=True)
class Policy:
    tools: Toolbox
    question: str
    instructions: str
    history: str
    output: Output | None = None

    def choice(self, state: State) -> Choice:
        """What the next reply may do."""
        trail = self._trail(state.moves)
        lookups = tuple(lead.tool for lead in self.leads(state.moves))
        match trail.problem:
            case Problem("may_claim_change"):
                return YES_OR_NO
            case Problem("must_answer" | "must_ask"):
                return ONLY_ANSWER
            case Problem("made_up_value", tool) as objection:
                return Choice((*lookups, tool) if self._may_insist(objection) else lookups)
            case Problem("not_looked_up") if trail.exact_leads():
                pass
            case Problem("not_looked_up" | "made_up_number"):
                lookups += tuple(tool.name for tool in trail.lookups if tool.name == CALCULATOR)
            case Problem("repeated_call"):
                return ANYTHING
        return Choice(lookups, may_answer=False) if lookups else ANYTHING

    def leads(self, moves: Sequence[Move]) -> list[Call]:
        """The lookups to name to the model after the last of these moves."""
        trail = self._trail(moves)
        match trail.problem:
            case Problem("not_looked_up") if not trail.has_results():
                return trail.exact_leads() or trail.leads()
            case Problem("not_looked_up" | "made_up_value" | "made_up_number"):
                return trail.leads()
            case Problem("repeated_call"):
                return trail.exact_leads()
            case None:
                return trail.leads_after_miss()
        return []

    def checks_answer(self, state: State) -> bool:
        """Whether the next answer could be set aside, and so must not be shown as it comes."""
        trail = self._trail(state.moves)
        return trail.has_results() or trail.could_claim_change() or self._may_be_guess(state)

    def review(self, state: State, reply: Replied) -> Replied | SetAside:
        trail, reading = self._trail(state.moves), reply.reading
        answer = reading.answer
        if trail.problem == Problem("may_claim_change"):
            answer = state.set_aside[-1].answer
            if not re.search(r"(?i)\byes\b", reading.said):
                return replace(reply, reading=Reading(answer=answer))
            problem: Problem | None = Problem("nothing_changed")
        elif answer is not None:
            problem = self._fault_of_answer(state, trail, answer)
        else:
            problem = None
            for n, call in enumerate(reading.calls):
                if not call.problem and (
                    problem := self._fault_of_call(trail, call, reading.calls[:n])
                ):
                    break
            if (
                problem and n
            ):  # those before it run, and the model can make the others again after them
                return replace(reply, reading=with_first(reading, n))
        if not problem:
            return reply
        # A small model that sees its own guess defends it, even against a tool's result.
        is_guess = problem.kind in ("not_looked_up", "made_up_number", "made_up_value", "must_ask")
        shown = Reading(problem=problem, said="" if is_guess else reading.said)
        return SetAside(
            reply.usage, reply.seconds, problem.tool or None, answer, shown, reply.model
        )

    def ending(self, state: State) -> Ended | WrappingUp | None:
        objections = self._trail(state.moves).objections
        false_answers = sum(
            each.kind in ("made_up_number", "nothing_changed") for each in objections
        )
        if state.set_aside and false_answers >= _MOST_FALSE_ANSWERS:
            return Ended(reason=Reason.UNSUPPORTED, best_effort=state.set_aside[-1].answer)
        if len(state.set_aside) >= _MOST_SET_ASIDE and not state.wrapping_up:
            return WrappingUp(Reason.REPEATING)
        return None

    def _fault_of_call(self, trail: Trail, call: Call, beside: Sequence[Call]) -> Problem | None:
        tool = self.tools.names[call.tool]
        is_twin = any((each.tool, each.args) == (call.tool, call.args) for each in beside)
        if not tool.repeatable and (is_twin or trail.is_repeat(call)):
            is_stuck = not tool.read_only or trail.has_had("repeated_call")
            return Problem("must_answer" if is_stuck else "repeated_call", call.tool)
        if call.tool != CALCULATOR and (problem := self._fault_of_arguments(trail, call)):
            return problem
        if trail.is_substitute(call) and not trail.has_had("other_change"):
            return Problem("other_change", call.tool)
        return None

    def _fault_of_arguments(self, trail: Trail, call: Call) -> Problem | None:
        tool = self.tools.names[call.tool]
        made_up = dict(field for field in fields_of(call.args) if trail.sources.is_made_up(*field))
        dates = [name for name, value in made_up.items() if looks_like_moment(value)]
        amounts = [
            name
            for name in Signature(tool).required
            if not is_id_name(name) and trail.sources.lacks_amount(call.args.get(name))
            if not has_figures(
                trail.conversation
            )  # or else it may be one of those, in another unit
        ]
        # Sent to look for a date or an amount, a model takes any that it finds. So the user must
        # give it.
        if (dates or amounts) and not tool.read_only:
            return Problem("must_ask", call.tool, [*dates, *amounts][0])
        if not made_up:
            return None
        problem = Problem("made_up_value", call.tool, next(iter(made_up)))
        if not (guesses := trail.objections.count(problem)):
            return problem
        if self._may_insist(problem):
            return Problem("must_answer", call.tool) if dates and trail.has_results() else None
        return problem if guesses == 1 and trail.leads() else replace(problem, kind="must_ask")

    def _fault_of_answer(self, state: State, trail: Trail, answer: str) -> Problem | None:
        numbers = trail.sources.made_up_numbers(
            self.output.facts_in(answer) if self.output else answer
        )
        if trail.lookups and self._may_be_guess(state) and (numbers or trail.exact_leads()):
            return Problem("not_looked_up")
        if trail.has_results() and numbers:
            return Problem("made_up_number")
        if answer.endswith(("?", "？")):
            return None
        if not trail.objections and trail.stops_short(answer):
            return Problem("not_looked_up")
        return Problem("may_claim_change") if trail.could_claim_change() else None

    def _may_insist(self, made_up: Problem) -> bool:
        """A lookup does no harm, and any value but an id may be common knowledge."""
        return self.tools.only_reads(made_up.tool) and not is_id_name(made_up.detail)

    def _may_be_guess(self, state: State) -> bool:
        """Whether nothing has been tried yet, though there are ids or figures to look into."""
        return not state.moves and bool(re.search(r"[\d@]", self.question + self.history))

    def _trail(self, moves: Sequence[Move]) -> Trail:
        conversation = "\n".join([self.instructions, self.history, self.question])
        return Trail(self.tools, self.question, conversation, moves)
