"""The keywords of a schema that hold plain values, from any dialect into JSON Schema 2020-12."""

from contextlib import suppress
from typing import Any

from react_agent.toolkit.coercion import coerce
from react_agent.toolkit.schema import BadArguments, Schema, has_type, list_at, types_of
from react_agent.tools.openapi.data import Object, joined, text_at

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_FIRST_WINS = ("format", "const", "uniqueItems", "contentMediaType", "contentEncoding")
# Two parts that each have one of these cannot be written as one.
UNMERGED_VALUES = ("pattern", "multipleOf", "dependentRequired", "minContains", "maxContains")
UNMERGED_SCHEMAS = (
    *("not", "if", "then", "else"),
    *("contains", "propertyNames", "unevaluatedProperties"),
)
UNMERGED_TABLES = ("patternProperties", "dependentSchemas")
RULES = {
    *("type", "enum", "properties", "required", "additionalProperties", "items", "prefixItems"),
    *("anyOf", "oneOf", *_LOWER_BOUNDS, *_UPPER_BOUNDS, *_FIRST_WINS),
    *(*UNMERGED_VALUES, *UNMERGED_SCHEMAS, *UNMERGED_TABLES),
}
_LONGEST_EXAMPLE = 80


def plain_rules(parts: list[Object]) -> Schema:
    """The type, the choices and the bounds that the parts set together."""
    schema: Schema = {}
    types = _common([_types(part) for part in parts])
    if types:
        schema["type"] = types[0] if len(types) == 1 else types
    for part in reversed(parts):
        schema |= {keyword: part[keyword] for keyword in _FIRST_WINS if keyword in part}
        if part.get("type") == "file":
            schema["format"] = "binary"
    choices = _common([_choices(part, types) for part in parts])
    if choices and "const" not in schema:
        schema["enum"] = choices
    for part in parts:
        for keyword, bound in _bounds(part).items():
            tighter = max if keyword in _LOWER_BOUNDS else min
            schema[keyword] = tighter(bound, schema.get(keyword, bound))
    return schema


def with_remarks(schema: Schema, parts: list[Object]) -> Schema:
    """The schema with the parts' descriptions, default and example."""
    remarks: Schema = {}
    types = types_of(schema)
    for part in reversed(parts):
        if part.get("default") is not None:
            remarks["default"] = _as_type(part["default"], types)
        examples = [part.get("example"), part.get("x-example"), *list_at(part, "examples")]
        short = [each for each in examples if _is_short_text(each)]
        if short and "enum" not in schema and "string" in types:  # It shows how a date is written.
            remarks["examples"] = short[:1]
        if part.get("deprecated") is True:
            remarks["deprecated"] = True
    description = joined(*(text_at(part, "description") for part in parts))
    if not description and "properties" not in schema:  # An object's title is its class's name.
        description = joined(*(text_at(part, "title") for part in parts))
    if description:
        remarks["description"] = joined(description, schema.get("description", ""))
    return schema | remarks if remarks else schema


def or_null(schema: Schema) -> Schema:
    types = types_of(schema)
    if schema.keys() & {"$ref", "oneOf", "allOf", "const"} or ("anyOf" in schema and types):
        return {"anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    if "anyOf" in schema:
        widened["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    if types and "null" not in types:
        widened["type"] = [*types, "null"]
    if "enum" in schema and None not in schema["enum"]:
        widened["enum"] = [*schema["enum"], None]
    return widened


def _types(part: Object) -> list[str]:
    return ["string"] if part.get("type") == "file" else types_of({"type": part.get("type")})


def _common(lists: list[list[Any]]) -> list[Any]:
    """What all the lists hold. One that is empty, or that shares nothing, is passed over."""
    common: list[Any] = []
    for each in filter(None, lists):
        common = [item for item in common if item in each] or common or each
    return common


def _choices(part: Object, types: list[str]) -> list[Any]:
    choices = list_at(part, "enum")
    if "array" in types:  # springfox repeats the items' choices on their list.
        return [choice for choice in choices if isinstance(choice, list)]
    return [_as_type(choice, types) for choice in choices]


def _as_type(value: Any, types: list[str]) -> Any:
    """Documents often have "1" for an integer, and YAML has 1.10 for a text."""
    if value is not None and not has_type(value, types):
        if isinstance(value, bool) and "string" in types:
            return str(value).lower()
        with suppress(BadArguments):
            return coerce(value, {"type": types})
    return value


def _bounds(part: Object) -> dict[str, float]:
    bounds = {}
    for keyword in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
        bound = _as_type(part.get(keyword), ["number"])
        if isinstance(bound, int | float) and not isinstance(bound, bool):
            bounds[keyword] = bound
    # Before OpenAPI 3.1, the exclusive ones were only flags.
    for flag, keyword in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if part.get(flag) is True and keyword in bounds:
            bounds[flag] = bounds.pop(keyword)
    return bounds


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= _LONGEST_EXAMPLE
