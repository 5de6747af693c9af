"""Fitting the values that a model wrote to a schema's types, without ever losing information."""

import ast
import json
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import BadArguments, Path, Schema, plain, problem, quote

_NUMBER = r"[+-]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})(e[+-]?\d{1,3})?"
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# When a schema allows several types, a value is converted to the first of these that it can be.
_PREFERRED_TYPES = ("null", "integer", "number", "boolean", "string", "object", "array")


def coerce(value: Any, schema: Schema, *, fill_defaults: bool = False) -> Any:
    """A copy of the value with the schema's types, choices and required names, or `BadArguments`."""
    return _Fitter(schema, fill_defaults).fit(value, schema, ())


@dataclass(frozen=True)
class _Fitter:
    root: Schema
    fill_defaults: bool

    def fit(self, value: Any, part: object, path: Path) -> Any:
        schema, *others = branches = schemas.branches_of(part, self.root)
        if others:
            return self._fit_union(value, branches, path)
        if choices := schemas.choices_of(schema):
            return _choose(value, choices, path)
        value = _convert(value, schemas.types_of(schema), path)
        if isinstance(value, dict):
            return self._fit_object(value, schema, path)
        if isinstance(value, list):
            first, rest = schemas.items_of(schema)
            return [
                self.fit(item, first[index] if index < len(first) else rest, (*path, index))
                for index, item in enumerate(value)
            ]
        return value

    def _fit_union(self, value: Any, branches: list[Schema], path: Path) -> Any:
        fits, failures = [], []
        # Trying every branch at every level of a tagged tree would take exponential time.
        for branch in [each for each in branches if _has_tags(value, each)] or branches:
            try:
                fitted = replace(self, fill_defaults=False).fit(value, branch, path)
            except BadArguments as failure:
                # Of the branches that failed, the likeliest meant is one of the value's own type.
                types = schemas.types_of(branch)
                distance = (not schemas.has_type(value, types), types == ["null"])
                failures.append(((*distance, len(failure.problems)), failure))
            else:
                changes = (json.dumps(fitted) != json.dumps(value), fitted == [value])
                fits.append((changes, fitted, branch))
        if not fits:
            raise min(failures, key=lambda failure: failure[0])[1]
        _, fitted, branch = min(fits, key=lambda fit: fit[0])
        return self.fit(fitted, branch, path) if self.fill_defaults else fitted

    def _fit_object(self, given: dict[str, Any], schema: Schema, path: Path) -> dict[str, Any]:
        properties, required = schemas.properties_of(schema), schemas.required_of(schema)
        # With patterns, we cannot tell which schema an unlisted name has, so that is left to the validator.
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        fitted = {}
        problems = [problem((*path, name), "is required") for name in required if name not in given]
        for name, value in given.items():
            try:
                fitted[name] = self.fit(value, properties.get(name, others), (*path, name))
            except BadArguments as failure:
                if value is not None or name in required:  # An optional null means "left out".
                    problems += failure.problems
        if problems:
            raise BadArguments(*problems)
        if self.fill_defaults:
            for name, part in properties.items():
                if name not in fitted and "default" in (inner := schemas.flatten(part, self.root)):
                    with suppress(BadArguments):  # Such as `default: null` on a string.
                        fitted[name] = replace(self, fill_defaults=False).fit(inner["default"], inner, ())
        return fitted


def _has_tags(value: Any, schema: Schema) -> bool:
    """Whether an object agrees with the schema's constant properties."""
    return not isinstance(value, dict) or all(
        _spelling(part["const"]) == _spelling(value[name])
        for name, part in schemas.properties_of(schema).items()
        if name in value and isinstance(part, dict) and "const" in part
    )


def _choose(value: Any, choices: list[Any], path: Path) -> Any:
    for choice in choices:
        if choice == value and isinstance(choice, bool) == isinstance(value, bool):
            return plain(choice)
    # A choice that looks like a chat token is shown to the model with a space in it.
    squeezed = _spelling(value).replace(" ", "")
    alike = [choice for choice in choices if _spelling(choice).replace(" ", "") == squeezed]
    if len(alike) == 1:
        return plain(alike[0])
    listed = ", ".join(map(quote, choices))
    raise BadArguments(problem(path, f"got {quote(value)}, expected one of {listed}"))


def _spelling(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _convert(value: Any, types: list[str], path: Path) -> Any:
    if schemas.has_type(value, types):
        return value
    for name in _PREFERRED_TYPES:
        if name in types:
            with suppress(ValueError):
                return _as_type(name, value)
    raise BadArguments(problem(path, f"expected {' or '.join(types)}, got {quote(value)}"))


def _as_type(name: str, value: Any) -> Any:
    """The value as that JSON type. Raises ValueError if it does not plainly stand for one."""
    match name:
        case "null" if _spelling(value) in ("null", "none"):
            return None
        case "integer" if (number := _to_decimal(value)) == int(number):
            return int(number)
        case "number":
            if (number := _to_decimal(value)).as_tuple().exponent == 0:
                return int(number)
            if math.isfinite(number) and (float(number) or not number):  # It neither overflows nor vanishes.
                return float(number)
        case "boolean" if _spelling(value) in _BOOLEANS:
            return _BOOLEANS[_spelling(value)]
        case "string" if type(value) in (int, float):  # A boolean is never meant as text.
            return json.dumps(value)
        case "object" if isinstance(value, str) and isinstance(parsed := _parse(value), dict):
            return parsed
        case "array" if isinstance(value, str) and value.lstrip().startswith("["):
            return list(_parse(value))  # A broken list is an error, not a lone item.
        case "array" if value is not None:
            return [value]
    raise ValueError


def _to_decimal(value: Any) -> Decimal:
    text = _spelling(value)
    # NFKC reads 10² as 102, so only true digits may pass.
    disguised = any(char.isnumeric() and not char.isdecimal() for char in str(value))
    if disguised or not re.fullmatch(_NUMBER, text):
        raise ValueError
    return Decimal(text)


def _parse(text: str) -> Any:
    """The data in JSON text or in a Python literal."""
    with suppress(ValueError):
        return plain(json.loads(text))
    try:
        return plain(ast.literal_eval(text.strip()))
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError from error
