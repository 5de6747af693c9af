"""Turns a document's schemas into those of tools. Each is converted once, however often it is used.

A small schema is written out wherever it is used. A large or recursive one is written once, under
`$defs`, so a tool's schema grows only in step with the document.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from react_agent.errors import UsageError
from react_agent.toolkit.schema import Schema, list_at, properties_of, required_of
from react_agent.tools.openapi import keywords
from react_agent.tools.openapi.data import Object, Reference, text_at
from react_agent.tools.openapi.document import Document, MissingTarget
from react_agent.tools.openapi.operations import plain_name, unused
from react_agent.tools.openapi.parts import (
    UNIONS,
    Parts,
    allows_null,
    alternatives,
    gather,
    name_in,
)

_LARGEST_REPEATED = 1000  # characters of JSON
_DEEPEST = 16  # What lies deeper goes under `$defs`, which keeps Python's stack short.
_USE = re.compile(r'"\$ref": "#/\$defs/([\w-]+)"')


@dataclass(kw_only=True)
class _Definition:
    parts: list[Object]
    schema: Schema | None = None  # None until it has been converted
    name: str = ""  # under `$defs`, once it needs one
    fault: UsageError | None = None  # of a reference that cannot be followed

    @cached_property
    def text(self) -> str:
        return json.dumps(self.schema, ensure_ascii=False)

    @cached_property
    def uses(self) -> list[str]:
        return _names_used(self.text)

    @property
    def is_small(self) -> bool:
        """One that leads on to a large or recursive schema is not."""
        return len(self.text) <= _LARGEST_REPEATED and not self.uses


class Schemas:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._by_parts: dict[tuple[int, ...], _Definition] = {}  # by the parts' identities
        self._by_name: dict[str, _Definition] = {}
        self._names: set[str] = set()
        self._postponed: list[_Definition] = []
        self._tags: dict[str, Object] = {}

    def converted(self, *schemas: object) -> Schema:
        """One schema for a value that must fit these. It is never just a `$ref`."""
        parts = gather(self._document, list(schemas))
        definition = self._by_parts.setdefault(_key(parts), _Definition(parts=parts.ruling))
        self._postponed.append(definition)
        while self._postponed:
            self._convert(self._postponed.pop(), depth=0)
        assert definition.schema is not None
        return _finished(definition.schema, parts.remarking)

    def completed(self, schema: Schema) -> tuple[Schema, list[str]]:
        """The schema with the `$defs` that it needs, and the faults of those that are missing.

        Generators leave out types such as Java's LocalTime. A field of one takes any value.
        """
        definitions = {}
        missing = []
        waiting = _names_used(json.dumps(schema, ensure_ascii=False))
        while waiting:
            definition = self._by_name.get(waiting.pop())
            if definition is None or definition.name in definitions:
                continue
            if isinstance(definition.fault, MissingTarget):
                missing.append(str(definition.fault))
            elif definition.fault:
                raise UsageError(str(definition.fault))
            definitions[definition.name] = definition.schema
            waiting += definition.uses
        complete = schema | {"$defs": definitions} if definitions else schema
        return complete, list(dict.fromkeys(missing))

    def _nested(self, schemas: list[Any], depth: int) -> Schema | bool:
        if any(each is False for each in schemas):
            return False
        try:
            parts = gather(self._document, schemas)
        except UsageError as error:
            described = [each for each in schemas if isinstance(each, dict)]
            unknown = self._reference(_Definition(parts=[], schema={}, fault=error), "unknown")
            return keywords.with_remarks(unknown, described)
        is_new = _key(parts) not in self._by_parts
        definition = self._by_parts.setdefault(_key(parts), _Definition(parts=parts.ruling))
        if is_new and depth < _DEEPEST:
            self._convert(definition, depth + 1)
        elif is_new:
            self._postponed.append(definition)
        may_repeat = bool(parts.name) or not is_new
        if definition.schema is None or (may_repeat and not definition.is_small):
            return _finished(self._reference(definition, parts.name), parts.remarking)
        return _finished(definition.schema, parts.remarking)

    def _reference(self, definition: _Definition, name: str) -> Schema:
        if not definition.name:
            numbered = f"schema_{len(self._names) + 1}"
            definition.name = unused(plain_name(name) or numbered, self._names)
            self._by_name[definition.name] = definition
        return {"$ref": f"#/$defs/{definition.name}"}

    def _convert(self, definition: _Definition, depth: int) -> None:
        if definition.schema is not None:
            return
        parts = definition.parts
        schema = keywords.plain_rules(parts) | self._properties(parts, depth)
        for keyword in ("items", "additionalProperties"):
            inner = [part[keyword] for part in parts if isinstance(part.get(keyword), dict | bool)]
            if inner:
                schema[keyword] = self._nested(inner, depth)
        for part in parts:
            rules = self._unmerged(part, depth) | self._unions(part, parts, depth)
            if all(schema.get(keyword, rule) == rule for keyword, rule in rules.items()):
                schema |= rules
            else:
                schema.setdefault("allOf", []).append(rules)
        definition.schema = _finished(schema, parts)

    def _properties(self, parts: list[Object], depth: int) -> Schema:
        """Those that are `readOnly` are left out, since only a reply has them."""
        declared: dict[str, list[Any]] = {}
        for part in parts:
            for name, inner in properties_of(part).items():
                declared.setdefault(name, []).append(inner)
        read_only = {name for name, inner in declared.items() if self._is_read_only(inner)}
        schema: Schema = {}
        if any("properties" in part for part in parts):
            schema["properties"] = {
                name: without_echo(name, self._nested(inner, depth))
                for name, inner in declared.items()
                if name not in read_only
            }
        required = [name for part in parts for name in required_of(part) if name not in read_only]
        return schema | {"required": list(dict.fromkeys(required))} if required else schema

    def _is_read_only(self, schemas: list[Any]) -> bool:
        if any(isinstance(each, dict) and each.get("readOnly") is True for each in schemas):
            return True
        try:
            return gather(self._document, schemas).is_read_only
        except UsageError:  # `_nested` takes note of it.
            return False

    def _unmerged(self, part: Object, depth: int) -> Schema:
        rules = {keyword: part[keyword] for keyword in keywords.UNMERGED_VALUES if keyword in part}
        for keyword in keywords.UNMERGED_SCHEMAS:
            if keyword in part:
                rules[keyword] = self._nested([part[keyword]], depth)
        for keyword in keywords.UNMERGED_TABLES:
            if isinstance(part.get(keyword), dict):
                table = part[keyword].items()
                rules[keyword] = {name: self._nested([inner], depth) for name, inner in table}
        first_items = list_at(part, "prefixItems") or list_at(part, "items")
        if first_items:
            rules["prefixItems"] = [self._nested([inner], depth) for inner in first_items]
        return rules

    def _unions(self, part: Object, parts: list[Object], depth: int) -> Schema:
        unions: Schema = {}
        for union in UNIONS:
            branches = alternatives(part, union)
            if not branches or self._is_decided(part, branches, parts):
                continue
            # The types in a real oneOf often overlap, and then no value at all would pass it.
            is_exact = all(_only_requires(branch) for branch in branches)
            keyword = union if is_exact or "anyOf" in unions else "anyOf"
            unions[keyword] = [self._branch(part, branch, depth) for branch in branches]
        return unions

    def _is_decided(self, union: Object, branches: list[Any], parts: list[Object]) -> bool:
        """A Cat extends Pet, which is a Cat or a Dog. For the Cat, that choice has been made."""
        inherited = self._identities(union)
        present = set(map(id, parts))
        return any(inherited < self._identities(branch) <= present for branch in branches)

    def _branch(self, union: Object, branch: object, depth: int) -> Schema | bool:
        adds_nothing = self._identities(branch) == self._identities(union)
        return self._nested([None if adds_nothing else branch, self._tag(union, branch)], depth)

    def _identities(self, schema: object) -> set[int]:
        try:
            return set(_key(gather(self._document, [schema])))
        except UsageError:  # `_nested` takes note of it.
            return set()

    def _tag(self, union: Object, branch: object) -> Object | None:
        """A schema for the value that the union's discriminator has in this branch."""
        discriminator = union.get("discriminator")
        reference = _reference_in(branch)
        if not (isinstance(discriminator, dict) and reference):
            return None
        mapping = discriminator.get("mapping")
        pairs = mapping.items() if isinstance(mapping, dict) else ()
        tags = [tag for tag, target in pairs if name_in(str(target)) == name_in(reference)]
        name = text_at(discriminator, "propertyName")
        if not (name and tags):
            return None
        tag = {"properties": {name: {"enum": tags}}}
        return self._tags.setdefault(repr(tag), tag)  # Parts are told apart by their identities.


def without_echo(name: str, schema: Schema | bool) -> Schema | bool:
    """Generators describe order_id as "order_id" or "Order Id", which only costs tokens."""

    def letters(text: str) -> str:
        return re.sub(r"[\s_-]", "", text).lower()

    if isinstance(schema, bool) or letters(schema.get("description", "")) != letters(name):
        return schema
    return {keyword: rule for keyword, rule in schema.items() if keyword != "description"}


def _finished(schema: Schema, parts: list[Object]) -> Schema:
    if any(map(allows_null, parts)):
        schema = keywords.or_null(schema)
    return keywords.with_remarks(schema, parts)


def _only_requires(branch: object) -> bool:
    return isinstance(branch, dict) and set(branch) == {"required"}


def _key(parts: Parts) -> tuple[int, ...]:
    return tuple(map(id, parts.ruling))


def _names_used(text: str) -> list[str]:
    return list(dict.fromkeys(_USE.findall(text)))


def _reference_in(schema: object) -> Reference | None:
    reference = schema.get("$ref") if isinstance(schema, dict) else None
    return reference if isinstance(reference, Reference) else None
