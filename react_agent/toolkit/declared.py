"""Arguments that a JSON Schema describes."""

from typing import Any

from react_agent.errors import UsageError
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.coercion import coerce
from react_agent.toolkit.function import Function
from react_agent.toolkit.langchain import (
    LangChainSchema,
)
from react_agent.toolkit.schema import plain


class DeclaredArguments:
    """Arguments described by a JSON Schema, which reach their function as plain data."""

    def __init__(self, function: Function, schema: object) -> None:
        self._function = function
        self.for_pydantic = isinstance(schema, LangChainSchema)
        self.schema = schemas.plain_schema(schema or {"type": "object", "properties": {}}, "A tool")
        if not _describes_object(self.schema):
            raise UsageError(
                'A tool\'s parameters must be a schema like {"type": "object", "properties": {}}.'
            )

    def accepts(self, name: str) -> bool:
        schema = schemas.flatten(self.schema, self.schema)
        forbids_others = schema.get("additionalProperties") is False
        is_closed = forbids_others and "patternProperties" not in schema
        return not is_closed and self._function.accepts(name)

    def validate(self, args: dict[str, Any]) -> None:
        from react_agent.toolkit.validation import validate

        validate(args, self.schema)

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        return dict(plain(coerce(args, self.schema, fill_defaults=True)))


def _describes_object(schema: object) -> bool:
    if not isinstance(schema, dict):
        return False
    types = schemas.types_of(schema)
    return not types or "object" in types
