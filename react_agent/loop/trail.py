"""What a run has tried, and which lookups are still open to it.

It goes by how values flow from results to parameters, never by a tool's name or description.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args

from react_agent.loop.grounding import (
    Sources,
    fields_of,
    ids_in,
    is_id_name,
    looks_like_id,
    without_ids,
)
from react_agent.protocols.parser.arguments import Signature
from react_agent.run.reading import Call, Objection
from react_agent.run.records import Observed
from react_agent.run.state import Move
from react_agent.support.figures import numbers_in
from react_agent.toolkit.roles import role_of
from react_agent.toolkit.schema import choices_of, flatten, types_of
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

CALCULATOR = "calculator"  # it only reads, but it finds nothing
_MOMENTS = ("date", "time", "date-time")
_LONGEST_RESULT = 50_000  # characters; the model is never shown more
_MOST_LEADS = 6  # a longer list would be no help
# After so many lookups that found nothing, the thing is taken not to exist.
_MOST_MISSES, _MOST_MISSES_WITH_RESULTS = 4, 2


class Trail:
    def __init__(
        self, tools: Toolbox, question: str, conversation: str, moves: Sequence[Move]
    ) -> None:
        self._tools, self._question, self.conversation = tools, question, conversation
        self._made = [
            (call, result) for move in moves for call, result in move.finished if not call.problem
        ]
        self.lookups = [tool for tool in tools if tool.read_only and not role_of(tool)]
        problems = [move.reading.problem for move in moves]
        self.objections = [each for each in problems if each and each.kind in get_args(Objection)]
        self.problem = problems[-1] if problems else None  # with the latest reply

    @cached_property
    def sources(self) -> Sources:
        results = (result.text[:_LONGEST_RESULT] for _, result in self._made)
        return Sources("\n".join([self.conversation, *results]))

    def has_results(self) -> bool:
        return any(
            result.outcome == "ok" and not _is_empty(call, result) for call, result in self._made
        )

    def leads_after_miss(self) -> list[Call]:
        """What to try if the latest call found nothing.

        A lookup with no known argument is a last resort.
        """
        misses = [self._is_miss(*each) for each in self._made]
        most = _MOST_MISSES_WITH_RESULTS if self.has_results() else _MOST_MISSES
        if not misses or not misses[-1] or sum(misses) > most:
            return []
        if self._changes(self._made[-1][0].tool):
            return self.leads()
        return self.exact_leads() or (self.leads() if misses == [True] else [])

    def stops_short(self, answer: str) -> bool:
        """Whether an answer tells nothing from the results but ids, with more to look up."""
        if not self._fields or any(self._changes(call.tool) for call, _ in self._made):
            return False
        answer = without_ids(answer)
        facts = {
            value.casefold()
            for _, value in self._fields
            if isinstance(value, str) and len(value) > 1
        }
        told = (
            fact in answer.casefold() and fact not in self._question.casefold() for fact in facts
        )
        has_new_number = set(numbers_in(answer)) - set(numbers_in(self._question))
        return not has_new_number and not any(told) and bool(self.exact_leads())

    def has_had(self, kind: Objection) -> bool:
        return any(each.kind == kind for each in self.objections)

    def could_claim_change(self) -> bool:
        """Whether there are tools that change things, and none of them has."""
        has_changed = any(
            result.outcome == "ok" and self._changes(call.tool) for call, result in self._made
        )
        return not has_changed and any(not tool.read_only for tool in self._tools)

    def is_repeat(self, call: Call) -> bool:
        """Whether the same call has been made, and nothing has been changed since."""
        for earlier, result in reversed(self._made):
            if (earlier.tool, earlier.args) == (call.tool, call.args):
                return True
            if result.outcome == "ok" and self._changes(earlier.tool):
                return False
        return False

    def is_substitute(self, call: Call) -> bool:
        """Whether a change follows a failed one, and is not just that one with its id mended."""
        failed = [
            each for each in self._made if each[1].outcome != "ok" and self._changes(each[0].tool)
        ]
        stopped = {each.tool for each in self.objections if each.kind == "made_up_value"}
        return self._changes(call.tool) and (
            any(
                earlier.tool != call.tool or not self._is_miss(earlier, result)
                for earlier, result in failed
            )
            or any(map(self._changes, stopped - {call.tool}))
        )

    def leads(self) -> list[Call]:
        """Lookups not yet made.

        Those whose argument is known come first, and the others have none.
        """
        leads = [
            lead for tool in self.lookups if tool.name != CALCULATOR and (lead := self._lead(tool))
        ]
        latest = self._made[-1][0].args if self._made else {}
        leads.sort(
            key=lambda lead: (
                not lead.args,
                not lead.args.keys() & latest.keys(),
                not any(map(is_id_name, lead.args)),
            )
        )
        return leads[:_MOST_LEADS]

    def exact_leads(self) -> list[Call]:
        return [lead for lead in self.leads() if lead.args]

    def _lead(self, tool: Tool) -> Call | None:
        signature = Signature(tool)
        names = signature.required
        schema = flatten(signature.properties.get(signature.sole or ""), signature.root)
        is_text = "string" in types_of(schema) and not choices_of(schema)
        if len(names) == 1 and (
            is_id_name(names[0]) or (is_text and schema.get("format") not in _MOMENTS)
        ):
            for value in self._ids_for(names[0]):
                if not self.is_repeat(call := Call(tool.name, {names[0]: value})):
                    return call
        guessed = {each.detail for each in self.objections if each.kind == "made_up_value"}
        lacks_id = any(
            (is_id_name(name) or name in guessed) and not self._ids_for(name) for name in names
        )
        outcomes = [result.outcome for call, result in self._made if call.tool == tool.name]
        # With several arguments and no id, as in SQL, a first error is more likely a slip than a
        # dead end.
        was_used = outcomes and not (
            outcomes == ["error"] and names[1:] and not any(map(is_id_name, names))
        )
        return None if lacks_id or was_used else Call(tool.name, {})

    def _ids_for(self, name: str) -> list[Any]:
        """The ids that results gave under this name, or else the user's of no known kind."""
        found = [value for key, value in self._fields if key == name]
        found = [value for value in found if is_id_name(name) or looks_like_id(value)]
        known = [value for _, value in self._fields]
        known += [
            value
            for call, _ in self._made
            if self._changes(call.tool)
            for value in call.args.values()
        ]
        return found or [value for value in ids_in(self._question) if value not in known]

    @cached_property
    def _fields(self) -> list[tuple[str, Any]]:
        found = (result for call, result in reversed(self._made) if not _is_empty(call, result))
        return [field for result in found for field in fields_of(_data(result))]

    def _changes(self, name: str) -> bool:
        return not self._tools.only_reads(name)

    def _is_miss(self, call: Call, result: Observed) -> bool:
        """Whether a lookup found nothing, or a change failed for want of the right id."""
        if self._changes(call.tool):
            return result.outcome == "error" and any(
                self._is_misplaced(*each) for each in call.args.items()
            )
        return call.tool != CALCULATOR and (result.outcome == "error" or _is_empty(call, result))

    def _is_misplaced(self, name: str, value: Any) -> bool:
        """Whether an argument is the id of another kind of thing, or a name where an id belongs."""
        if not isinstance(value, str) or (name, value) in self._fields:
            return False
        if looks_like_id(value):
            return any(value == other for _, other in self._fields)
        is_key = is_id_name(name) or any(
            Signature(tool).required == [name] for tool in self.lookups
        )
        return is_key and not (value.isdecimal() and len(value) > 3)


def _data(result: Observed) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(result.text[:_LONGEST_RESULT])
    return result.text


def _is_empty(call: Call, result: Observed) -> bool:
    """Whether a result is nothing at all, or an empty list beside a count, a page and the query."""
    data = _data(result)
    values = list(data.values()) if isinstance(data, dict) else []
    is_empty_page = [] in values and all(
        each in ([], None, 0, 1, *call.args.values()) for each in values
    )
    return result.outcome == "ok" and (data in (None, "", [], {}) or is_empty_page)
