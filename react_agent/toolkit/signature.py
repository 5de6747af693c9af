"""A schema in short: its types on one line, and a note for all else that it says of each part.

That takes under half the tokens of its JSON. A keyword that this module does not know is not lost,
since it is written out in a note.
"""

import re
from typing import Any, NamedTuple

from react_agent.support import exact_json
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import Schema

_DEEPEST = 30
_PLAIN_NAME = re.compile(r"[\w$@./-]+")
# The line itself shows these.
_IN_SHAPE = {"properties", "required", "items", "prefixItems", "additionalItems", "nullable"}
_IN_SHAPE |= {"additionalProperties", "anyOf", "oneOf", "default"}
# These say nothing of which values fit.
_NOISE = {"$defs", "definitions", "$schema", "$id", "$comment", "xml", "externalDocs"}
_SELF_EVIDENT_FORMATS = ("date", "int32", "int64", "float", "double")
_NO_DEFAULT: tuple[Any, ...] = (None, "", [], {})


class Short(NamedTuple):
    line: str
    notes: list[str]  # each is `path: remarks`, or only the remarks if they are about the whole


def signature(name: str, parameters: Schema) -> Short:
    """Such as `fare(to: string, seat?: "aisle" | "window" = "aisle")`."""
    writer = _Writer(parameters)
    forms = []
    for branch in schemas.branches_of(parameters, parameters):
        writer.note(branch, "")
        writer.met_before(branch, "")
        forms.append(f"{name}({writer.fields(branch, '', depth=0)})")
    return Short(" or ".join(dict.fromkeys(forms)), list(writer.notes))


def shape(schema: Schema) -> Short:
    """Such as `[{to: string, seat?: "aisle" | "window"}]`."""
    writer = _Writer(schema)
    return Short(writer.shape(schema, "", depth=0), list(writer.notes))


class _Writer:
    """Writes each object or list of one schema once, however often a `$ref` leads to it."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._paths: dict[object, str] = {}  # of the objects and the lists that have been written
        self.notes: dict[str, None] = {}  # in order, and each once

    def shape(self, part: object, path: str, depth: int) -> str:
        if depth > _DEEPEST:
            return "any"
        whole = schemas.flatten(part, self._root)
        branches = schemas.branches_of(whole, self._root)
        self.note(branches[0] if len(branches) == 1 else whole, path)
        names = []
        for branch in branches:
            own = self._names(branch, path, depth)
            if len(branches) > 1:
                self.note(branch, path, beside=whole, label=" | ".join(_choices(branch)))
            names += own
        return " | ".join(dict.fromkeys(names))

    def fields(self, schema: Schema, path: str, depth: int) -> str:
        required = schemas.required_of(schema)
        parts = schemas.properties_of(schema)
        fields = []
        for name in dict.fromkeys([*parts, *required]):
            part = parts.get(name, True)
            shown = name if _PLAIN_NAME.fullmatch(name) else exact_json.dumps(name)
            mark = "" if name in required else "?"
            types = self.shape(part, _within(path, shown), depth + 1)
            default = schemas.flatten(part, self._root).get("default")
            preset = "" if default in _NO_DEFAULT else f" = {exact_json.dumps(default)}"
            fields.append(f"{shown}{mark}: {types}{preset}")
        if others := schema.get("additionalProperties"):
            fields.append(f"[any key]: {self.shape(others, _within(path, '*'), depth + 1)}")
        return ", ".join(fields)

    def note(
        self, schema: Schema, path: str, *, beside: Schema | None = None, label: str = ""
    ) -> None:
        """For one of a union's branches, `beside` is the union, whose own remarks are noted."""
        known = _remarks(beside or {}, path)
        remarks = "; ".join(each for each in _remarks(schema, path) if each not in known)
        if remarks:
            subject = " = ".join(filter(None, [path, label]))
            self.notes[f"{subject}: {remarks}" if subject else remarks] = None

    def met_before(self, schema: Schema, path: str) -> str:
        """Words for an object or a list that has been written, or nothing if this is its first."""
        first, rest = schemas.items_of(schema)
        properties = schemas.properties_of(schema)
        # A `$ref` gives the very same parts each time.
        parts = [*properties.values(), *first, rest, schema.get("additionalProperties")]
        key = (tuple(properties), tuple(map(id, parts)), tuple(schemas.required_of(schema)))
        if key in self._paths:
            return f"same as {self._paths[key] or 'the whole'}"
        self._paths[key] = path
        return ""

    def _names(self, branch: Schema, path: str, depth: int) -> list[str]:
        if choices := _choices(branch):
            return choices
        types = schemas.types_of(branch)
        first, rest = schemas.items_of(branch)
        has_values = isinstance(branch.get("additionalProperties"), dict)
        if schemas.properties_of(branch) or (has_values and branch["additionalProperties"]):
            own = "object"
            written = self.met_before(branch, path) or f"{{{self.fields(branch, path, depth)}}}"
        elif (first or rest) and ("array" in types or not types):
            own = "array"
            written = self.met_before(branch, path) or f"[{self._items(branch, path, depth)}]"
        elif branch.get("format") == "date":
            own = "string"
            written = "date"
        else:
            return types or ["any"]
        return [written, *(each for each in types if each != own)]

    def _items(self, schema: Schema, path: str, depth: int) -> str:
        first, rest = schemas.items_of(schema)
        items = [self.shape(part, f"{path}[{n}]", depth + 1) for n, part in enumerate(first)]
        if rest:
            items.append(("..." if first else "") + self.shape(rest, f"{path}[]", depth + 1))
        return ", ".join(items)


def _within(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _choices(schema: Schema) -> list[str]:
    return list(map(exact_json.dumps, schemas.choices_of(schema)))


def _remarks(schema: Schema, path: str) -> list[str]:
    """Its description, and then each keyword that the line does not show."""
    shown = _IN_SHAPE | _NOISE | {"description", "title"}
    if schemas.types_of(schema):
        shown |= {"type"}
    if schemas.choices_of(schema):
        shown |= {"enum", "const"}
    if schema.get("format") in _SELF_EVIDENT_FORMATS:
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
