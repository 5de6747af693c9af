"""Fits the values that a model wrote to a schema's types. No repair changes what a value means."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from react_agent.support import exact_json
from react_agent.support.exact_json import Bare, Spelled
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.patterns import TooSlow, matches
from react_agent.toolkit.schema import BadArguments, Path, Schema, plain, problem, quote

# Reads the list or the object that a string holds, or raises ValueError.
ReadData = Callable[[str], Any]

_NUMBER = re.compile(r"[+-]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})(e[+-]?\d{1,3})?")  # +1.5e3, .5
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# When a schema allows several types, a value is converted to the first of these that it can be.
_PREFERRED_TYPES = ("null", "integer", "number", "boolean", "string", "object", "array")
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_DATE_EXAMPLES = {"date": "2025-03-14", "date-time": "2025-03-14T09:30:00"}
# With any of these, an object may have names that its `properties` do not list.
_MORE_NAMES = {"patternProperties", "unevaluatedProperties", "dependentSchemas", "then", "else"}
_SHORTEST_WORD = 3  # letters; anything shorter may be a symbol, as m and M are


def coerce(
    value: Any,
    schema: Schema,
    *,
    fill_defaults: bool = False,
    for_pydantic: bool = False,
    read: ReadData = exact_json.loads,
) -> Any:
    """A copy of the value with the schema's types, choices and names, or `BadArguments`.

    `for_pydantic` also refuses what pydantic would silently drop or misread.
    """
    fitter = _Fitter(root=schema, fill_defaults=fill_defaults, for_pydantic=for_pydantic, read=read)
    return fitter.fit(value, schema, ())


@dataclass(frozen=True)
class _Fitter:
    root: Schema
    fill_defaults: bool
    for_pydantic: bool
    read: ReadData

    def fit(self, value: Any, part: object, path: Path) -> Any:
        branches = schemas.branches_of(part, self.root)
        value = _number_as_text(value, branches)
        if len(branches) > 1:
            return self._fit_union(value, branches, path)
        [schema] = branches
        if choices := schemas.choices_of(schema):
            return _choose(value, choices, path)
        value = self._convert(value, schemas.types_of(schema), path)
        if isinstance(value, dict):
            return self._fit_object(value, schema, path)
        if isinstance(value, list):
            first, rest = schemas.items_of(schema)
            return [
                self.fit(item, first[index] if index < len(first) else rest, (*path, index))
                for index, item in enumerate(value)
            ]
        if isinstance(value, str) and self.for_pydantic:
            _check_text(value, schema, path)
        return value

    def _fit_union(self, value: Any, branches: list[Schema], path: Path) -> Any:
        """Fit the branch that changes the value least, or fail as the likeliest branch did."""
        # Trying every branch at every level of a tagged tree would take exponential time.
        candidates = [branch for branch in branches if _has_tags(value, branch)] or branches
        fits = []
        failures = []
        for branch in candidates:
            try:
                fits.append((branch, replace(self, fill_defaults=False).fit(value, branch, path)))
            except BadArguments as failure:
                failures.append((branch, failure))
        if not fits:
            _, likeliest = min(failures, key=lambda each: _distance(value, *each))
            raise likeliest
        branch, fitted = min(fits, key=lambda each: _change(value, each[1]))
        return self.fit(fitted, branch, path) if self.fill_defaults else fitted

    def _fit_object(self, given: dict[str, Any], schema: Schema, path: Path) -> dict[str, Any]:
        properties = schemas.properties_of(schema)
        required = schemas.required_of(schema)
        # With patterns we cannot tell which schema an unlisted name has, so the validator decides.
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        fitted = {}
        problems = [problem((*path, name), "is required") for name in required if name not in given]
        for name in self._unknown_names(given, schema):
            complaint = f"unknown name, the valid ones are {', '.join(properties)}"
            problems.append(problem((*path, name), complaint))
        for name, value in given.items():
            try:
                part = self._schema_of_key(name, schema, path) if self.for_pydantic else None
                fitted[name] = self.fit(value, properties.get(name, part or others), (*path, name))
            except BadArguments as failure:
                means_left_out = _literal(value) is None and name not in required
                if not means_left_out:
                    problems += failure.problems
        if problems:
            raise BadArguments(*problems)
        return fitted | self._defaults(properties, fitted) if self.fill_defaults else fitted

    def _schema_of_key(self, key: str, schema: Schema, path: Path) -> Any:
        """Check a dict's key as any other text. Return its value's schema, if a pattern has one."""
        _check_text(key, schemas.flatten(schema.get("propertyNames"), self.root), path)
        match list(schema.get("patternProperties", {}).items()):
            case [(pattern, part)] if "properties" not in schema:
                _check_text(key, {"pattern": pattern}, path)
                return part
        return None

    def _unknown_names(self, given: dict[str, Any], schema: Schema) -> list[str]:
        """The unlisted names that would be dropped, or that may be a missing one misspelt."""
        properties = schemas.properties_of(schema)
        if not properties or "additionalProperties" in schema or _MORE_NAMES & schema.keys():
            return []
        known = {*properties, *schemas.required_of(schema)}
        unknown = [name for name in given if name not in known]
        if self.for_pydantic:
            return unknown
        missing = [name for name in properties if name not in given]
        if any("default" in schemas.flatten(properties[name], self.root) for name in missing):
            return unknown  # A default would stand in, unseen, for what the model may have meant.
        return [name for name in unknown if get_close_matches(name, missing, cutoff=0.5)]

    def _defaults(self, properties: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        defaults = {}
        for name, part in properties.items():
            schema = schemas.flatten(part, self.root)
            if name not in given and "default" in schema:
                default = exact_json.loads(exact_json.dumps(schema["default"]))
                with suppress(BadArguments):  # Such as `default: null` on a string.
                    defaults[name] = replace(self, fill_defaults=False).fit(default, schema, ())
        return defaults

    def _convert(self, value: Any, types: list[str], path: Path) -> Any:
        wants_only_text = set(types) - {"null"} == {"string"}
        if wants_only_text and isinstance(value, Bare) and value.literal is not None:
            return str(value)
        if schemas.has_type(_literal(value), types):
            return _literal(value)
        for name in _PREFERRED_TYPES:
            if name in types:
                with suppress(ValueError):
                    return self._as_type(name, value)
        raise BadArguments(problem(path, f"expected {' or '.join(types)}, got {quote(value)}"))

    def _as_type(self, name: str, written: Any) -> Any:
        """The value as that JSON type. Raises ValueError if it does not plainly stand for one."""
        value = _literal(written)
        match name:
            case "null" if _spelling(value).lower() in ("null", "none"):
                return None
            case "integer":
                return _to_integer(value)
            case "number":
                return _to_number(value)
            case "boolean" if _spelling(value).lower() in _BOOLEANS:
                return _BOOLEANS[_spelling(value).lower()]
            case "string" if type(value) in (int, Spelled):  # A plain float has lost its spelling.
                return exact_json.dumps(value)
            case "object" if isinstance(value, str):
                return self._object_in(value)
            case "array" if isinstance(value, str) and value.lstrip().startswith("["):
                return list(self.read(value))  # A broken list is an error, not a lone item.
            case "array" if value is not None:
                return [written]
        raise ValueError

    def _object_in(self, text: str) -> dict[str, Any]:
        data = self.read(text)
        if not isinstance(data, dict):
            raise ValueError
        return data


def _distance(value: Any, branch: Schema, failure: BadArguments) -> tuple[bool, bool, int]:
    """How far a value was from a branch. The nearest is of its own type, with few problems."""
    types = schemas.types_of(branch)
    return not schemas.has_type(value, types), types == ["null"], len(failure.problems)


def _change(value: Any, fitted: Any) -> tuple[bool, bool]:
    """How much fitting changed a value. Putting it in a list is the greatest change."""
    is_changed = exact_json.dumps(fitted) != exact_json.dumps(value)
    is_wrapped = isinstance(fitted, list) and not isinstance(value, list)
    return is_changed, is_wrapped


def _literal(value: Any) -> Any:
    return value.literal if isinstance(value, Bare) else value


def _number_as_text(value: Any, branches: list[Schema]) -> Any:
    """A number's own spelling where a float would change it, and the schema takes text too."""
    number = _literal(value)
    if not isinstance(number, Spelled):
        return value
    takes_text = any("string" in schemas.types_of(branch) for branch in branches)
    is_decimal = any(branch.get("format") == "decimal" for branch in branches)
    return number.spelling if takes_text and (is_decimal or not number.fits_float) else value


def _check_text(text: str, schema: Schema, path: Path) -> None:
    """Refuse a date that pydantic would take for Unix time, and a text that could hang a match."""
    example = _DATE_EXAMPLES.get(str(schema.get("format")))
    if example and _NUMBER.fullmatch(text.strip().lower()):
        raise BadArguments(problem(path, f"got {quote(text)}, expected a date like {example}"))
    try:
        fits = "pattern" not in schema or matches(schema["pattern"], text) is not False
    except TooSlow:
        fits = False
    if not fits:
        raise BadArguments(problem(path, f"{quote(text)} does not match {schema['pattern']!r}"))


def _has_tags(value: Any, schema: Schema) -> bool:
    """Whether an object agrees with the schema's constant properties."""
    return not isinstance(value, dict) or all(
        _is_spelling_of(part["const"], value[name])
        for name, part in schemas.properties_of(schema).items()
        if name in value and isinstance(part, dict) and "const" in part
    )


def _choose(value: Any, choices: list[Any], path: Path) -> Any:
    for reading in (value, _literal(value)):
        for choice in choices:
            if choice == reading and isinstance(choice, bool) == isinstance(reading, bool):
                return plain(choice)
    alike = [choice for choice in choices if _is_spelling_of(choice, value)]
    if _differ_by_prefix(choices):  # They are units, and mbar is not Mbar.
        alike = [choice for choice in alike if _spelling(choice) == _spelling(value)]
    if len(alike) == 1:
        return plain(alike[0])
    listed = ", ".join(map(quote, choices))
    raise BadArguments(problem(path, f"got {quote(value)}, expected one of {listed}"))


def _differ_by_prefix(choices: list[Any]) -> bool:
    """Whether two choices differ only by a first letter: bar and mbar, or kWh and mWh."""
    words = {_spelling(choice).lower() for choice in choices}
    stems = [word[1:] for word in words]
    return len(set(stems)) < len(stems) or not words.isdisjoint(stems)


def _is_spelling_of(choice: Any, value: Any) -> bool:
    """Case counts in a symbol, where mW is not MW. It does not in a word, where High is high."""
    wanted = _spelling(choice)
    given = _spelling(value)
    is_same_word = wanted.lower() == given.lower() and _is_word(wanted) and _is_word(given)
    return wanted == given or is_same_word


def _is_word(text: str) -> bool:
    is_plain = text.islower() or text.isupper() or text.istitle() or text == text.capitalize()
    return is_plain and bool(re.search(rf"[^\W\d_]{{{_SHORTEST_WORD}}}", text))


def _spelling(value: Any) -> str:
    text = value if isinstance(value, str) else exact_json.dumps(value)
    return text.translate(_HALF_WIDTH).strip()


def _to_integer(value: Any) -> int:
    number = _to_decimal(value)
    if number != int(number):
        raise ValueError
    return int(number)


def _to_number(value: Any) -> int | Spelled:
    number = _to_decimal(value)
    if number.as_tuple().exponent == 0:
        return int(number)
    overflows = not math.isfinite(number)
    vanishes = float(number) == 0 and number != 0
    if overflows or vanishes:
        raise ValueError
    return Spelled(str(number))


def _to_decimal(value: Any) -> Decimal:
    text = _spelling(value).lower()
    if not _NUMBER.fullmatch(text):
        raise ValueError
    return Decimal(text)
