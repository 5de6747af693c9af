"""Gathers the parts that a schema is made of, through `$ref` and `allOf`."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from react_agent.toolkit.schema import list_at
from react_agent.tools.openapi.data import Object, Reference
from react_agent.tools.openapi.document import Document
from react_agent.tools.openapi.keywords import RULES

UNIONS = ("anyOf", "oneOf")


@dataclass
class Parts:
    """A value must fit them all. The outermost come first."""

    ruling: list[Object] = field(default_factory=list)  # those that limit the value
    remarking: list[Object] = field(default_factory=list)  # those that only describe it
    name: str = ""  # of the first that was referred to

    @property
    def is_read_only(self) -> bool:
        return any(part.get("readOnly") is True for part in [*self.remarking, *self.ruling])


def gather(document: Document, schemas: list[Any]) -> Parts:
    parts = Parts()
    seen = set()
    waiting = list(reversed(schemas))
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        inner = list(list_at(part, "allOf"))
        rules = part.keys() & RULES
        for union in UNIONS:
            branches = [each for each in list_at(part, union) if not _is_null(each)]
            if len(branches) == 1:  # FastAPI writes an optional X as X or null.
                inner += branches
                rules.remove(union)
        if isinstance(part.get("$ref"), Reference):
            inner.insert(0, document.target(part["$ref"]))
            parts.name = parts.name or name_in(part["$ref"])
        (parts.ruling if rules else parts.remarking).append(part)
        waiting += reversed(inner)
    return parts


def name_in(reference: str) -> str:
    return unquote(reference).rpartition("/")[2]


def alternatives(part: Object, union: str) -> list[Any]:
    """The branches of a union but null, unless `gather` has taken its only one as a part."""
    branches = [each for each in list_at(part, union) if not _is_null(each)]
    return branches if len(branches) > 1 else []


def allows_null(part: Object) -> bool:
    is_marked = part.get("nullable") is True or part.get("x-nullable") is True
    return is_marked or any(_is_null(each) for union in UNIONS for each in list_at(part, union))


def _is_null(branch: object) -> bool:
    return isinstance(branch, dict) and branch.get("type", "") in ("null", None)
