"""Making a generated schema short enough, and flat enough, for a prompt."""

from collections.abc import Callable, Iterator
from typing import Any

from react_agent.toolkit.schema import Schema, target_of

_HOLDS_NAMED_SCHEMAS = ("properties", "patternProperties")
_HOLDS_SCHEMA_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLDS_SCHEMA = ("items", "additionalProperties", "propertyNames", "contains", "not", "contentSchema")
_NOISE = ("title", "discriminator", "$defs")


def tidy(root: Schema) -> Schema:
    """The schema with no titles, and with every `$ref` inlined that does not lead back to itself."""
    definitions = {f"#/$defs/{name}": name for name in root.get("$defs", {})}
    recursive = [ref for ref in definitions if ref in _reachable(ref, root)]

    def clean(schema: Schema) -> Schema:
        if schema.get("$ref") in definitions and schema["$ref"] not in recursive:
            return inline(schema)
        return _map_parts({key: value for key, value in schema.items() if key not in _NOISE}, clean)

    def inline(schema: Schema) -> Schema:
        own = {key: value for key, value in schema.items() if key != "$ref"}
        return clean(target_of(schema.get("$ref"), root) | own)

    tidied = {"type": "object"} | inline(root)
    if recursive:
        tidied["$defs"] = {definitions[ref]: clean(target_of(ref, root)) for ref in recursive}
    return tidied


def _map_parts(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Change the schemas directly inside this one. Defaults, choices and names are data, and are kept."""

    def each(part: Any) -> Any:
        return change(part) if isinstance(part, dict) else part

    changed = dict(schema)
    for key, value in schema.items():
        if key in _HOLDS_NAMED_SCHEMAS:
            changed[key] = {name: each(part) for name, part in value.items()}
        elif key in _HOLDS_SCHEMA_LIST:
            changed[key] = [each(part) for part in value]
        elif key in _HOLDS_SCHEMA:
            changed[key] = each(value)
    return changed


def _reachable(start: str, root: Schema) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = set(_references(target_of(waiting.pop(), root))) - found
        found |= new
        waiting += new
    return found


def _references(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        if isinstance(data.get("$ref"), str):
            yield data["$ref"]
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _references(item)
