"""Making a generated schema short enough, and flat enough, for a prompt."""

import json
import re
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

    def clean(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        if schema.get("$ref") in definitions and schema["$ref"] not in recursive:
            return inline(schema)
        return {key: clean_keyword(key, value) for key, value in schema.items() if key not in _NOISE}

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


def _reachable(start: str, root: Schema) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        text = json.dumps(target_of(waiting.pop(), root), ensure_ascii=False)
        new = set(re.findall(r'"\$ref": "(.*?)"', text)) - found
        found |= new
        waiting += new
    return found
