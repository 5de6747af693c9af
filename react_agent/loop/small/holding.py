"""Which changes wait for a person. The model is not asked, since no prompt holds it back."""

from react_agent.loop.small.data import Field, exactly, fields_of, is_id, is_number
from react_agent.loop.small.knowledge import Knowledge, Made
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
    doubts = (_doubt_about_value(known, tool, argument, arguments) for argument in arguments)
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
    return list(fields_of(given))


def _doubt_about_wish(known: Knowledge, call: Call, arguments: list[Field]) -> str:
    """A sign that the user did not ask for this change."""
    if known.is_question:
        return say("You asked a question, and this call may change something.")
    if not arguments:
        return say("The call has no arguments, so nothing shows that you asked for it.")
    if known.is_repeat(call) and not known.tools.names[call.tool].repeatable:
        return say("This call has been made already.")
    others = (each for each in known.made if each.call.tool != call.tool)
    if any(known.is_change(each.call) and each.result.outcome != "ok" for each in others):
        return say("This call follows another change, which did not go through.")
    return ""


def _doubt_about_value(known: Knowledge, tool: Tool, argument: Field, beside: list[Field]) -> str:
    value = argument.value
    if _is_the_one_id(known, argument):
        return ""
    named = f"{one_line(argument.name, 60)}={one_line(exact_json.dumps(value), 60)}"
    if is_number(value):  # One number of the user's cannot be both an id and an amount.
        uses = sum(each.value == value and not _is_the_one_id(known, each) for each in beside)
        is_users = known.user_words.times_given(value) >= uses
    else:
        is_users = not isinstance(value, bool) and known.user_words.has(value)
    if not is_users:
        return say("The model chose {}, which is not in your words.", named)
    if is_number(value) and not is_id(argument.name):
        words = known.user_words.text
        if is_in_other_unit(abs(exactly(value)), words, tool, argument.name):
            return say("You may have meant {} in another unit.", named)
    return ""


def _is_the_one_id(known: Knowledge, argument: Field) -> bool:
    """Whether a lookup of the user's own words gave this id, and no other of its kind."""
    is_key = any(argument.name in parameters_of(tool) for tool in known.lookups)
    if not (is_key or is_id(argument.name)):
        return False
    return any(
        set(made.values_for(argument.name)) == {argument.value} and _is_by_user_words(known, made)
        for made in known.ever_made
    )


def _is_by_user_words(known: Knowledge, made: Made) -> bool:
    if not known.tools.only_reads(made.call.tool) or made.result.omitted:
        return False
    arguments = _chosen(known.tools.names[made.call.tool], made.call)
    return bool(arguments) and all(known.user_words.has(each.value) for each in arguments)
