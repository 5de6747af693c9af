"""JSON Schema validation that is strict about the arguments, and skips a schema's own mistakes."""

import json
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from react_agent.support.text import one_line
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.patterns import TooSlow, matches
from react_agent.toolkit.schema import BadArguments, Schema, problem, quote

_Keyword = Callable[[Any, Any, Any, Schema], Iterable[ValidationError] | None]

# Schemas often get these keywords wrong, so their values are cleaned first, and skipped if empty.
_CLEANERS: dict[str, Callable[[Schema], Any]] = {
    "properties": lambda schema: {
        name: part
        for name, part in schemas.properties_of(schema).items()
        if isinstance(part, dict | bool)
    },
    "type": schemas.types_of,
    "enum": schemas.choices_of,
    "required": schemas.required_of,
}


def validate(value: Any, schema: Schema) -> None:
    # `$schema` would bring back a stock validator, at any depth. An empty registry fetches nothing.
    unwanted = {"$schema"}
    if "patternProperties" in json.dumps(schema):
        unwanted.add("unevaluatedProperties")  # It would match those patterns with no time limit.
    rules = _without(unwanted, schema)
    errors = _Validator(rules, registry=Registry()).iter_errors(value)
    if problems := [_describe(best_match([error])) for error in errors]:
        raise BadArguments(*problems)


def _without(keywords: set[str], schema: Schema) -> Schema:
    def drop(part: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in part.items() if key not in keywords}

    cleaned: Schema = json.loads(json.dumps(schema), object_hook=drop)
    return cleaned


def _describe(error: ValidationError) -> str:
    # The message opens with the whole value, which would crowd out the expectation.
    message = error.message.replace(repr(error.instance), quote(error.instance), 1)
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        names = ", ".join(schemas.properties_of(error.schema))
        message = f"{one_line(message, 120)}, the valid names are {names}"
    return problem(error.absolute_path, message)


def _tolerant(name: str, keyword: _Keyword) -> _Keyword:
    """The keyword's check, made to pass wherever the schema itself is at fault."""

    def check(validator: Any, rule: Any, value: Any, schema: Schema) -> list[ValidationError]:
        if name in _CLEANERS:
            rule = _CLEANERS[name](schema)
            if not rule:
                return []
        if name in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(rule, bool):
            return []  # In draft 4 it is only a flag.
        try:
            return list(keyword(validator, rule, value, schema) or ())
        except TooSlow:
            raise
        except Exception:  # A dangling `$ref` is not the model's fault.
            return []

    return check


def _multiple_of(
    validator: Any, step: float, value: Any, schema: Schema
) -> Iterator[ValidationError]:
    """The stock keyword divides floats, and so finds that 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: Any, value: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and matches(pattern, value) is False:
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(
    validator: Any, parts: Any, value: Any, schema: Schema
) -> Iterator[ValidationError]:
    if not isinstance(value, dict):
        return
    for name in value:
        for pattern, part in parts.items():
            if matches(pattern, name):
                yield from validator.descend(value[name], part, path=name, schema_path=pattern)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Schema) -> Any:
    """Give the stock keyword the names that the patterns cover, so that it matches none itself."""
    patterns = schema.get("patternProperties", ())
    covered = [name for name in value if any(matches(each, name) is not False for each in patterns)]
    listed = {"properties": dict.fromkeys(covered, True) | schemas.properties_of(schema)}
    return _STOCK["additionalProperties"](validator, rule, value, listed)


_STOCK: dict[str, _Keyword] = dict(Draft202012Validator.VALIDATORS)
_KEYWORDS = _STOCK | {
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _tolerant(name, keyword) for name, keyword in _KEYWORDS.items()}
)
