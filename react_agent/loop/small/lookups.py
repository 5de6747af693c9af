"""Which lookups a redraw may offer.

A model that is offered them all takes the first that fits its grammar, and wanders. So each
function here gives only those that bear on what is missing, with the values that they may take.
"""

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

from react_agent.loop.small import names
from react_agent.loop.small.data import fields_of, is_id, singular, words_of
from react_agent.loop.small.knowledge import Knowledge, Made
from react_agent.loop.small.misses import says_nothing_found
from react_agent.protocols.choice import Offer
from react_agent.run.reading import Call
from react_agent.support.search.terms import query_terms, text_terms
from react_agent.toolkit.parameters import Parameter, parameters_of
from react_agent.toolkit.roles import is_calculator, role_of
from react_agent.toolkit.tool import Tool, is_built_in

Values = Callable[[Parameter], list[Any]]

_MOST_MISSES = 3  # after which the thing is taken not to exist
_MOST_VALUES = 300  # for one parameter
_LONGEST_VALUE = 100  # characters
_FINDING = frozenset(words_of("search find lookup"))
_READING = _FINDING | frozenset(words_of("get list query read fetch show"))


def seems_to_read(name: str) -> bool:
    """Whether a tool's name suggests that it only lacks its `read_only`. It is never urged."""
    return not _READING.isdisjoint(words_of(name)[:1])


def needs_source(parameter: Parameter) -> bool:
    """A search, a date and one of a list are the model's to choose. Any other value is copied."""
    is_plain = parameter.types <= {"string", "integer", "null"}
    return is_plain and not (parameter.is_free_text or parameter.is_date or parameter.is_closed)


def is_search_by(tool: Tool, name: str) -> bool:
    """Whether the parameter takes words, and not a key that must be looked up first."""
    parameter = parameters_of(tool).get(name)
    if not parameter or "string" not in parameter.types or parameter.is_date or parameter.is_closed:
        return False
    takes_name = words_of(name)[-1:] == words_of("name")
    return parameter.is_free_text or takes_name or not _FINDING.isdisjoint(words_of(tool.name))


def goes_only_by(tool: Tool, name: str) -> bool:
    """Whether the tool requires no other parameter."""
    return _required(tool).keys() <= {name}


def is_key(known: Knowledge, name: str) -> bool:
    """Whether some lookup must be given a parameter of this name, and not as words to search by."""
    return any(name in _required(tool) and not is_search_by(tool, name) for tool in known.lookups)


def is_spoken_of(known: Knowledge, name: str) -> bool:
    """Whether some lookup takes a parameter of this name, or says that it gives one."""
    texts = (f"{' '.join(parameters_of(tool))} {tool.description}" for tool in known.lookups)
    return any(set(words_of(name)) <= set(words_of(text)) for text in texts)


def following(known: Knowledge) -> list[Offer]:
    """The lookups that take a value which a result has given under that name."""
    return _with_values(_offers(known, known.lookups, lambda each: known.found_as(each.name)))


def not_followed(known: Knowledge) -> list[Offer]:
    """Those of the following lookups that have not been used at all."""
    return [each for each in following(known) if not known.has_used(known.tools.names[each.tool])]


def from_question(known: Knowledge, tools: Collection[Tool]) -> list[Offer]:
    """These lookups, with the values that results have given for them, or else the user's."""
    return _offers(known, tools, lambda each: known.found_as(each.name) or _said(known, each))


def relevant(known: Knowledge) -> list[Offer]:
    """The searches, and the lookups that share a word with the question or take an id in it."""
    offers = from_question(known, known.lookups)
    sharing = sharing_words(known.lookups, known.latest_words)
    chosen = {tool.name for tool in known.lookups if tool in sharing or _is_search(tool)}
    return [each for each in offers if each.tool in chosen or any(map(is_id, dict(each.values)))]


def searches_not_made(known: Knowledge) -> list[Offer]:
    searches = [tool for tool in known.lookups if _is_search(tool) and not known.has_used(tool)]
    return from_question(known, searches)


def own_words(known: Knowledge, search: Tool) -> list[Offer]:
    """In place of a search for words with no source: that search, or a lookup by the user's id."""
    takers = [tool for tool in known.lookups if any(map(is_id, _required(tool)))]
    return _offers(known, [search, *takers], lambda each: _said(known, each), holds_search=True)


def suppliers(known: Knowledge, call: Call, name: str) -> list[Offer]:
    """The lookups that may give a value for one of a call's parameters."""
    able = [tool for tool in known.lookups if name not in _required(tool)]
    takers = [tool for tool in known.lookups if tool not in able]
    # A `customer_id` comes from a tool that speaks of customers. So does what `get_customer` takes.
    things = set(words_of(name)) - {"id"}
    things |= {word for tool in takers if len(things) < 2 for word in words_of(tool.name)[1:2]}
    speaking = [tool for tool in able if things & set(words_of(f"{tool.name} {tool.description}"))]
    next_steps = following(known)
    nearest = {call.tool, *(tool.name for tool in speaking)}
    return (
        [offer for offer in next_steps if offer.tool in nearest]
        or from_question(known, [tool for tool in speaking if not known.has_used(tool)])
        or [*next_steps, *from_question(known, _lists(known) if known.has_results else [])]
        or searches_not_made(known)
        or from_question(known, _lists(known))
    )


def after_miss(known: Knowledge) -> list[Offer]:
    """The lookups to draw from if the latest call found nothing."""
    results = known.moves[-1].results if known.made else []
    if not results or results[-1] is not known.made[-1].result:
        return []
    latest = known.made[-1]
    tool = known.tools.names.get(latest.call.tool)
    if not tool or not latest.is_miss or role_of(tool) or is_calculator(tool):
        return []
    was_refused = not tool.read_only and not says_nothing_found(latest.result.text)
    if was_refused or sum(each.is_miss for each in known.made) > _MOST_MISSES:
        return []
    for name, value in latest.call.args.items():
        parameter = parameters_of(tool).get(name)
        if tool.read_only and is_search_by(tool, name):
            keyed = _taking(known, value) or _by_key(known, value)
            return keyed or _other_searches(known, tool, latest)
        # Nothing under a date, or under a value that a result gave, is a finding: there is none.
        if parameter and needs_source(parameter) and value not in known.found_as(name):
            others = _by_key(known, value, but=name) if isinstance(value, str) else []
            return others or suppliers(known, latest.call, name)
    return []


def _taking(known: Knowledge, value: Any) -> list[Offer]:
    """For a key that a result gave: the lookups that take it under the name that it had there."""

    def same(parameter: Parameter) -> list[Any]:
        return [each for each in known.found_as(parameter.name) if str(each) == str(value)]

    by_id = [tool for tool in known.lookups if any(map(is_id, _required(tool)))]
    return _with_values(_offers(known, by_id, same))


def _by_key(known: Knowledge, value: Any, *, but: str = "") -> list[Offer]:
    """For a key that the user gave: the lookups that take another kind of key."""
    text = str(value) if known.user_words.has(str(value)) else ""
    keys = names.as_keys(text) or names.keys_in(text if text.isascii() else "")  # booking 1045
    others = [tool for tool in known.lookups if not _is_search(tool) and but not in _required(tool)]
    takers = [tool for tool in others if len(_required(tool)) == 1]
    by_id = [tool for tool in takers if any(map(is_id, _required(tool)))]
    offers = _offers(known, by_id, lambda _: keys) or _offers(known, takers, lambda _: keys)
    return _with_values(offers)


def _other_searches(known: Knowledge, search: Tool, missed: Made) -> list[Offer]:
    """A part of the same words, or the same words elsewhere, or else a list that may have it."""
    texts = _texts_in(missed.call)
    if any(map(names.is_pronoun, texts)):  # It stands for a name in the turn before.
        named = names.names_in(known.last_turn or known.question)
        return _offers(known, [search], lambda _: named, holds_search=True)
    if not all(map(known.sources.has, texts)):
        return own_words(known, search)
    # The part that was tried first may have been the wrong one, or tried in the wrong search.
    earlier = (each.call for each in known.made if each.is_miss)
    tried = list(filter(known.sources.has, (text for call in earlier for text in _texts_in(call))))
    parts = [part for text in tried for part in names.parts_of(text)]
    searches = list(filter(_is_search, known.lookups))
    in_part = _offers(known, [search], lambda _: parts, holds_search=True)
    elsewhere = _offers(known, searches, lambda _: texts, holds_search=True)
    lists = sharing_words(_lists(known), f"{known.question} {missed.result.text}")
    if in_part and any(map(names.is_roundabout, tried)):
        return in_part
    return elsewhere or in_part or from_question(known, lists)


def _texts_in(call: Call) -> list[str]:
    return [field.value for field in fields_of(call.args) if isinstance(field.value, str)]


def sharing_words(tools: Collection[Tool], text: str) -> list[Tool]:
    wanted = {singular(term) for term in query_terms(text) if len(term) > 1}
    described = {tool: text_terms(f"{tool.name} {tool.description}") for tool in tools}
    return [tool for tool in tools if not wanted.isdisjoint(map(singular, described[tool]))]


def _lists(known: Knowledge) -> list[Tool]:
    """The user's lookups that take nothing."""
    return [tool for tool in known.lookups if not parameters_of(tool) and not is_built_in(tool)]


def _is_search(tool: Tool) -> bool:
    parameters = _required(tool) or parameters_of(tool)
    return any(is_search_by(tool, name) for name in parameters)


def _required(tool: Tool) -> dict[str, Parameter]:
    return {name: each for name, each in parameters_of(tool).items() if each.is_required}


def _said(known: Knowledge, parameter: Parameter) -> list[Any]:
    said = names.keys_in(known.latest_words)
    return said if is_id(parameter.name) else [*said, *names.names_in(known.latest_words)]


def _with_values(offers: list[Offer]) -> list[Offer]:
    return [offer for offer in offers if offer.values]


def _offers(
    known: Knowledge, tools: Collection[Tool], values: Values, *, holds_search: bool = False
) -> list[Offer]:
    """Those of the tools that can be called with these values, in a way that has not been tried.

    A search is held to them too only with `holds_search`, once the model's own words have failed.
    """
    chosen = [tool for tool in known.lookups if tool in tools and not is_calculator(tool)]
    return list(filter(None, (_offer(known, tool, values, holds_search) for tool in chosen)))


def _offer(known: Knowledge, tool: Tool, values: Values, holds_search: bool) -> Offer | None:
    parameters = list(_required(tool).values())
    if holds_search and not parameters:
        optional = parameters_of(tool).values()
        parameters = [each for each in optional if is_search_by(tool, each.name)][:1]
    if not parameters:
        return None if known.is_repeat(Call(tool.name, {})) else Offer(tool.name)
    held = {}
    for parameter in parameters:
        if needs_source(parameter) or (holds_search and parameter.is_free_text):
            held[parameter.name] = _untried(known, tool, parameter, values(parameter))
    return Offer(tool.name, tuple(held.items())) if all(held.values()) else None


def _untried(
    known: Knowledge, tool: Tool, parameter: Parameter, values: list[Any]
) -> tuple[Any, ...]:
    misses = (each.call for each in known.made if each.is_miss and each.call.tool == tool.name)
    missed = [call.args.get(parameter.name) for call in misses]

    def is_open(value: Any) -> bool:
        if isinstance(value, str):
            fits = "string" in parameter.types and 0 < len(value) <= _LONGEST_VALUE
        else:
            fits = type(value) is int and "integer" in parameter.types
        is_tried = value in missed or known.is_repeat(Call(tool.name, {parameter.name: value}))
        return fits and not is_tried

    return tuple(islice(filter(is_open, dict.fromkeys(values)), _MOST_VALUES))
