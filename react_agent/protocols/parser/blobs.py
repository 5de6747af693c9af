"""Reads a blob: a step that is written as one JSON value.

The `json` protocol's plans are blobs, and so are the calls of most other frameworks.
"""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from react_agent.protocols.parser.arguments import ARGUMENT_KEYS, NAME_KEYS, Signature, as_answer
from react_agent.protocols.parser.base import MAX_CALLS, CutOff, Input, Meaning, Parsed, Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.names import MAX_NAME, Names, means_finish, means_no_tool
from react_agent.protocols.parser.scanner import scan
from react_agent.run.reading import Call, Problem

_THOUGHT_KEYS = ("thoughts", "thought", "思考")
_NOTE_KEYS = (*_THOUGHT_KEYS, "reasoning", "observation", "想法")
_FINAL_KEYS = ("finalanswer", "最终答案", "最终回答")
_ANSWER_KEYS = (
    "answer",
    *_FINAL_KEYS,
    "response",
    "result",
    "output",
    "text",
    "content",
    "message",
    "答案",
)
_CALL_KEYS = (
    "toolcalls",
    "toolcall",
    "tooluses",
    "functioncall",
    "functioncalls",
    "actions",
    "calls",
)

# The start of an object, as opposed to braces in prose or maths.
OBJECT = re.compile(
    r"""(?x:
        [{｛] \s*+
        (?: ["'“‘]                    # {"query
          | [^\W\d]\w*+ \s*+ [:：]    # {query:
          | \w*+ \s*+ \Z              # {que, cut off
        )
    )"""
)
# A key that shows broken JSON to be meant as a step: {"action":
_STEP_KEY = re.compile(
    r"""
    [{,] \s*+ ["'“]?
    (?: action | action_input | tool | tool_name | arguments | args | thoughts? )
    ["'”]? \s*+ [:：]
    """,
    re.VERBOSE | re.IGNORECASE,
)


def read_blob(text: str, at: int, names: Names, *, expected: bool) -> Parsed | int:
    """The decision of the JSON value at `at`. If it makes none, the place to read on from.

    `expected` says that a label or markup announced a step. If not, the value may be mere data.
    """
    try:
        blob, end = scan(text, at)
    except CutOff as error:
        return error.decision(at)
    except Unreadable as error:
        end = max(error.at, at + 1)
        was_step = _STEP_KEY.search(text, at, end + 40)
        return Parsed(Problem("no_decision"), at, end) if was_step else end
    steps = _steps_of(blob, names, expected=expected)
    if not steps:
        return end
    first, *later = steps
    notes = _notes_of(blob)
    decision = Parsed(first, at, end)
    decision.thought = as_answer(notes.get("reasoning")) or as_answer(notes.get("plan"))
    decision.progress = as_answer(notes.get("speak"))
    took_all = decision.add(*later)
    decision.has_dropped_calls = not took_all and isinstance(steps[-1], Call)
    return decision


def finish_with(given: Input) -> str | Problem:
    """The answer that a finishing action is given. It must be given just one value."""
    values = list(given.positional)
    if given.value or not values:
        values.append(given.value)
    answer = values[0] if len(values) == 1 else None
    if isinstance(answer, dict):
        answer = answer.get(_key_among(answer, (*_ANSWER_KEYS, *ARGUMENT_KEYS)))
    return as_answer(answer) or Problem("no_decision")


def _key_among(members: dict[str, Any], wanted: Iterable[str]) -> str | None:
    """The object's own spelling of the first wanted key that it has."""
    keys = {fold(key): key for key in members}
    return next((keys[key] for key in wanted if key in keys), None)


def _notes_of(blob: Any) -> dict[str, Any]:
    """The blob's thoughts, in the form of a plan's."""
    key = _key_among(blob, (*_THOUGHT_KEYS, "reasoning")) if isinstance(blob, dict) else None
    notes = blob[key] if key else None
    return notes if isinstance(notes, dict) else {"reasoning": notes}


def _outcome_of(names: Names, name: str, value: Any) -> Meaning:
    """What it comes to when an action of this name is given this input."""
    if tool := names.find(name):
        return Signature(tool, names.restorer).bind(Input(value))
    if means_finish(name):
        return finish_with(Input(value))
    if means_no_tool(name):
        return Problem("no_decision")
    return Problem("unknown_tool", name[:MAX_NAME].strip())


def _steps_of(blob: Any, names: Names, *, expected: bool) -> list[Meaning]:
    """What a JSON value decides. A list ends at its first item that decides nothing."""
    if isinstance(blob, list):
        each = (_steps_of(item, names, expected=expected) for item in blob[: MAX_CALLS + 1])
        return [step for steps in takewhile(bool, each) for step in steps]
    if not isinstance(blob, dict):
        return []
    if steps := _named_steps(blob, names, expected=expected):
        return steps
    # With no thought beside it, {"answer": 42} is data.
    answer_keys = (*_FINAL_KEYS, "answer") if _key_among(blob, _NOTE_KEYS) else _FINAL_KEYS
    if key := _key_among(blob, answer_keys):
        return [as_answer(blob[key]) or Problem("no_decision")]
    if len(blob) == 1:  # {"search": {"query": "x"}}
        [(name, value)] = blob.items()
        if isinstance(value, dict) and names.alone(name):
            return [_outcome_of(names, name, value)]
    is_half_a_step = _key_among(blob, (*_THOUGHT_KEYS, "actioninput"))
    return [Problem("no_decision")] if is_half_a_step else []


def _named_steps(blob: dict[str, Any], names: Names, *, expected: bool) -> list[Meaning]:
    """The steps of an object with a member for the action: {"tool": "search", "args": ...}."""
    arguments_key = _key_among(blob, ARGUMENT_KEYS)
    action_key = _key_among(blob, NAME_KEYS + _CALL_KEYS)
    if arguments_key and not action_key:
        action_key = _key_naming_a_tool(blob, names)
    action = blob[action_key] if action_key else None

    if isinstance(action, list):  # {"tool_calls": [...]}
        return _steps_of(action, names, expected=expected)
    if isinstance(action, dict):  # {"action": {"name": "search", "args": ...}}
        is_plan = action_key == "action" and "name" in action
        if arguments_key:  # a misplaced brace has left them beside their call
            action = {arguments_key: blob[arguments_key]} | action
        return _steps_of(action, names, expected=expected or is_plan)
    if not isinstance(action, str) or (means_no_tool(action) and not names.alone(action)):
        return []

    # With no key of their own, the arguments stand beside the name.
    others = {
        key: value
        for key, value in blob.items()
        if key != action_key and fold(key) not in (*_NOTE_KEYS, "id", "type")
    }
    arguments = blob[arguments_key] if arguments_key else others
    if "description" in others:  # a tool's definition
        is_call = False
    elif names.alone(action):  # {"name": "weather", "version": 2} is data
        is_call = bool(arguments_key or action_key != "name" or not others)
    else:  # {"command": "npx", "args": [...]} is a command line in a settings file
        is_call = bool(arguments_key) and not isinstance(arguments, list)
    is_answer = means_finish(action) and isinstance(finish_with(Input(others)), str)
    return [_outcome_of(names, action, arguments)] if expected or is_call or is_answer else []


def _key_naming_a_tool(blob: dict[str, Any], names: Names) -> str | None:
    for key, value in blob.items():
        if isinstance(value, str) and names.alone(value):
            return key
    return None
