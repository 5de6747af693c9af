"""JSON Schema validation that is strict about the arguments, and skips a schema's own mistakes."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import BadArguments, Schema, problem, quote, shorten

_Keyword = Callable[[Any, Any, Any, Schema], Iterable[ValidationError] | None]

# Schemas often get these keywords wrong, so their values are cleaned first. An empty value is skipped.
_CLEANERS: dict[str, Callable[[Schema], Any]] = {
    "properties": lambda schema: {
        name: part for name, part in schemas.properties_of(schema).items() if isinstance(part, dict | bool)
    },
    "type": schemas.types_of,
    "enum": schemas.choices_of,
    "required": schemas.required_of,
}


def validate(value: Any, schema: Schema) -> None:
    # `$schema` would bring back a stock validator; an empty registry fetches nothing.
    rules = {key: value for key, value in schema.items() if key != "$schema"}
    errors = _Validator(rules, registry=Registry()).iter_errors(value)
    if problems := [_describe(best_match([error])) for error in errors]:
        raise BadArguments(*problems)


def _describe(error: ValidationError) -> str:
    # The message opens with the whole value, which would crowd out the expectation.
    message = error.message.replace(repr(error.instance), quote(error.instance), 1)
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        names = ", ".join(schemas.properties_of(error.schema))
        message = f"{shorten(message, 120)}, the valid names are {names}"
    return problem(error.absolute_path, message)


def _tolerant(name: str, keyword: _Keyword) -> _Keyword:
    def check(validator: Any, rule: Any, value: Any, schema: Schema) -> list[ValidationError]:
        if name in _CLEANERS and not (rule := _CLEANERS[name](schema)):
            return []
        if name.startswith("exclusiveM") and isinstance(rule, bool):  # In draft 4 it is only a flag.
            return []
        try:
            return list(keyword(validator, rule, value, schema) or ())
        except Exception:  # A bad pattern or a dangling `$ref` is not the model's fault.
            return []

    return check


def _multiple_of(validator: Any, step: float, value: Any, schema: Schema) -> Iterator[ValidationError]:
    """The stock keyword divides floats, and so finds that 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


_KEYWORDS: dict[str, _Keyword] = {**Draft202012Validator.VALIDATORS, "multipleOf": _multiple_of}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _tolerant(name, keyword) for name, keyword in _KEYWORDS.items()}
)
