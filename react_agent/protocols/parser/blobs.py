"""Steps that are written as one JSON object: the `json` protocol's plans, and other frameworks' calls."""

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

OBJECT = re.compile(r"""[{｛]\s*+(?:["'“‘]|[^\W\d]\w*+\s*+[:：]|\w*+\s*+\Z)""")
_STEP_KEY = re.compile(
    r"""(?i)[{,]\s*+["'“]?(?:action|action_input|tool|tool_name|arguments|args|thoughts?)["'”]?\s*+[:：]"""
)


def _outcome_of(names: Names, name: str, value: Any) -> Meaning:
    """What it comes to when an action of this name is given this input."""
    if tool := names.find(name):
        return Signature(tool, names.restorer).bind(Input(value))
    if means_finish(name):
        return finish_with(Input(value))
    return (
        Problem("no_decision")
        if means_no_tool(name)
        else Problem("unknown_tool", name[:MAX_NAME].strip())
    )


def finish_with(given: Input) -> str | Problem:
    """The answer that a finishing action is given."""
    values = (
        [*given.positional, given.value]
        if given.value or not given.positional
        else given.positional
    )
    answer = values[0] if len(values) == 1 else None
    if isinstance(answer, dict):
        answer = answer.get(_key_among(answer, (*_ANSWER_KEYS, *ARGUMENT_KEYS)))
    return as_answer(answer) or Problem("no_decision")


def _key_among(members: dict[str, Any], wanted: Iterable[str]) -> str | None:
    keys = {fold(key): key for key in members}
    return next((keys[key] for key in wanted if key in keys), None)


def _steps_of(blob: Any, names: Names, *, expected: bool) -> list[Meaning]:
    """What a JSON value decides. Unless a step is `expected`, one that may be mere data decides nothing."""
    if isinstance(blob, list):
        each = (_steps_of(item, names, expected=expected) for item in blob[: MAX_CALLS + 1])
        return [step for steps in takewhile(bool, each) for step in steps]
    if not isinstance(blob, dict):
        return []
    if steps := _named_steps(blob, names, expected=expected):
        return steps
    is_noted = bool(_key_among(blob, _NOTE_KEYS))
    if answer := _key_among(blob, (*_FINAL_KEYS, "answer") if is_noted else _FINAL_KEYS):
        return [as_answer(blob[answer]) or Problem("no_decision")]
    if len(blob) == 1:  # {"search": {"query": "x"}}
        [(name, value)] = blob.items()
        if isinstance(value, dict) and names.alone(name):
            return [_outcome_of(names, name, value)]
    return [Problem("no_decision")] if _key_among(blob, (*_THOUGHT_KEYS, "actioninput")) else []


def _named_steps(blob: dict[str, Any], names: Names, *, expected: bool) -> list[Meaning]:
    """The steps of an object that has a member for the action, as in {"tool": "search", "args": ...}."""
    arguments = _key_among(blob, ARGUMENT_KEYS)
    naming_a_tool = (
        key for key, value in blob.items() if isinstance(value, str) and names.alone(value)
    )
    key = _key_among(blob, NAME_KEYS + _CALL_KEYS) or (
        next(naming_a_tool, None) if arguments else None
    )
    name = blob[key] if key else None
    if isinstance(name, dict | list):
        is_plan = key == "action" and isinstance(name, dict) and "name" in name
        if arguments and isinstance(
            name, dict
        ):  # a misplaced brace has left them beside their call
            name = {arguments: blob[arguments]} | name
        return _steps_of(name, names, expected=expected or is_plan)
    if not isinstance(name, str) or (means_no_tool(name) and not names.alone(name)):
        return []
    rest = {
        k: v for k, v in blob.items() if k != key and fold(k) not in (*_NOTE_KEYS, "id", "type")
    }
    if "description" in rest:  # a tool's definition
        is_call = False
    elif names.alone(name):
        is_call = bool(arguments or key != "name" or not rest)
    else:  # a list marks a command line in a settings file
        is_call = bool(arguments and not isinstance(blob[arguments], list))
    is_step = (
        expected or is_call or (means_finish(name) and isinstance(finish_with(Input(rest)), str))
    )
    return [_outcome_of(names, name, blob[arguments] if arguments else rest)] if is_step else []


def read_blob(text: str, at: int, names: Names, *, expected: bool) -> Parsed | int:
    """The decision of the JSON value at `at`. If it makes none, the place to read on from."""
    try:
        blob, end = scan(text, at)
    except CutOff as error:
        return error.decision(at)
    except Unreadable as error:
        end = max(error.at, at + 1)
        return (
            Parsed(Problem("no_decision"), at, end) if _STEP_KEY.search(text, at, end + 40) else end
        )
    if not (steps := _steps_of(blob, names, expected=expected)):
        return end
    decision = Parsed(steps[0], at, end)
    decision.has_dropped_calls = not decision.add(*steps[1:]) and isinstance(steps[-1], Call)
    key = isinstance(blob, dict) and _key_among(blob, (*_THOUGHT_KEYS, "reasoning"))
    notes = blob[key] if key else None
    notes = notes if isinstance(notes, dict) else {"reasoning": notes}
    decision.thought = as_answer(notes.get("reasoning")) or as_answer(notes.get("plan"))
    decision.progress = as_answer(notes.get("speak"))
    return decision
