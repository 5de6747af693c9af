"""Lists a document's operations, and gives each a name and a description."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

from react_agent.errors import UsageError
from react_agent.toolkit.schema import list_at
from react_agent.tools.openapi.data import Object, joined, object_at, text_at
from react_agent.tools.openapi.document import Document

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")
_LONGEST_NAME = 120


@dataclass(frozen=True, kw_only=True)
class Operation:
    method: str  # in capitals
    path: str
    data: Object
    path_item: Object
    fault: str = ""  # why it cannot be read at all
    name: str = ""
    description: str = ""

    @property
    def id(self) -> str:
        return text_at(self.data, "operationId")

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}".strip()


def operations_in(document: Document) -> list[Operation]:
    operations = []
    for path, item in object_at(document.data, "paths").items():
        if not path.startswith("x-") and item is not None:
            operations += _operations_at(document, path, item)
    texts = [_text_of(operation) for operation in operations]
    uses = Counter(texts)
    return [
        replace(operation, name=name, description=_described(operation, text, uses[text]))
        for operation, name, text in zip(operations, _names(operations), texts, strict=True)
    ]


def plain_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:_LONGEST_NAME]


def unused(name: str, taken: set[str]) -> str:
    """The name, with a number if it needs one. It is added to those that are taken."""
    numbered = (f"{name}_{number}" for number in count(2))
    free = name if name not in taken else next(each for each in numbered if each not in taken)
    taken.add(free)
    return free


def _operations_at(document: Document, path: str, item: object) -> list[Operation]:
    try:
        path_item = document.resolved(item, path)
    except UsageError as error:
        return [Operation(method="", path=path, data={}, path_item={}, fault=str(error))]
    operations = []
    for method, data in path_item.items():
        if method.lower() not in _METHODS:
            continue
        operation = Operation(method=method.upper(), path=path, data={}, path_item=path_item)
        try:
            operations.append(replace(operation, data=document.resolved(data, method)))
        except UsageError as error:
            operations.append(replace(operation, fault=str(error)))
    return operations


def _names(operations: list[Operation]) -> list[str]:
    """Operations that share an id all get their routes too, so their order changes no name."""
    ids = [plain_name(operation.id) for operation in operations]
    uses = Counter(ids)
    taken = {name for name in ids if uses[name] == 1}
    names = []
    for operation, name in zip(operations, ids, strict=True):
        if not name or uses[name] > 1:
            with_route = plain_name(f"{name} {operation.method.lower()} {operation.path}")
            name = unused(with_route or "path", taken)
        names.append(name)
    return names


def _text_of(operation: Operation) -> str:
    def text_in(data: Object) -> str:
        summary = text_at(data, "summary")
        description = text_at(data, "description")
        return description if description.startswith(summary) else joined(summary, description)

    return text_in(operation.data) or text_in(operation.path_item)


def _described(operation: Operation, text: str, uses: int) -> str:
    """Generators often write only `list` or 查询. Then the tags and the route tell it apart."""
    if uses > 1 or text in operation.id:
        tags = [tag for tag in list_at(operation.data, "tags") if isinstance(tag, str)]
        text = f"{text} ({', '.join([*tags, operation.route])})".strip()
    return f"(deprecated) {text}" if operation.data.get("deprecated") is True else text
