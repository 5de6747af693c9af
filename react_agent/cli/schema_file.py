"""Reads the file that `--output-schema` names.

The library passes over a schema's mistakes. Here they are refused, since its author is at hand.
"""

import json
from collections.abc import Iterator
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.files import read_text
from react_agent.support.language import phrase
from react_agent.support.secrets import mask
from react_agent.support.text import one_line
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import Schema

_EXAMPLE = phrase(
    'Write a JSON Schema, such as {"type": "object", "properties": {"city": {"type": "string"}}}.'
)


def read_schema(path: Path) -> Schema:
    from jsonschema import Draft202012Validator, SchemaError, validators

    text = read_text(path)
    try:
        schema = json.loads(text)
        if isinstance(schema, dict):
            named_draft = {"$schema": str(schema.get("$schema"))}
            validators.validator_for(named_draft, Draft202012Validator).check_schema(schema)
    except json.JSONDecodeError as error:
        excerpt = text[error.pos : error.pos + 20]
        fault = phrase(
            "line {}, column {}: {}, at {!r}", error.lineno, error.colno, phrase(error.msg), excerpt
        )
        raise UsageError(phrase("{} is not JSON ({}). {}", path, fault, _EXAMPLE)) from None
    except SchemaError as error:
        fault = f"{error.json_path.removeprefix('$.')}: {one_line(error.message)}"
        raise UsageError(
            phrase("{} is not a valid schema ({}). {}", path, fault, _EXAMPLE)
        ) from None
    except (RecursionError, ValueError):
        raise UsageError(
            _("{} is nested too deeply, or has too long a number.").format(path)
        ) from None
    if not isinstance(schema, dict):
        raise UsageError(phrase("{} does not hold a JSON object. {}", path, _EXAMPLE))
    if reference := next(_missing_references(schema), None):
        raise UsageError(
            _(
                "{} refers to {}, which is not in that file. "
                'Put it under "$defs" there, and refer to it as "#/$defs/NAME".'
            ).format(path, one_line(mask(reference)))
        )
    return Output(schema).schema


def _missing_references(schema: Schema) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, DRAFT202012)
    waiting = [(root, Registry[Any]().resolver_with_root(root))]
    while waiting:
        part, resolver = waiting.pop()
        waiting += [(each, resolver.in_subresource(each)) for each in part.subresources()]
        if isinstance(part.contents, dict) and "$ref" in part.contents:
            try:
                resolver.lookup(part.contents["$ref"])
            except (Unresolvable, ValueError):
                yield part.contents["$ref"]
