"""Arguments described by a JSON Schema, which reach their function as plain data."""

from collections.abc import Mapping
from typing import Any

from react_agent.errors import UsageError
from react_agent.toolkit.coercion import coerce
from react_agent.toolkit.function import Function
from react_agent.toolkit.schema import Schema, flatten, plain, types_of

_PARAMETER_KEYS = ("parameters", "arguments", "inputSchema", "input_schema")


class DeclaredArguments:
    def __init__(self, function: Function, schema: object) -> None:
        self._function = function
        try:
            self.schema: Schema = plain(schema or {"type": "object", "properties": {}})
        except (TypeError, ValueError) as error:
            raise UsageError(f"A tool's schema must hold only JSON data: {error}.") from error
        if not isinstance(self.schema, dict) or "object" not in (types_of(self.schema) or ["object"]):
            raise UsageError(
                'A tool\'s parameters must be a schema like {"type": "object", "properties": {}}.'
            )

    def accepts(self, name: str) -> bool:
        schema = flatten(self.schema, self.schema)
        is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
        return not is_closed and self._function.accepts(name)

    def validate(self, args: dict[str, Any]) -> None:
        from react_agent.toolkit.validation import validate

        validate(args, self.schema)

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        return dict(coerce(args, self.schema, fill_defaults=True))


def unpack(definition: object) -> tuple[Any, Any, Any]:
    """The name, description and parameters of a function definition, in any vendor's shape."""
    if isinstance(definition, Mapping) and isinstance(definition.get("function"), Mapping):
        definition = definition["function"]
    if not isinstance(definition, Mapping) or "name" not in definition:
        raise UsageError('A tool\'s schema must be a dict with "name", "description" and "parameters".')
    parameters: Any = next((definition[key] for key in _PARAMETER_KEYS if definition.get(key)), {})
    return definition["name"], definition.get("description") or "", parameters
