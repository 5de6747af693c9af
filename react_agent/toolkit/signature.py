"""A schema in short: its types on one line, and a note for all else that it says of each part.

Nothing is lost. A keyword that this module does not know is written out in a note, and a schema
that has no faithful short form, or none that is shorter, is given as its JSON.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from react_agent.support import exact_json
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import Schema

_DEEPEST = 20
_LONGEST_REPEATED = 5  # choices. A longer list is written once.
_SPARE_CHARACTERS = 1000  # by which a short form may be longer than the JSON
_PLAIN_NAME = re.compile(r"[\w$@./-]+")
_UNIONS = ("anyOf", "oneOf")
# The line itself shows these.
_IN_SHAPE = {"properties", "required", "items", "prefixItems", "additionalItems", "nullable"}
_IN_SHAPE |= {"additionalProperties", "default", *_UNIONS}
# These say nothing of which values fit.
_NOISE = {"$defs", "definitions", "$schema", "$id", "$comment", "xml", "externalDocs"}
_WORDS = {"description", "title"}
_NO_DEFAULT: tuple[Any, ...] = (None, "", [], {})


class Short(NamedTuple):
    line: str
    notes: list[str]  # each is `path: remarks`, or only the remarks if they are about the whole


class _NoShortForm(Exception):
    pass


def signature(name: str, parameters: Schema) -> Short:
    """Such as `fare(to: string, seat?: "aisle" | "window" = "aisle")`."""
    writer = _Writer(parameters)
    try:
        forms = [f"{name}({fields})" for fields in writer.top_level_fields()]
    except _NoShortForm:
        return Short(f"{name}(...)", [_as_json(parameters)])
    return Short(" or ".join(dict.fromkeys(forms)), list(writer.notes))


def shape(schema: Schema) -> Short:
    """Such as `[{to: string, seat?: "aisle" | "window"}]`."""
    writer = _Writer(schema)
    try:
        return Short(writer.shape(schema, "", depth=0), list(writer.notes))
    except _NoShortForm:
        return Short(_as_json(schema), [])


class _Writer:
    """Writes each object or list of one schema once, however often a `$ref` leads to it."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._room = len(exact_json.dumps(root)) + _SPARE_CHARACTERS
        self._paths: dict[object, str] = {}  # of the parts that have been written
        self.notes: dict[str, None] = {}  # in order, and each once

    def top_level_fields(self) -> Iterator[str]:
        """Those of each form that the arguments may take."""
        for branch in self._branches(self._root):
            self._note(branch, "")
            self._paths[_identity(branch)] = "the whole"
            yield self._fields(branch, "", depth=0)

    def shape(self, part: object, path: str, depth: int) -> str:
        if depth > _DEEPEST:
            raise _NoShortForm
        branches = self._branches(part)
        whole = branches[0] if len(branches) == 1 else schemas.flatten(part, self._root)
        self._note(whole, path)
        # Two objects may have a field of the same name, so each is known by its place: `pay#2`.
        are_numbered = sum(bool(_members(each)) for each in branches) > 1
        names = []
        for number, branch in enumerate(branches, 1):
            own_path = f"{path}#{number}" if are_numbered else path
            if branch is not whole:
                subject = " = ".join(filter(None, [own_path, " | ".join(_choices(branch))]))
                self._note(branch, subject, but=_remarks(whole, path))
            names += self._names(branch, own_path, depth)
        return " | ".join(dict.fromkeys(names))

    def _branches(self, part: object) -> list[Schema]:
        """Merging a schema's pieces keeps only one value of each keyword, so they must agree."""
        pieces = list(_pieces(part, self._root, set()))
        shared = [_without_unions(each) for each in pieces]
        unions = [each[key] for each in pieces for key in _UNIONS if schemas.list_at(each, key)]
        alternatives = [list(_pieces(each, self._root, set())) for own in unions for each in own]
        if len(unions) > 1 or not all(_agree([*shared, *each]) for each in [[], *alternatives]):
            raise _NoShortForm
        return schemas.branches_of(part, self._root)

    def _names(self, branch: Schema, path: str, depth: int) -> list[str]:
        types = schemas.types_of(branch)
        choices = _choices(branch)
        is_object = _has_fields(branch)
        is_list = any(schemas.items_of(branch)) and ("array" in types or not types)
        if len(choices) > _LONGEST_REPEATED or (not choices and (is_object or is_list)):
            if (identity := _identity(branch)) in self._paths:
                return [self._spend(f"same as {self._paths[identity]}")]
            self._paths[identity] = path or "the whole"
        if choices:
            return list(map(self._spend, choices))
        if is_object:
            forms = {"object": f"{{{self._fields(branch, path, depth)}}}"}
        elif is_list:
            forms = {"array": f"[{self._items(branch, path, depth)}]"}
        else:
            forms = {"string": "date"} if branch.get("format") == "date" else {}
        return [*forms.values(), *(each for each in types if each not in forms)] or ["any"]

    def _fields(self, schema: Schema, path: str, depth: int) -> str:
        required = dict.fromkeys(schemas.required_of(schema))
        parts = schemas.properties_of(schema)
        fields = []
        for name in parts | required:
            part = parts.get(name, True)
            shown = name if _PLAIN_NAME.fullmatch(name) else exact_json.dumps(name)
            label = self._spend(f"{shown}: " if name in required else f"{shown}?: ")
            types = self.shape(part, _within(path, shown), depth + 1)
            default = schemas.flatten(part, self._root).get("default")
            preset = "" if default in _NO_DEFAULT else f" = {exact_json.dumps(default)}"
            fields.append(f"{label}{types}{self._spend(preset)}")
        if others := schema.get("additionalProperties"):
            fields.append(f"[any key]: {self.shape(others, _within(path, '*'), depth + 1)}")
        return ", ".join(fields)

    def _items(self, schema: Schema, path: str, depth: int) -> str:
        first, rest = schemas.items_of(schema)
        items = [self.shape(part, f"{path}[{n}]", depth + 1) for n, part in enumerate(first)]
        if rest:
            items.append(("..." if first else "") + self.shape(rest, f"{path}[]", depth + 1))
        return ", ".join(items)

    def _note(self, schema: Schema, subject: str, *, but: list[str] | None = None) -> None:
        remarks = "; ".join(each for each in _remarks(schema, subject) if each not in (but or ()))
        if '"$ref": ' in remarks:  # What it points at would not be shown.
            raise _NoShortForm
        if remarks:
            self.notes[self._spend(f"{subject}: {remarks}" if subject else remarks)] = None

    def _spend(self, text: str) -> str:
        """Count what is written, which also bounds the time."""
        self._room -= len(text) + 1
        if self._room < 0:
            raise _NoShortForm
        return text


def _as_json(schema: Schema) -> str:
    return f"JSON Schema: {exact_json.dumps(schema)}"


def _within(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _choices(schema: Schema) -> list[str]:
    return list(map(exact_json.dumps, schemas.choices_of(schema)))


def _has_fields(schema: Schema) -> bool:
    others = schema.get("additionalProperties")
    has_typed_others = isinstance(others, dict) and others
    return bool(schemas.properties_of(schema) or schemas.required_of(schema) or has_typed_others)


def _members(schema: Schema) -> list[Any]:
    """The schemas of what an object or a list holds."""
    first, rest = schemas.items_of(schema)
    parts = [*schemas.properties_of(schema).values(), *first, rest]
    return [each for each in [*parts, schema.get("additionalProperties")] if each]


def _identity(schema: Schema) -> object:
    """What tells one definition from another. A `$ref` gives the very same parts each time."""
    parts = map(id, [schema.get("enum"), *_members(schema)])
    names = [*schemas.properties_of(schema), "", *schemas.required_of(schema)]
    return (*parts, *names, *schemas.types_of(schema))


def _pieces(part: object, root: Schema, seen: set[int]) -> Iterator[Schema]:
    """A schema, and those that its `$ref` and its `allOf` add to it."""
    if isinstance(part, dict) and id(part) not in seen:
        seen.add(id(part))
        yield part
        targets = [schemas.target_of(part["$ref"], root)] if "$ref" in part else []
        for each in [*targets, *schemas.list_at(part, "allOf")]:
            yield from _pieces(each, root, seen)


def _without_unions(schema: Schema) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in _UNIONS}


def _agree(pieces: list[Schema]) -> bool:
    """Whether no two give one constraint, or one property, in different ways."""
    merging = {"$ref", "allOf", "required", "properties", "default", "example", "examples"}
    ignored = merging | _NOISE | _WORDS
    said: dict[object, object] = {}
    for piece in pieces if len(pieces) > 1 else ():
        properties = {(name,): part for name, part in schemas.properties_of(piece).items()}
        for key, value in [*piece.items(), *properties.items()]:
            if key not in ignored and said.setdefault(key, value) != value:
                return False
    return True


def _remarks(schema: Schema, path: str) -> list[str]:
    """Its description, and then each keyword that the line does not show."""
    types = schemas.types_of(schema)
    shown = _IN_SHAPE | _NOISE | _WORDS
    if types:
        shown |= {"type"}
    if schemas.choices_of(schema):
        shown |= {"enum", "const"}
    is_number_size = schema.get("format") in ("int32", "int64", "float", "double")
    if schema.get("format") == "date" or (is_number_size and "string" not in types):
        shown |= {"format"}
    remarks = [" ".join(str(schema.get("description") or _telling_title(schema, path)).split())]
    for keyword, value in schema.items():
        if keyword not in shown:
            is_plain = isinstance(value, str) and value.isprintable()
            remarks.append(f"{keyword} {value if is_plain else exact_json.dumps(value)}")
    return list(filter(None, remarks))


def _telling_title(schema: Schema, path: str) -> str:
    """A title stands in for a description, unless it was only made from the name."""
    title = str(schema.get("title") or "")
    name = path.rpartition(".")[2]
    is_same = re.sub(r"[\W_]", "", title).lower() == re.sub(r"[\W_]", "", name).lower()
    return "" if is_same or not path else title
