"""Reads an answer that must be a value of some type, with the repairs that a call's arguments get."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from react_agent.protocols.parser.arguments import type_bare_values
from react_agent.protocols.parser.decision import Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.scanner import Bare, scan
from react_agent.run.reading import Problem, Reading
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import BadArguments, Schema, flatten, has_type, json_types, properties_of

_OPENING = re.compile(r"""[{｛]|\[(?=\s*+(?:[\[\]{"'“\d-]|true|false|null|\Z))|\A\[""")
_FENCED = re.compile(r"(?s)```\w*+\n(.*)\n```")


def typed(reading: Reading, output: Output | None) -> Reading:
    """The reading with its answer as JSON text that fits `output`, or else with why it does not."""
    # The parser withholds JSON that looks like a call, as {"topic": "refund", "order_id": "7"} may.
    withheld = reading.problem.detail if reading.problem and reading.problem.kind == "no_decision" else ""
    if not output or not (text := reading.answer or withheld):
        return reading
    schema = output.schema
    try:
        value = _as_named(_value_in(text, json_types(schema, schema)), schema)
        if withheld and not (isinstance(value, dict | list) and text.endswith(("}", "]"))):
            return reading
        return replace(reading, answer=output.accept(type_bare_values(value, schema, schema)), problem=None)
    except BadArguments as error:
        detail = str(error).removeprefix("arguments: ")
        return replace(reading, answer=None, problem=Problem("bad_answer", detail=detail))


def _value_in(text: str, types: set[str]) -> Any:
    """The one value in a text, which may have words or a fence round it."""
    text = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
    is_nested = not types or bool(types & {"object", "array"})
    found = list(_objects_and_lists(text)) if is_nested and not text.startswith('"') else []
    fitting = [value for value in found if has_type(value, list(types))]
    if values := fitting or ([] if "string" in types else found):
        if any(value != values[0] for value in values):
            raise BadArguments("it holds several JSON values; give one")
        return values[0]
    if types and types <= {"object", "array", "null"} and text != "null":
        raise BadArguments("it is not JSON")
    try:
        [value], _ = scan(f"[{text}]", 0) if text.startswith('"') else ([Bare(text)], 0)
    except (Unreadable, ValueError):  # the quotes are part of the text
        return text
    return value


def _objects_and_lists(text: str) -> Iterator[Any]:
    at = 0
    while opening := _OPENING.search(text, at):
        try:
            value, at = scan(text, opening.start())
        except Unreadable as error:  # to read on would take a part of the value for the whole
            raise BadArguments(error.detail.replace("the input", "it")) from None
        yield value


def _as_named(value: Any, root: Schema) -> Any:
    """An object under the schema's own names, and out of a wrapper such as {"ticket": ...}."""
    names = {fold(name): name for name in properties_of(flatten(root, root))}
    if not (isinstance(value, dict) and value and (names or json_types(root, root) == {"array"})):
        return value
    named = {names.get(fold(key), key): item for key, item in value.items()}
    if named.keys() & names.values():
        return named if len(named) == len(value) else value
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), dict | list):
        return _as_named(inner, root)
    if names:
        raise BadArguments(f"it has none of the fields {', '.join(names.values())}")
    return value
