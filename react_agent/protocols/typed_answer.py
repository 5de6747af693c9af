"""Reads an answer that must be a value of some type, with the repairs that arguments get."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from react_agent.protocols.parser.arguments import read_data
from react_agent.protocols.parser.base import Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.restoring import NOTHING_COPIED
from react_agent.protocols.parser.scanner import scan
from react_agent.run.reading import Problem, Reading
from react_agent.support.exact_json import Bare
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import BadArguments, flatten, has_type, json_types, properties_of

# What stands before an object or a list that is the answer. Within a sentence, one is only an
# example or a footnote.
_OPENING = re.compile(
    r"""
    (?: ^ | [:：] | ```\w*+                  # the start of a line, a colon or a fence
      | (?<=[}\]]) [ ,a-z或和]{0,8}+         # another value: {"a": 1} or {"a": 2}
    )
    [ `*]{0,40}+ (?=[{｛\[])
    """,
    re.VERBOSE | re.MULTILINE,
)
_NESTED = {"object", "array", "null"}
_WRAPPERS = (
    "answer",
    "finalanswer",
    "result",
    "output",
    "response",
    "data",
    "value",
    "item",
    "答案",
    "结果",
)
_GOES_ON = re.compile(r"\s*+,[^\[\]{}\n]*+[\]}]")  # what is left of [1, 2], 3, 4]
_EXAMPLE = re.compile(r"(?i)(?:example|e\.g\.|format|例如|示例|格式)\W*\Z")
_FENCED = re.compile(r"(?s)```\w*+\n(?P<body>.*)\n```")


def typed(reading: Reading, output: Output | None) -> Reading:
    """The reading with its answer as JSON text that fits `output`, or else with why it does not."""
    if not output or reading.calls:
        return reading
    types = json_types(output.schema, output.schema)
    faults = []
    for text in _candidates(reading, types):
        try:
            data = _as_named(NOTHING_COPIED.data(_value_in(text, types)), output)
            return replace(reading, answer=output.accept(data, read_data), problem=None)
        except Unreadable as error:
            faults.append(error.detail)
        except BadArguments as error:
            faults.append(str(error).removeprefix("arguments: "))
    if reading.answer is None:
        return reading
    return replace(reading, answer=None, problem=Problem("bad_answer", detail=faults[0]))


def _candidates(reading: Reading, types: set[str]) -> Iterator[str]:
    """The texts that may hold the value, the likeliest first."""
    if reading.answer:
        yield reading.answer
    if not _wants_only_nested(types):
        return
    # The parser may have withheld the value because it looks like a call, or taken it for a step.
    problem = reading.problem
    withheld = problem.detail if problem and problem.kind == "no_decision" else ""
    for text in (withheld, reading.said):
        if text.startswith(("{", "[")) and text.endswith(("}", "]")):
            yield text


def _wants_only_nested(types: set[str]) -> bool:
    return bool(types) and types <= _NESTED


def _value_in(text: str, types: set[str]) -> Any:
    """The one value in a text, which may have words or a fence round it."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced["body"].strip()
    is_quoted = text.startswith('"')
    may_be_nested = not types or bool(types & {"object", "array"})
    found = list(_objects_and_lists(text)) if may_be_nested and not is_quoted else []
    values = [value for value in found if has_type(value, list(types))]
    if not values and "string" not in types:
        values = found  # One of the wrong type may be a wrapper round the right one.
    if values:
        if any(value != values[0] for value in values):
            raise BadArguments("it holds several JSON values; give one")
        return values[0]
    if _wants_only_nested(types) and text != "null":
        raise BadArguments("it is not JSON")
    return _unquoted(text) if is_quoted else Bare(text)


def _unquoted(text: str) -> Any:
    """The string that the whole text is. If it is not one string, its quotes are part of it."""
    try:
        values, _ = scan(f"[{text}]", 0)
    except Unreadable:
        return text
    return values[0] if len(values) == 1 else text


def _objects_and_lists(text: str) -> Iterator[Any]:
    at = 0
    while opening := _OPENING.search(text, at):
        try:
            value, at = scan(text, opening.end())
        except Unreadable as error:  # to read on would take a part of the value for the whole
            raise BadArguments(error.detail.replace("the input", "it")) from None
        if _GOES_ON.match(text, at):
            raise BadArguments("it goes on after its closing bracket")
        if not _EXAMPLE.search(text, max(opening.start() - 20, 0), opening.end()):
            yield value


def _as_named(value: Any, output: Output) -> Any:
    """An object under the schema's own names, and out of a wrapper such as {"ticket": ...}."""
    root = output.schema
    names = {fold(name): name for name in properties_of(flatten(root, root))}
    wants_list = json_types(root, root) - {"null"} == {"array"}
    if not (isinstance(value, dict) and value and (names or wants_list)):
        return value
    named = {names.get(fold(key), key): item for key, item in value.items()}
    if named.keys() & names.values():
        return named if len(named) == len(value) else value
    key, inner = next(iter(value.items()))
    if len(value) == 1 and isinstance(inner, dict | list) and _only_names_answer(key, output):
        return _as_named(inner, output)
    if names:
        raise BadArguments(f"it has none of the fields {', '.join(names.values())}")
    raise BadArguments("it is an object, and not a list")


def _only_names_answer(key: str, output: Output) -> bool:
    """Any other key, such as "errors" or "old_address", may say that this is something else."""
    names = {*_WRAPPERS, fold(output.title)} - {""}
    return fold(key) in names or fold(key).removesuffix("s") in names
