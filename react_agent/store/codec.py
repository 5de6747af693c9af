"""Records as JSON, and back."""

import dataclasses
import json
from typing import Any, get_args

from react_agent.run.reading import Call, Problem, Reading
from react_agent.run.records import Reason, Record, Usage
from react_agent.support.text import well_formed

_KINDS = {kind.__name__: kind for kind in get_args(Record)}


def to_data(value: Any) -> Any:
    if isinstance(value, tuple):
        return [to_data(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    kind = {"type": type(value).__name__} if isinstance(value, Record) else {}
    return kind | {field.name: to_data(getattr(value, field.name)) for field in dataclasses.fields(value)}


def dumps(data: Any) -> str:
    return well_formed(json.dumps(data, ensure_ascii=False))


def from_data(data: dict[str, Any]) -> Record:
    fields = dict(data)
    record: Record = _build(_KINDS[fields.pop("type")], fields)
    return record


def _build(kind: Any, fields: dict[str, Any]) -> Any:
    return kind(**{name: _field(name, value) for name, value in fields.items()})


def _field(name: str, value: Any) -> Any:
    """A field's name tells its type, in every record."""
    match name:
        case _ if value is None:
            return None
        case "record":
            return from_data(value)
        case "reading" | "usage" | "problem" | "call":
            return _build({"reading": Reading, "usage": Usage, "problem": Problem, "call": Call}[name], value)
        case "calls":
            return tuple(_build(Call, call) for call in value)
        case "created":
            return tuple(value)
        case "reason":
            return Reason(value)
    return value
