"""Bounds the JSON that comes from a client, and encodes the JSON that goes to one."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fastapi import Response

from react_agent.errors import UsageError
from react_agent.support.text import well_formed

JsonObject = dict[str, Any]

SMALL_BODY = 16_000  # bytes; the work on a larger one is kept off the event loop
_MOST_VALUES, _DEEPEST = 100_000, 100
_STRING_OR_MARK = re.compile(r'(?s)"(?:[^"\\]++|\\.)*+"?|([\[\]{},0-9])')

# JSON allows these as they are, but many clients split a stream's lines at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def check_json(text: str, subject: str, values: int = 0) -> int:
    """Refuse JSON that is too much to parse, since no other thread runs while the parser does.

    It returns the count of values, going on from `values`.
    """
    depth = 0
    for found in _STRING_OR_MARK.finditer(text):
        if not (mark := found[1]):
            continue
        depth += (mark in "[{") - (mark in "]}")
        values += mark not in "]}"  # Numbers are slow to convert, so each digit counts too.
        if depth > _DEEPEST:
            raise UsageError(f"{subject} nests more than {_DEEPEST} deep. Flatten it.")
        if values > _MOST_VALUES:
            raise UsageError(f"{subject} has more than {_MOST_VALUES:,} values and digits. Send fewer.")
    return values


def encode(data: object) -> bytes:
    text = json.dumps(data, ensure_ascii=False)
    return (text if text.isascii() else well_formed(text).translate(_LINE_ENDS)).encode()


def json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return Response(encode(data), status, headers, "application/json")
