"""Which changes wait for a person. The model is not asked, since no prompt holds it back."""

from collections import Counter
from typing import Any

from react_agent.loop.small import wording
from react_agent.loop.small.data import Field, exactly, fields_of, is_id, is_number
from react_agent.loop.small.knowledge import Knowledge, Made
from react_agent.loop.small.lookups import needs_source
from react_agent.loop.small.misses import has_failed
from react_agent.loop.small.units import is_in_other_unit
from react_agent.run.reading import Call
from react_agent.support import exact_json
from react_agent.support.language import say
from react_agent.support.text import one_line
from react_agent.toolkit.parameters import parameters_of
from react_agent.toolkit.tool import Tool


def why_held(known: Knowledge, call: Call) -> str:
    """The reason to give the user, or nothing if the call may run unasked."""
    tool = known.tools.names[call.tool]
    arguments = _chosen(tool, call)
    ids = {name: _the_one_id(known, call, name) for name in {each.name for each in arguments}}
    others = [each for each in arguments if each.value not in ids[each.name]]
    uses = Counter(each.value for each in others if is_number(each.value))
    doubts = (_doubt_about_value(known, tool, each, uses) for each in others)
    doubt = _doubt_about_wish(known, call, arguments) or next(filter(None, doubts), "")
    if not doubt:
        return ""
    return say(
        '{} If {} only reads, mark it read_only=True. With needs_approval="never" it is not held.',
        doubt,
        tool.name,
    )


def _chosen(tool: Tool, call: Call) -> list[Field]:
    """The values that a call gives, less those that only repeat a default."""
    optional = (each for each in parameters_of(tool).values() if not each.is_required)
    defaults = [(each.name, each.default) for each in optional]
    given = {name: value for name, value in call.args.items() if (name, value) not in defaults}
    fields = []
    for name, value in given.items():  # An empty value may erase something, so it counts too.
        fields += list(fields_of({name: value})) or [Field(name, value, "")]
    return fields


def _doubt_about_wish(known: Knowledge, call: Call, arguments: list[Field]) -> str:
    """A sign that the user did not ask for this change."""
    if wording.has_question(known.question):
        return say("You asked a question, and this call may change something.")
    if wording.forbids(known.question):
        return say("Your message says not to do something, and this call may be it.")
    if not arguments:
        return say("The call has no arguments, so nothing shows that you asked for it.")
    if known.is_repeat(call) and not known.tools.names[call.tool].repeatable:
        return say("This call has been made already.")
    changes = (each for each in known.made if known.is_change(each.call))
    others = [each for each in changes if each.call.tool != call.tool]
    if any(has_failed(each.result) for each in others):
        return say("This call follows another change, which did not go through.")
    if others and not wording.may_ask_for_several(known.question):
        return say("You asked for one thing, and this is a second change.")
    return ""


def _doubt_about_value(known: Knowledge, tool: Tool, argument: Field, uses: Counter[float]) -> str:
    """`uses` counts the call's numbers: one of the user's cannot be both an id and an amount."""
    value = argument.value
    named = f"{one_line(argument.name, 60)}={one_line(exact_json.dumps(value), 60)}"
    if is_number(value):
        given = known.user_words.times_given(value, in_digits=is_id(argument.name))
        is_users = given >= uses[value]
    else:
        is_users = isinstance(value, str) and known.user_words.has(value)
    if not is_users:
        return say("The model chose {}, which is not in your words.", named)
    if is_number(value) and not is_id(argument.name):
        words = known.user_words.text
        if is_in_other_unit(abs(exactly(value)), words, tool, argument.name):
            return say("You may have meant {} in another unit.", named)
    return ""


def _the_one_id(known: Knowledge, call: Call, name: str) -> list[Any]:
    """Each value for this parameter that a lookup of the user's own words gave with no other."""
    taken = (parameters_of(tool).get(name) for tool in known.lookups)
    if not (is_id(name) or any(each and needs_source(each) for each in taken)):
        return []
    ids: list[Any] = []
    for made in known.ever_made if wording.refers_back(known.question) else known.made:
        # A job's own record gives the worker that it has now, not the one that the user wants.
        is_own_record = any(each in call.args.values() for each in made.call.args.values())
        values = set(made.values_for(name))
        if len(values) == 1 and not is_own_record and _is_by_user_words(known, made):
            ids += values
    return ids


def _is_by_user_words(known: Knowledge, made: Made) -> bool:
    if not (known.tools.only_reads(made.call.tool) and made.is_whole):
        return False
    arguments = _chosen(known.tools.names[made.call.tool], made.call)
    return bool(arguments) and all(known.user_words.has(each.value) for each in arguments)
