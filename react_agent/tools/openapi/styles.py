"""Writes a value as a parameter's style says. Most styles are those of URI templates (RFC 6570)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

from uritemplate import expand

from react_agent.errors import ToolError
from react_agent.support import exact_json
from react_agent.support.language import say

# `tabDelimited` is our name for Swagger's tsv.
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_OPERATORS = {"label": ".", "matrix": ";"}
STYLES = {"simple", "form", "deepObject", "cookie", *_OPERATORS, *_DELIMITERS}
# The escapes of / : ? @ ! $ ' ( ) * , [ ] and =, none of which can end a value in a query.
_HARMLESS_RESERVED = re.compile("%(?:2F|3A|3F|40|21|24|27|28|29|2A|2C|5B|5D|3D)")


@dataclass(frozen=True, kw_only=True)
class Style:
    name: str
    explode: bool
    allow_reserved: bool = False
    is_json: bool = False  # The value is written as one JSON text.


def as_text(value: Any) -> str:
    if isinstance(value, float):  # Few services would read 1e-05 in a query.
        return format(Decimal(repr(value)), "f")
    return value if isinstance(value, str) else exact_json.dumps(value)


def in_path(name: str, value: Any, style: Style) -> str:
    """The value for a path, with everything in it escaped."""
    variable = _variable(name) if style.name == "matrix" else "value"
    return _expanded(_OPERATORS.get(style.name, ""), variable, _prepared(name, value, style), style)


def in_header(name: str, value: Any, style: Style) -> str:
    return unquote(_expanded("", "value", _prepared(name, value, style), style))


def in_query(name: str, value: Any, style: Style) -> list[str]:
    """The escaped name=value pairs for a query, a form or cookies."""
    if value is None:
        return []
    if style.name == "deepObject" and not style.is_json:
        return [f"{_variable(key)}={quote(text, safe='')}" for key, text in _deep(name, value)]
    if isinstance(value, dict) and style.explode and not style.is_json:
        return [pair for key, member in value.items() for pair in _pairs(key, member, style)]
    return _pairs(name, value, style)


def _pairs(name: str, value: Any, style: Style) -> list[str]:
    if value is None or not name:
        return []
    if isinstance(value, dict) and style.explode and not style.is_json:
        value = as_text(value)  # No style spreads an object that is inside another.
    query = _expanded("?", _variable(name), _prepared(name, value, style), style)
    if style.allow_reserved:
        query = _HARMLESS_RESERVED.sub(lambda escape: unquote(escape[0]), query)
    return query.removeprefix("?").split("&") if query else []


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Such as filter[tags][0] and its value."""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", member)
    elif value is not None:
        yield name, as_text(value)


def _prepared(name: str, value: Any, style: Style) -> Any:
    """A text, a list of texts or a list of pairs, which is what a template takes."""
    if style.is_json:
        return exact_json.dumps(value)
    if not isinstance(value, dict | list):
        return as_text(value)
    prepared: list[Any]
    if isinstance(value, dict):
        prepared = [(key, as_text(each)) for key, each in value.items() if each is not None]
        texts = [text for pair in prepared for text in pair]
    else:
        prepared = [as_text(each) for each in value if each is not None]
        texts = prepared
    delimiter = _DELIMITERS.get(style.name)
    if not (delimiter and texts) or style.explode:
        return prepared
    if any(delimiter in text for text in texts):
        raise ToolError(say("No item of {} may hold {!r}, which separates them.", name, delimiter))
    return delimiter.join(texts)


def _expanded(operator: str, variable: str, value: Any, style: Style) -> str:
    modifier = "*" if style.explode else ""
    return expand(f"{{{operator}{variable}{modifier}}}", {variable: value})


def _variable(name: str) -> str:
    """A name such as `page[size]` must be escaped, both for a template and for an address."""
    return quote(name, safe="")
