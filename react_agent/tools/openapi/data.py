"""A document's data: a checked copy of it, and safe ways to look inside."""

import math
from collections.abc import Iterable, Mapping
from gettext import gettext as _
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.text import well_formed

Object = dict[str, Any]


class Reference(str):
    """The text of a `$ref`, which knows the address of the file that it was written in."""

    base: str


def checked_copy(data: object, *, name: str, address: str, largest: int) -> Any:
    """A copy that holds only JSON's types, in which each `$ref` is a `Reference`.

    What a YAML alias shares stays shared. Written out, the data may have `largest` characters.
    """
    try:
        copied, size = _Copier(address).copy(data)
    except RecursionError:
        raise UsageError(_("{} is nested too deeply, or holds itself.").format(name)) from None
    if size > largest:
        message = _("{} is too large once its YAML aliases are written out. Use $ref for them.")
        raise UsageError(message.format(name))
    return copied


class _Copier:
    def __init__(self, address: str) -> None:
        self._address = address
        self._copies: dict[int, tuple[Any, int]] = {}  # by the identity of the original
        self._originals: list[object] = []  # are kept, so that no identity is used again

    def copy(self, value: object) -> tuple[Any, int]:
        """The copy, and about how many characters it would have if written out."""
        if isinstance(value, str):
            return well_formed(value), len(value) + 1
        if not isinstance(value, Mapping | list | tuple):
            return _scalar(value), 1
        if id(value) not in self._copies:
            copy = self._object(value) if isinstance(value, Mapping) else self._array(value)
            self._copies[id(value)] = copy
            self._originals.append(value)
        return self._copies[id(value)]

    def _array(self, items: Iterable[object]) -> tuple[list[Any], int]:
        copies = list(map(self.copy, items))
        return [item for item, _size in copies], 1 + sum(size for _item, size in copies)

    def _object(self, value: Mapping[Any, Any]) -> tuple[Object, int]:
        items, size = self._array(value.values())
        members = dict(zip(map(str, value), items, strict=True))
        if isinstance(members.get("$ref"), str):
            members["$ref"] = Reference(members["$ref"])
            members["$ref"].base = self._address
        return members, size + sum(map(len, members))


def _scalar(value: object) -> object:
    is_json = value is None or isinstance(value, int)
    return value if is_json or (isinstance(value, float) and math.isfinite(value)) else str(value)


def object_at(data: Object, key: str) -> Object:
    value = data.get(key) or {}
    if not isinstance(value, dict):
        raise UsageError(_('"{}" must be an object.').format(key))
    return value


def array_at(data: Object, key: str) -> list[Any]:
    value = data.get(key) or []
    if not isinstance(value, list):
        raise UsageError(_('"{}" must be a list.').format(key))
    return value


def text_at(data: Object, key: str) -> str:
    """A number counts as text, since YAML makes one of `name: 123`."""
    value = data.get(key)
    return str(value).strip() if isinstance(value, str | int | float) else ""


def joined(*texts: str) -> str:
    """Descriptions as one text, without any that an earlier one already holds."""
    kept: list[str] = []
    for text in filter(None, texts):
        if not any(text in earlier for earlier in kept):
            kept.append(text)
    return "\n".join(kept)
