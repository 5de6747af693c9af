"""Encodes the JSON that goes to a client."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import Response

from react_agent.support.text import well_formed

JsonObject = dict[str, Any]

# JSON allows these as they are, but many clients split a stream's lines at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def encode(data: object) -> bytes:
    text = json.dumps(data, ensure_ascii=False)
    return (text if text.isascii() else well_formed(text).translate(_LINE_ENDS)).encode()


def json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return Response(encode(data), status, headers, "application/json")
