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
        # What the type is called, or else the type of its items.
        self.title = str(
            titled.get("title") or schemas.flatten(titled.get("items"), titled).get("title", "")
        )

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
        try:
            if self._latest[0] != answer:
                self.accept(exact_json.loads(answer))
            return self._latest[1]
        except (BadArguments, ValueError) as error:
            raise UsageError(
                f"The run has ended, and its answer does not fit `output`: {error}"
            ) from None

    def facts_in(self, answer: str) -> str:
        """An answer's values, less those on a scale or from a list, which are the model's to judge."""
        return "\n".join(_facts(json.loads(answer), self.schema, self.schema))


def _facts(value: Any, part: object, root: Schema) -> Iterator[str]:
    branches = schemas.branches_of(part, root)
    schema = next(
        (each for each in branches if schemas.has_type(value, schemas.types_of(each))), {}
    )
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _facts(item, schemas.properties_of(schema).get(name), root)
    elif isinstance(value, list):
        for item in value:
            yield from _facts(item, schemas.items_of(schema)[1], root)
    elif not (schemas.choices_of(schema) or "maximum" in schema or value == schema.get("default")):
        yield str(value)
