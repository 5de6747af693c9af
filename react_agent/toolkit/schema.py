"""Reads JSON Schemas as people really write them, tidies them, and says what does not fit one."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from react_agent.errors import UsageError
from react_agent.support import exact_json
from react_agent.support.text import one_line

Schema = dict[str, Any]
Path = tuple[str | int, ...]

_JSON_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_PYTHON_TYPES = dict(zip((type(None), bool, int, float, str, list, dict), _JSON_TYPES, strict=True))
_SCALAR_NAMES = {
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "double": "number",
    "str": "string",
}
_CONTAINER_NAMES = {"list": "array", "tuple": "array", "dict": "object"}
_TYPE_NAMES = {name: name for name in _JSON_TYPES} | _SCALAR_NAMES | _CONTAINER_NAMES
_MOST_PROBLEMS = 5
_HOLDS_NAMED_SCHEMAS = ("properties", "patternProperties")
_HOLDS_SCHEMA_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLDS_SCHEMA = (
    "items",
    "additionalProperties",
    "propertyNames",
    "contains",
    "not",
    "contentSchema",
)
_ADMITS_PROPERTIES = (
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "anyOf",
    "oneOf",
)
_NOISE = ("title", "discriminator", "$defs")


class BadArguments(Exception):
    """A call's arguments do not fit its tool. The text is short, and is meant for the model."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        shown = [one_line(text, 300) for text in self.problems[:_MOST_PROBLEMS]]
        more = len(self.problems) - len(shown)
        if more:
            shown.append(f"and {more} more")
        return "; ".join(shown)


def problem(path: Sequence[str | int], expectation: str) -> str:
    """One line of a `BadArguments`, such as `items[0].count: is required`."""
    place = "".join(
        f"[{step}]" if isinstance(step, int) else f".{one_line(step, 40)}" for step in path
    )
    return f"{one_line(place.removeprefix('.'), 100) or 'arguments'}: {expectation}"


def quote(value: Any) -> str:
    return one_line(exact_json.dumps(value), 60)


def plain(data: Any) -> Any:
    """A copy made only of JSON's own types. Raises TypeError or ValueError if there is none."""
    return json.loads(json.dumps(data, allow_nan=False))


def plain_schema(given: object, owner: str) -> Schema:
    try:
        schema: Schema = plain(given)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{owner}'s schema must hold only JSON data: {error}.") from error
    return schema


def target_of(reference: object, root: Schema) -> Schema:
    """What a `$ref` points at. One that dangles, or leaves the document, allows anything."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return {}
    target: Any = root
    try:
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
    except (LookupError, TypeError, ValueError):
        return {}
    return target if isinstance(target, dict) else {}


def flatten(schema: object, root: Schema, seen: frozenset[int] = frozenset()) -> Schema:
    """The schema with its own `$ref` and `allOf` merged in."""
    if not isinstance(schema, dict) or id(schema) in seen:
        return {}
    parts = [target_of(schema["$ref"], root)] if "$ref" in schema else []
    parts += list_at(schema, "allOf")
    merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    for part in reversed(parts):
        merged = merge(flatten(part, root, seen | {id(schema)}), merged)
    return merged


def merge(first: Schema, second: Schema) -> Schema:
    """One schema for values that must fit both. Where they disagree, the second wins."""
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = properties_of(first) | properties_of(second)
    if "required" in first and "required" in second:
        merged["required"] = required_of(first) + required_of(second)
    return merged


def branches_of(schema: object, root: Schema) -> list[Schema]:
    """The schema's alternatives, each complete in itself and none a union. Most have only one."""
    seen: set[int] = set()

    def spread(schema: Schema) -> Iterator[Schema]:
        branches = list_at(schema, "anyOf") or list_at(schema, "oneOf")
        shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        if not branches:
            yield shared
        elif id(branches) not in seen:  # A union may hold itself.
            seen.add(id(branches))
            for branch in branches:
                yield from spread(merge(shared, flatten(branch, root)))

    return list(spread(flatten(schema, root))) or [{}]


def types_of(schema: Schema) -> list[str]:
    """The JSON types that the schema allows. Empty if it does not say, or names an unknown one."""
    names = [str(name).lower() for name in list_at(schema, "type") or [schema.get("type")]]
    if not all(name in _TYPE_NAMES for name in names):
        return []
    if schema.get("nullable") is True:
        names.append("null")
    return list(dict.fromkeys(_TYPE_NAMES[name] for name in names))


def json_types(schema: object, root: Schema) -> set[str]:
    """Every type that some branch of a schema allows."""
    return {name for branch in branches_of(schema, root) for name in types_of(branch)}


def has_type(value: Any, types: Sequence[str]) -> bool:
    name = "number" if isinstance(value, float) else _PYTHON_TYPES.get(type(value))
    return not types or name in types or (name == "integer" and "number" in types)


def choices_of(schema: Schema) -> list[Any]:
    """The values that `const` or `enum` allows, less any that contradict `type`."""
    choices = [schema["const"]] if "const" in schema else list_at(schema, "enum")
    types = types_of(schema)
    return [choice for choice in choices if has_type(choice, types)]


def properties_of(schema: Schema) -> dict[str, Any]:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def required_of(schema: Schema) -> list[str]:
    """The required names, whether listed or marked `required: true` as in draft 3."""
    listed = [name for name in list_at(schema, "required") if isinstance(name, str)]
    properties = properties_of(schema).items()
    marked = [
        name for name, part in properties if isinstance(part, dict) and part.get("required") is True
    ]
    return list(dict.fromkeys(listed + marked))


def items_of(schema: Schema) -> tuple[list[Any], Any]:
    """An array's schemas: those of its first items, and that of all the rest."""
    if isinstance(schema.get("items"), list):
        return schema["items"], schema.get("additionalItems")
    return list_at(schema, "prefixItems"), schema.get("items")


def is_empty_object(schema: Schema) -> bool:
    """Whether the schema says that there are no properties, as opposed to saying nothing."""
    others = schema.get("additionalProperties")
    says_so = "properties" in schema or others is False
    takes_any_other = others == {}
    return says_so and not takes_any_other and not any(map(schema.get, _ADMITS_PROPERTIES))


def list_at(schema: Schema, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def tidy(root: Schema) -> Schema:
    """Short and flat for a prompt: it has no titles, and no `$ref` but a recursive one."""
    definitions = {f"#/$defs/{name}": name for name in root.get("$defs", {})}
    recursive = [ref for ref in definitions if ref in _reachable(ref, root, set())]

    def clean(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        if schema.get("$ref") in definitions and schema["$ref"] not in recursive:
            return inline(schema)
        return {
            key: clean_keyword(key, value) for key, value in schema.items() if key not in _NOISE
        }

    def clean_keyword(key: str, value: Any) -> Any:
        """Defaults, choices and names are data, and are kept as they are."""
        if key in _HOLDS_NAMED_SCHEMAS:
            return {name: clean(part) for name, part in value.items()}
        if key in _HOLDS_SCHEMA_LIST:
            return [clean(part) for part in value]
        return clean(value) if key in _HOLDS_SCHEMA else value

    def inline(schema: Schema) -> Any:
        own = {key: value for key, value in schema.items() if key != "$ref"}
        return clean(target_of(schema.get("$ref"), root) | own)

    tidied: Schema = inline(root)
    if recursive:
        tidied["$defs"] = {definitions[ref]: clean(target_of(ref, root)) for ref in recursive}
    return tidied


def _reachable(reference: str, root: Schema, found: set[str]) -> set[str]:
    """Add to `found` each `$ref` that this one leads to, however far away."""
    text = json.dumps(target_of(reference, root), ensure_ascii=False)
    for each in set(re.findall(r'"\$ref": "(.*?)"', text)) - found:
        found.add(each)
        _reachable(each, root, found)
    return found
