"""When a call is taken back, and what is drawn in its place. Only lookups are offered."""

import re

from react_agent.loop.small import lookups
from react_agent.loop.small.data import fields_of, is_id, is_number
from react_agent.loop.small.knowledge import Knowledge
from react_agent.loop.small.redraw import Draft, Redraw, answer, look
from react_agent.loop.small.wording import has_spare_figure
from react_agent.protocols.choice import Choice
from react_agent.run.reading import Call
from react_agent.toolkit.parameters import Parameter, parameters_of
from react_agent.toolkit.roles import is_calculator, role_of

_OPERATION = re.compile(r"\d\s*[^\d\s.,]|[^\d\s.,]\s*\d")  # a number, and something done to it
_NO_ARITHMETIC = re.compile(r"""\d{4}-\d\d-\d\d|["'_]|[\u4e00-\u9fff]{2}""")


def repeated_call(known: Knowledge, draft: Draft) -> Redraw | None:
    """A call that has been made would give the same again."""
    [call] = draft.reading.calls
    if not known.is_repeat(call) or known.tools.names[call.tool].repeatable:
        return None
    is_stuck_early = draft.lacks_something and len(known.made) == 1 and not known.is_change(call)
    others = lookups.following(known) or lookups.searches_not_made(known)
    return Redraw("repeated_call", [*look(others if is_stuck_early else []), answer("done")])


def needless_call(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model has what it needs, and goes on: it says so itself, or has no sum to work out."""
    [call] = draft.reading.calls
    tool = known.tools.names[call.tool]
    draws = [answer("done")]
    if is_calculator(tool):
        expression = _expression(call)
        is_needless = bool(_NO_ARITHMETIC.search(expression) or not _OPERATION.search(expression))
        if draft.lacks_something and not any(map(str.isdecimal, expression)):  # It has no figure.
            draws = [*look(lookups.not_followed(known)), *draws]
    else:
        is_needless = tool in known.lookups and draft.lacks_something is False
    return Redraw("needless_call", draws) if is_needless and known.has_results else None


def made_up_value(known: Knowledge, draft: Draft) -> Redraw | None:
    """A value must come from the conversation or from a result."""
    [call] = draft.reading.calls
    for parameter in filter(lookups.needs_source, _given(known, call)):
        values = (field.value for field in fields_of(call.args[parameter.name]))
        if all(known.has_source(parameter.name, value) for value in values):
            continue
        if draws := _draws_for_value(known, call, parameter.name):
            return Redraw("made_up_value", draws)
    return None


def made_up_operand(known: Knowledge, draft: Draft) -> Redraw | None:
    """Of the two numbers in a sum over results, one comes from nowhere."""
    [call] = draft.reading.calls
    if not (is_calculator(known.tools.names[call.tool]) and known.has_results):
        return None
    if not known.all_told.made_up_operands(_expression(call)):
        return None
    return Redraw("made_up_value", [answer("done")])


def name_for_id(known: Knowledge, draft: Draft) -> Redraw | None:
    """A change is given the user's word for a thing, where that thing's id belongs."""
    [call] = draft.reading.calls
    for name, value in call.args.items() if known.is_change(call) else ():
        is_word = isinstance(value, str) and not any(map(str.isdecimal, value))
        if not (is_id(name) and is_word) or value in known.found_as(name):
            continue
        if draws := look(lookups.suppliers(known, call, name)):
            return Redraw("made_up_value", draws)
    return None


def unsaid_detail(known: Knowledge, draft: Draft) -> Redraw | None:
    """A change needs a date or an amount, and the user gave nothing to work one out from."""
    [call] = draft.reading.calls
    if known.is_question or not (known.lookups and known.is_change(call)):
        return None
    if has_spare_figure(known.restated, [field.value for field in fields_of(call.args)]):
        return None
    for parameter in _given(known, call):
        value = call.args[parameter.name]
        is_detail = parameter.is_date or (is_number(value) and not is_id(parameter.name))
        if is_detail and parameter.is_required and not known.has_source(parameter.name, value):
            return Redraw("made_up_value", [answer("ask", parameter.name)])
    return None


def unasked_change(known: Knowledge, draft: Draft) -> Redraw | None:
    """The user asked a question, and the model would change something.

    A tool that may only lack its `read_only` is left to be held, so that the user learns of it.
    """
    [call] = draft.reading.calls
    if not (known.is_question and known.is_change(call) and known.lookups):
        return None
    has_used_unmarked = any(known.is_change(each.call) for each in known.made)
    if has_used_unmarked or lookups.seems_to_read(call.tool):
        return None
    draws = [answer("done")] if known.has_results else look(lookups.relevant(known))
    return Redraw("unasked_change", draws) if draws else None


RULES = (
    repeated_call,
    needless_call,
    made_up_value,
    made_up_operand,
    name_for_id,
    unsaid_detail,
    unasked_change,
)


def _expression(call: Call) -> str:
    return " ".join(map(str, call.args.values()))


def _given(known: Knowledge, call: Call) -> list[Parameter]:
    """The parameters that a call gives another value than their default. A program has none."""
    tool = known.tools.names[call.tool]
    parameters = () if role_of(tool) else parameters_of(tool).values()
    return [each for each in parameters if call.args.get(each.name, each.default) != each.default]


def _draws_for_value(known: Knowledge, call: Call, name: str) -> list[Choice]:
    """There are none for words that may be common knowledge, or a remark of the model's own."""
    tool = known.tools.names[call.tool]
    if tool.read_only and lookups.is_search_by(tool, name):
        return [] if known.has_used(tool) else look(lookups.own_words(known, tool))
    value = call.args[name]
    if tool.read_only:
        # A number that is not all that the lookup goes by is a quantity, which no lookup gives.
        is_quantity = is_number(value) and not lookups.goes_only_by(tool, name)
        is_key = any(map(str.isdecimal, str(value))) and not is_quantity
    else:
        is_code = isinstance(value, str) and value.isascii() and " " not in value
        is_key = lookups.is_key(known, name) or (is_code and lookups.is_spoken_of(known, name))
    if not (known.lookups and (is_key or is_id(name))):
        return []
    last = answer("done") if known.has_results and known.is_question else answer("ask", name)
    return [*look(lookups.suppliers(known, call, name)), last]
