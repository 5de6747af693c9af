"""The type that a run's answer must have: one that pydantic validates, or a JSON Schema."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from react_agent.errors import UsageError
from react_agent.support import exact_json
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.coercion import ReadData, coerce
from react_agent.toolkit.observation import blaming_arguments
from react_agent.toolkit.patterns import sharing_time_limit
from react_agent.toolkit.schema import BadArguments, Schema, plain

_SHAPING = {"type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"}


class Output:
    """A run's `output` option, which checks answers and builds their values."""

    def __init__(self, given: Any) -> None:
        self._latest: tuple[str, Any] = ("", None)  # an answer, and the value that was built for it
        self._type = None
        if isinstance(given, Mapping):
            self.schema = schemas.plain_schema(given, "The output")
            if self.schema and not _SHAPING & self.schema.keys():
                raise UsageError(
                    "The output's schema says nothing of its shape. "
                    'Give one like {"type": "object", "properties": {}}.'
                )
        else:
            from react_agent.toolkit.typed import TypedValue

            self._type = TypedValue(given)
            self.schema = self._type.schema
        titled = self._type.titled_schema if self._type else self.schema
        items = schemas.flatten(titled.get("items"), titled)
        self.title = str(titled.get("title") or items.get("title", ""))  # such as "Ticket"

    def accept(self, data: Any, read: ReadData = exact_json.loads) -> str:
        """The answer that a model's data makes, as JSON text, or `BadArguments`."""
        with blaming_arguments("A validator of the output"), sharing_time_limit():
            is_typed = self._type is not None
            data = coerce(
                data, self.schema, fill_defaults=not is_typed, for_pydantic=is_typed, read=read
            )
            if self._type:
                value, data = self._type.build(data)
            else:
                from react_agent.toolkit.validation import validate

                validate(data, self.schema)
                value = plain(data)
            answer = exact_json.dumps(data)
        self._latest = answer, value
        return answer

    def value_of(self, answer: str) -> Any:
        """The value that an answer stands for. That of the latest answer is not built again."""
        latest_answer, _ = self._latest
        if answer != latest_answer:
            try:
                self.accept(exact_json.loads(answer))
            except (BadArguments, ValueError) as error:
                message = f"The run has ended, and its answer does not fit `output`: {error}"
                raise UsageError(message) from None
        _, value = self._latest
        return value

    def facts_in(self, answer: str) -> str:
        """An answer's values, less those that the model judges: on a scale, or from a list."""
        return "\n".join(_facts(json.loads(answer), self.schema, self.schema))


def _facts(value: Any, part: object, root: Schema) -> Iterator[str]:
    branches = schemas.branches_of(part, root)
    fitting = (branch for branch in branches if schemas.has_type(value, schemas.types_of(branch)))
    schema = next(fitting, {})
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _facts(item, schemas.properties_of(schema).get(name), root)
    elif isinstance(value, list):
        _, item_schema = schemas.items_of(schema)
        for item in value:
            yield from _facts(item, item_schema, root)
    elif not (schemas.choices_of(schema) or "maximum" in schema or value == schema.get("default")):
        yield str(value)
