"""What a run knows: who said what, and what its calls gave."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from react_agent.loop.small import misses
from react_agent.loop.small.data import (
    Field,
    data_of,
    fields_of,
    is_id,
    is_one_page,
    longest_list,
    words_of,
)
from react_agent.loop.small.sources import Sources
from react_agent.loop.small.wording import asks_for_facts
from react_agent.run.history import History
from react_agent.run.reading import Call
from react_agent.run.records import Observed
from react_agent.run.state import Move
from react_agent.toolkit.parameters import parameters_of
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

_LONGEST_RESULT = 50_000  # characters; a small model is never shown more at once
_QUALIFIER = re.compile(r"(?:_(?:by|for|of|in|on)_|By[A-Z]).*")
_VAGUE = words_of("id info details list search lookup find query get")  # in a tool's name
_LATEST_WORDS = 300  # characters, of each message


@dataclass(frozen=True)
class Made:
    """A call that has ended."""

    call: Call
    result: Observed
    _values: dict[str, list[Any]] = field(default_factory=dict, compare=False)

    @cached_property
    def is_miss(self) -> bool:
        return misses.is_miss(self.call, self.result)

    @property
    def has_found(self) -> bool:
        return self.result.outcome == "ok" and not self.is_miss

    @cached_property
    def fields(self) -> list[Field]:
        return list(fields_of(data_of(self.result.text))) if self.has_found else []

    def values_for(self, parameter: str) -> list[Any]:
        """The values in the result that are what a parameter names."""
        if parameter not in self._values:
            kinds = {(each.name, each.within) for each in self.fields}
            named = {kind for kind in kinds if self._names(parameter, *kind)}
            fields = (each for each in self.fields if (each.name, each.within) in named)
            self._values[parameter] = [each.value for each in fields]
        return self._values[parameter]

    @property
    def is_whole(self) -> bool:
        """Whether the result has all that the lookup found."""
        data = data_of(self.result.text)
        count = len(longest_list(data))
        return not self.result.omitted and not (count and is_one_page(data, count))

    def _names(self, parameter: str, name: str, within: str) -> bool:
        """`customer_id` names a field of that name, and the `id` that `find_customer` gives."""
        wanted = words_of(parameter)
        own = words_of(name)
        if own and own != ["id"]:
            return wanted[-len(own) :] == own or own[-len(wanted) :] == wanted
        # `list_customer_orders` and `get_order_by_customer` both give orders.
        about = [
            word for word in words_of(_QUALIFIER.sub("", self.call.tool)) if word not in _VAGUE
        ]
        owners = {*about[-1:], *words_of(within)}
        return wanted[-1:] == ["id"] and (len(wanted) == 1 or wanted[-2] in owners)


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    tools: Toolbox
    question: str
    history: History
    moves: Sequence[Move]
    instructions: str = ""
    today: date | None = None
    gloss: str = ""  # the dates and the amounts that code has worked out from the question
    worked_out: Callable[[], str] = str  # gives the calendar and the tallies that it has been shown
    # The results that have been read, by identity. Sharing it saves reading one at each step.
    read: dict[tuple[int, int], Made] = field(default_factory=dict)

    @cached_property
    def made(self) -> list[Made]:
        """This run's calls, oldest first. A search for tools finds no facts, so it is none."""
        made = self._made_in(self.moves)
        return [each for each in made if not self.finder or each.call.tool != self.finder.name]

    @cached_property
    def finder(self) -> Tool | None:
        """The tool that finds others, if there are too many to list."""
        return next((tool for tool in self.tools if role_of(tool) is Role.FINDER), None)

    @cached_property
    def ever_made(self) -> list[Made]:
        """The same, after those of earlier turns."""
        return [*self._made_in(self.history.moves), *self.made]

    @cached_property
    def lookups(self) -> list[Tool]:
        """The tools that may be urged on the model."""
        return [tool for tool in self.tools if tool.read_only and not role_of(tool)]

    @cached_property
    def changers(self) -> list[Tool]:
        return [tool for tool in self.tools if not tool.read_only and not role_of(tool)]

    @property
    def restated(self) -> str:
        return f"{self.question} {self.gloss}"

    @cached_property
    def is_question(self) -> bool:
        """Whether the user only wants to know something."""
        verbs = [tool.name.partition("_")[0] for tool in self.changers]
        return asks_for_facts(self.question, verbs)

    @cached_property
    def last_turn(self) -> str:
        """The question before this one, and its answer."""
        texts = []
        for exchange in self.history.exchanges[-1:]:
            texts += [exchange.question, *(move.reading.answer or "" for move in exchange.moves)]
        return "\n".join(text[-_LATEST_WORDS:] for text in texts)

    @property
    def latest_words(self) -> str:
        return f"{self.question[-_LATEST_WORDS:]}\n{self.last_turn}"

    @cached_property
    def user_words(self) -> Sources:
        """The instructions, the questions, and the user's replies to `ask_user`."""
        questions = [exchange.question for exchange in self.history.exchanges]
        replies = [
            each.result.text
            for each in self.ever_made
            if role_of(self.tools.names.get(each.call.tool)) is Role.QUESTION
        ]
        parts = [self.instructions, *self.history.instructions, *questions, *replies, self.question]
        return Sources("\n".join(parts), self.today)

    @cached_property
    def sources(self) -> Sources:
        """The conversation, and the results."""
        results = [each.result.text[:_LONGEST_RESULT] for each in self.made]
        parts = [self.instructions, self.history.text(), self.restated, *results]
        return Sources("\n".join(parts), self.today)

    @cached_property
    def all_told(self) -> Sources:
        """The same, with all that code has worked out."""
        return Sources(f"{self.worked_out()}\n{self.sources.text}")

    @property
    def has_results(self) -> bool:
        return any(each.has_found for each in self.made)

    def found_as(self, parameter: str) -> list[Any]:
        """The values that results have given under a parameter's name, the latest result first."""
        return [value for each in reversed(self.ever_made) for value in each.values_for(parameter)]

    def has_source(self, parameter: str, value: Any) -> bool:
        """A customer's id is no source for an order's."""
        if self.user_words.has(value) or value in self.found_as(parameter):
            return True
        if not self.sources.has(value):
            return False
        names = {name for tool in self.tools for name in parameters_of(tool)} - {"id"}
        other_ids = filter(is_id, names) if is_id(parameter) else ()
        return not any(value in self.found_as(name) for name in other_ids)

    def has_used(self, tool: Tool) -> bool:
        return any(each.call.tool == tool.name for each in self.made)

    def is_change(self, call: Call) -> bool:
        return not self.tools.only_reads(call.tool) and not role_of(self.tools.names.get(call.tool))

    def has_changed(self, made: Made) -> bool:
        """Whether a call changed something. A program may have, if it names a tool that can."""
        if role_of(self.tools.names.get(made.call.tool)) is not Role.PROGRAM:
            return self.is_change(made.call) and not misses.has_failed(made.result)
        changers = [tool for tool in self.tools.everything if self.is_change(Call(tool.name, {}))]
        if made.result.outcome == "ok":
            return any(tool.name in str(made.call.args) for tool in changers)
        # Its error lists the changes that had run, each with a count.
        return any(f"{tool.name} (" in made.result.text for tool in changers)

    def is_repeat(self, call: Call) -> bool:
        """Whether the same call has been made, and nothing has been changed since."""
        for each in reversed(self.made):
            if (each.call.tool, each.call.args) == (call.tool, call.args):
                return True
            if self.has_changed(each):
                return False
        return False

    def _made_in(self, moves: Sequence[Move]) -> list[Made]:
        pairs = (pair for move in moves for pair in move.finished if not pair[0].problem)
        return [
            self.read.setdefault((id(call), id(result)), Made(call, result))
            for call, result in pairs
        ]
