"""Steps that are written as one JSON object: the `json` protocol's plans, and other frameworks' calls."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from react_agent.protocols.parser.arguments import ARGUMENT_KEYS, NAME_KEYS, Signature, as_answer
from react_agent.protocols.parser.decision import CutOff, Meaning, Parsed, Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.markup import ANOTHER_CALL
from react_agent.protocols.parser.names import MAX_NAME, Names, means_finish, means_no_tool
from react_agent.protocols.parser.scanner import scan
from react_agent.run.reading import Problem

_NOTE_KEYS = ("thought", "thoughts", "reasoning", "observation", "思考", "想法")
_FINAL_KEYS = ("finalanswer", "最终答案", "最终回答")
_ANSWER_KEYS = ("answer", *_FINAL_KEYS, "response", "result", "output", "text", "content", "message", "答案")
_ENVELOPE_KEYS = (*NAME_KEYS, "toolcalls", "toolcall", "functioncall", "actions")

OBJECT = re.compile(r"""[{｛]\s*+(?:["'“‘]|[^\W\d]\w*+\s*+[:：]|\w*+\s*+\Z)""")
_STEP_KEY = re.compile(
    r"""(?i)[{,]\s*+["'“]?(?:action|action_input|tool|tool_name|arguments|args|thoughts?)["'”]?\s*+[:：]"""
)
_SECOND_PLAN = re.compile(r"""["'“]action["'”]\s*+[:：]\W*+\w""")


def outcome_of(names: Names, name: str, value: Any, positional: Sequence[Any] = ()) -> Meaning:
    """What it comes to when an action of this name is given this input."""
    if tool := names.find(name):
        return Signature(tool).bind(value, positional)
    if means_finish(name):
        return finish_with(value, positional)
    return Problem("no_decision") if means_no_tool(name) else Problem("unknown_tool", name[:MAX_NAME].strip())


def finish_with(value: Any, positional: Sequence[Any] = ()) -> str | Problem:
    """The answer that a finishing action is given."""
    values = [*positional, value] if value or not positional else positional
    return (_answer_in(values[0]) if len(values) == 1 else "") or Problem("no_decision")


def _answer_in(value: Any) -> str:
    if not isinstance(value, dict):
        return as_answer(value)
    key = _key_among(value, (*_ANSWER_KEYS, *ARGUMENT_KEYS))
    return as_answer(value[key]) if key else ""


def _key_among(members: dict[str, Any], wanted: Iterable[str]) -> str | None:
    keys = {fold(key): key for key in members}
    return next((keys[key] for key in wanted if key in keys), None)


def step_of(blob: Any, names: Names, *, expected: bool) -> Meaning | None:
    """What a JSON value decides. Unless a step is `expected`, one that may be mere data gives None."""
    if isinstance(blob, list) and blob:
        return step_of(blob[0], names, expected=expected)
    if not isinstance(blob, dict):
        return None
    if step := _named_step(blob, names, expected=expected):
        return step
    is_noted = bool(_key_among(blob, _NOTE_KEYS))
    if answer := _key_among(blob, (*_FINAL_KEYS, "answer") if is_noted else _FINAL_KEYS):
        return as_answer(blob[answer]) or Problem("no_decision")
    if len(blob) == 1:  # {"search": {"query": "x"}}
        [(name, value)] = blob.items()
        if isinstance(value, dict) and names.alone(name):
            return outcome_of(names, name, value)
    is_half_a_step = _key_among(blob, ("thought", "thoughts", "思考", "actioninput"))
    return Problem("no_decision") if is_half_a_step else None


def _named_step(blob: dict[str, Any], names: Names, *, expected: bool) -> Meaning | None:
    """The step of an object that has a member for the action, as in {"tool": "search", "args": ...}."""
    arguments = _key_among(blob, ARGUMENT_KEYS)
    naming_a_tool = (key for key, value in blob.items() if isinstance(value, str) and names.alone(value))
    key = _key_among(blob, _ENVELOPE_KEYS) or (next(naming_a_tool, None) if arguments else None)
    name = blob[key] if key else None
    if isinstance(name, dict | list):
        is_plan = key == "action" and isinstance(name, dict) and "name" in name
        return step_of(_with_arguments(name, blob), names, expected=expected or is_plan)
    if not isinstance(name, str) or (means_no_tool(name) and not names.alone(name)):
        return None
    rest = {k: v for k, v in blob.items() if k != key and fold(k) not in (*_NOTE_KEYS, "id", "type")}
    if "description" in rest:  # a tool's definition
        is_call = False
    elif names.alone(name):
        is_call = bool(arguments or key != "name" or not rest)
    else:  # a list marks a command line in a settings file
        is_call = bool(arguments and not isinstance(blob[arguments], list))
    if expected or is_call or (means_finish(name) and _answer_in(rest)):
        return outcome_of(names, name, blob[arguments] if arguments else rest)
    return None


def _with_arguments(inner: Any, outer: dict[str, Any]) -> Any:
    """A call's object, with the arguments that a misplaced brace left beside it."""
    key = _key_among(outer, ARGUMENT_KEYS)
    return {key: outer[key]} | inner if key and isinstance(inner, dict) else inner


def read_blob(text: str, at: int, names: Names, *, expected: bool) -> Parsed | int:
    """The decision of the JSON value at `at`. If it makes none, the place to read on from."""
    try:
        blob, end = scan(text, at)
    except CutOff as error:
        return error.decision(at)
    except Unreadable as error:
        end = max(error.at, at + 1)
        return Parsed(Problem("no_decision"), at, end) if _STEP_KEY.search(text, at, end + 40) else end
    if (outcome := step_of(blob, names, expected=expected)) is None:
        return end
    decision = Parsed(outcome, at, end)
    key = isinstance(blob, dict) and _key_among(blob, ("thoughts", "thought", "reasoning", "思考"))
    notes = blob[key] if key else None
    if isinstance(notes, dict):
        decision.thought = as_answer(notes.get("reasoning")) or as_answer(notes.get("plan"))
        decision.progress = as_answer(notes.get("speak"))
    else:
        decision.thought = as_answer(notes)
    return decision


def decide_plan(text: str, names: Names) -> Parsed:
    """Read a reply of the `json` protocol: its first object that is a plan."""
    at = 0
    while brace := OBJECT.search(text, at):
        found = read_blob(text, brace.start(), names, expected=False)
        if isinstance(found, Parsed):
            found.ran_on = any(sign.search(text, found.end) for sign in (_SECOND_PLAN, ANOTHER_CALL))
            return found
        at = found
    return Parsed(Problem("no_decision"), 0, len(text), prose=True)
