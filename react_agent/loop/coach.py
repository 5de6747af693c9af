"""What the small profile does for a model besides prompting it. Like the loop, it only reads the run.

A small model fills in a call well, but chooses badly: it picks a tool by its look, says the same again when
stuck, and makes up what it does not know. So the coach narrows its choices, and sets such replies aside.
"""

import re
from collections.abc import Iterable, Sequence

from react_agent.loop.evidence import Evidence
from react_agent.loop.relevance import Index, only_reads, words
from react_agent.protocols.base import ANYTHING, ONLY_ANSWER, Choice
from react_agent.run.reading import Call
from react_agent.run.records import Ended, Reason, Replied, SetAside
from react_agent.run.state import State, Turn
from react_agent.toolkit.schema import Schema, properties_of
from react_agent.toolkit.toolbox import Toolbox

_MOST_ERRORS = 4
_MOST_GUESSES = 3
_MOST_REPEATS = 3  # in one step
# Scores, for words that no other tool has: one in a tool's description; two there, or one in its name.
_SOME_FIT, _CLEAR_FIT = 1, 2

_ARITHMETIC = words("calculator arithmetic math expression")
_SUM = re.compile(r"\d ?(?:[+*×÷^]|\*\*| [-/x] |times|plus|minus|divided by|[加减乘除]以?) ?\(?\d")


class Coach:
    def __init__(
        self, tools: Toolbox, schemas: Sequence[Schema], question: str, background: str, *, runs_tools: bool
    ) -> None:
        self._tools = tools
        self._index = index = Index(schemas)
        self._question, self._background = question, background
        self._topics = words(question) | (_ARITHMETIC if _SUM.search(question[:4000]) else set())
        self._goals = index.best(self._topics)
        self._clear_fit = bool(index.best(self._topics, least=_CLEAR_FIT))
        simple = [schema["name"] for schema in schemas if len(properties_of(schema["parameters"])) == 1]
        self._calculator = index.best(_ARITHMETIC, simple, least=_CLEAR_FIT)[:1]
        # Only these are ever forced on the model, unless the question itself points to another.
        self._lookups = [
            each.name for each in tools if only_reads(each) and each.name not in self._calculator
        ]
        self._harmless = [*self._lookups, *self._calculator]
        # Left to choose, the model nearly always answers from memory. A needless lookup costs little in a
        # run, which sees it fail. As a lone decision it would be wrong, so there it takes a closer fit.
        self._may_try_any = runs_tools or bool(self._goals)
        if runs_tools:
            self._looks_first = bool(index.best(self._topics, self._harmless, least=_SOME_FIT))
        else:
            lookups = (name for name in self._goals if name in self._harmless)
            self._looks_first = any(index.asks_for(self._topics, name) for name in lookups)

    def hints(self, turns: Sequence[Turn]) -> list[str]:
        """The tools that the run seems to need next."""
        return self._hints(self._evidence(turns))

    def narrow(self, state: State) -> Choice:
        """What the next reply should be held to."""
        found = self._evidence(state.turns)
        repeated = [each.tool for each in state.set_aside if each.tool]
        guesses = [each.answer for each in state.set_aside if each.answer]
        if not found.calls:
            names = self._goals or (self._harmless if guesses else [])
            return Choice(tuple(names), may_answer=not (guesses or self._looks_first)) if names else ANYTHING
        if len(repeated) >= _MOST_REPEATS or len(found.errors) >= _MOST_ERRORS:
            return ONLY_ANSWER
        if found.error is not None:
            return self._after_error(found, repeated)
        if found.latest_outcome != "ok":  # after a refusal or a timeout there is no result to steer by
            return ANYTHING
        return self._after_result(found, repeated, guesses)

    def _after_error(self, found: Evidence, repeated: list[str]) -> Choice:
        """Heed the error if it offers a way on. If not, an argument probably has to be looked up first."""
        failed = found.calls[-1]
        if failed.tool not in self._harmless and not repeated:
            return ANYTHING
        if named := [name for name in self._hints(found) if name != failed.tool and name not in repeated]:
            return Choice(tuple(named), may_answer=not set(named) <= set(self._harmless))
        if failed.tool in self._harmless and not repeated and found.errors[-2:] != [failed.tool] * 2:
            values = found.sums() if failed.tool in self._calculator else found.corrections()
            if values or (values is None and failed.tool in self._goals):
                return Choice((failed.tool,), may_answer=False, values=tuple(values or ()))
        called = {call.tool for call in found.calls}
        untried = [name for name in self._lookups if name not in called and name not in repeated]
        suppliers = self._index.best(words(" ".join(failed.args)) | self._topics, untried) or untried
        return Choice(tuple(suppliers), may_answer=not suppliers, values=tuple(found.subjects()))

    def _after_result(self, found: Evidence, repeated: list[str], guesses: list[str]) -> Choice:
        latest, hints = found.calls[-1].tool, self._hints(found)

        def one_of(names: Iterable[str], values: list[str], *, at_once: bool = False) -> Choice | None:
            """A tool whose call was only a repeat gets one more try, with new values to pick from."""
            left = tuple(name for name in names if repeated.count(name) < (2 if values else 1))
            held = at_once or not set(left).isdisjoint(repeated)
            return Choice(left, may_answer=False, values=tuple(values) if held else ()) if left else None

        lookups = [name for name in hints if name in self._lookups]
        if wanted := one_of(lookups, found.phrases(), at_once=not set(lookups).isdisjoint(found.errors)):
            return wanted
        if latest in self._lookups and latest not in repeated and (names := found.unused_names):
            return Choice((latest,), may_answer=False, values=tuple(names))
        is_open = found.has_unused_numbers or any(map(found.needs_arithmetic, guesses))
        has_sum = found.has_a_number and is_open and latest not in self._calculator
        if has_sum and (wanted := one_of(self._calculator, found.sums(), at_once=found.compares)):
            return wanted
        if guesses and (wanted := one_of(self._lookups, [])):
            return wanted
        served = latest in self._goals and {call.tool for call in found.calls}.issuperset(self._goals)
        done = (repeated or served) and not hints
        return ONLY_ANSWER if done or self._is_worked_out(found) else ANYTHING

    def will_check(self, state: State) -> bool:
        """Whether an answer is likely to be checked, and so should not be shown as it comes."""
        found = self._evidence(state.turns)
        return bool(found.calls) or self._clear_fit or found.is_particular

    def review(self, state: State, reply: Replied) -> Replied | SetAside:
        found, answer = self._evidence(state.turns), reply.reading.answer
        if answer is not None and self._is_guess(found, answer):
            return SetAside(reply.usage, reply.seconds, answer=answer)
        for call in reply.reading.calls:
            if self._is_repeat(found, call) and len(state.set_aside) < 2 * _MOST_REPEATS:
                return SetAside(reply.usage, reply.seconds, tool=call.tool)
        return reply

    def ending(self, state: State) -> Ended | None:
        """How the run ends, if the model has just guessed and it is no use asking again."""
        if not (guess := state.set_aside and state.set_aside[-1].answer):
            return None
        found = self._evidence(state.turns)
        if self._is_worked_out(found):  # asked once more, it would do the sum again in its head
            return Ended(found.results[-1][1])
        if state.guesses >= _MOST_GUESSES or self.narrow(state).may_answer:
            return Ended(reason=Reason.UNSUPPORTED, best_effort=guess)
        return None

    def _is_worked_out(self, found: Evidence) -> bool:
        """Whether the calculator has just given a result, and the question seems to ask for nothing more."""
        by_calculator = found.results and found.error is None and found.calls[-1].tool in self._calculator
        return bool(by_calculator) and not found.has_unused_numbers and not self._hints(found)

    def _hints(self, found: Evidence) -> list[str]:
        index = self._index
        if not found.calls:
            return self._goals
        if found.error is not None:
            named = set(re.findall(r"[\w.]*\w", found.error, re.ASCII))
            return [name for name in index.words if name in named] or [found.calls[-1].tool]
        # A call that failed for want of an argument can be made once a result seems to hold it.
        waiting, latest = self._waiting(found), words(found.results[-1][1][:400] if found.results else "")
        supplied = [call for call in reversed(waiting) if words(" ".join(call.args)) & latest]
        for call in supplied or [call for call in waiting if call.tool in self._goals]:
            return [call.tool]
        covered = {word for name, _ in found.results for word in index.words.get(name, ())}
        return index.best(self._topics - covered, least=(_SOME_FIT + _CLEAR_FIT) / 2)

    def _waiting(self, found: Evidence) -> list[Call]:
        """Failed calls that nothing has made good, be it the same tool or another with the same arguments."""
        worked = {name for name, _ in found.results}
        good = [call.args for call in found.calls if call.tool in worked and call.tool not in found.errors]
        return [
            call for call in found.calls if call.tool in set(found.errors) - worked and call.args not in good
        ]

    def _is_guess(self, found: Evidence, answer: str) -> bool:
        if any("_" in name and name in answer for name in self._index.words):  # it only says what to call
            return not found.results or found.error is not None
        if not self._clear_fit and (found.error or not found.results):
            # Common knowledge needs no source, but a figure about something particular is worth a try first.
            worth_a_try = self._may_try_any and not found.calls and found.is_particular
            return worth_a_try and found.needs_arithmetic(answer)
        invents = found.invents_a_name(answer) and bool(self._goals)
        unmet = any(call.tool in self._goals[:1] for call in self._waiting(found))
        return found.error is not None or unmet or invents or found.needs_arithmetic(answer)

    def _is_repeat(self, found: Evidence, call: Call) -> bool:
        made = any((call.tool, call.args) == (each.tool, each.args) for each in found.calls)
        return made and not self._tools.names[call.tool].repeatable

    def _evidence(self, turns: Sequence[Turn]) -> Evidence:
        return Evidence(self._question, self._background, turns)
