"""Reads the JSON Schema that `--output-schema` names."""

import json
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.files import read_text
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import Schema, shorten

_EXAMPLE = 'Write a JSON Schema, such as {"type": "object", "properties": {"city": {"type": "string"}}}.'


def read_schema(path: Path) -> Schema:
    """The library passes over a schema's mistakes. Here they are refused, since its author is at hand."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    text = read_text(path)
    try:
        if isinstance(schema := json.loads(text), dict):
            draft = validators.validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
            draft.check_schema(schema)
    except json.JSONDecodeError as error:
        fault = f"line {error.lineno}, column {error.colno}: {error.msg}, at {text[error.pos :][:20]!r}"
        raise UsageError(f"{path} is not JSON ({fault}). {_EXAMPLE}") from None
    except SchemaError as error:
        fault = f"{error.json_path.removeprefix('$.')}: {shorten(error.message, 200)}"
        raise UsageError(f"{path} is not a valid schema ({fault}). {_EXAMPLE}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path} is nested too deeply, or has too long a number.") from None
    if not isinstance(schema, dict):
        raise UsageError(f"{path} does not hold a JSON object. {_EXAMPLE}")
    return Output(schema).schema
