"""What a tool's schema shows of the kind of value that each parameter takes."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from react_agent.toolkit.schema import (
    branches_of,
    choices_of,
    flatten,
    json_types,
    properties_of,
    required_of,
)
from react_agent.toolkit.tool import Tool, parameters_in

_FREE_TEXT = re.compile(
    r"""
    (?: ^ | _ )
    (?: q | query | queries | keywords? | search | terms? | topic | question | problem | prompt
      | task | text | sql | expression | pattern | find | language | offset )
    $
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DATE_NAME = re.compile(
    r"(?:^|_)(?i:date|day|month|since|until|due|deadline|when|check_?in|check_?out)(?:_|$)|Date"
)
_DATE_WORDS = re.compile(r"(?i)\bdates?\b|YYYY-MM|日期")


class Parameter(NamedTuple):
    name: str
    types: set[str]  # in JSON Schema's words
    description: str
    is_required: bool
    default: object
    is_closed: bool  # The schema lists its values.
    is_date: bool

    @property
    def is_free_text(self) -> bool:
        """Whether the model is meant to write the value itself, as it writes a search."""
        return bool(_FREE_TEXT.search(self.name))


_KNOWN = WeakKeyDictionary[Tool, Mapping[str, Parameter]]()


def parameters_of(tool: Tool) -> Mapping[str, Parameter]:
    if tool not in _KNOWN:
        _KNOWN[tool] = _read(tool)
    return _KNOWN[tool]


def _read(tool: Tool) -> dict[str, Parameter]:
    root = parameters_in(tool)
    schema = flatten(root, root)
    required = required_of(schema)
    parameters = {}
    for name, part in properties_of(schema).items():
        own = flatten(part, root)
        branches = branches_of(part, root)
        types = json_types(part, root)
        description = str(own.get("description") or "")
        has_date_format = any(each.get("format") in ("date", "date-time") for each in branches)
        is_called_date = _DATE_NAME.search(name) or _DATE_WORDS.search(description)
        parameters[name] = Parameter(
            name=name,
            types=types,
            description=description,
            is_required=name in required,
            default=own.get("default"),
            is_closed="boolean" in types or any(map(choices_of, branches)),
            is_date=has_date_format or ("string" in types and bool(is_called_date)),
        )
    return parameters


def takes_date(tool: Tool) -> bool:
    parameters = parameters_of(tool).values()
    return any(each.is_date for each in parameters) or "YYYY-MM" in tool.description.upper()
