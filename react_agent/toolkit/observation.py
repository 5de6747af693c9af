"""Turning whatever a tool returns into text for the model."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def as_text(result: object) -> str:
    """Text as it is, data as JSON, and anything else as it prints. This never raises."""
    for render in (_render, str):
        with suppress(Exception):
            # The round trip joins surrogate pairs, and replaces the lone halves that UTF-8 cannot hold.
            return render(result).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return f"<{type(result).__name__}>"


def _render(result: object) -> str:
    if result is None:
        return "Done."
    if type(result) is str:
        return result
    if isinstance(result, bytes | bytearray | memoryview):
        return _decode(bytes(result))
    from pydantic_core import to_jsonable_python

    data = to_jsonable_python(result, by_alias=False, fallback=_simplify)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _decode(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode()
    return f"<{len(data)} bytes of binary data>"


def _simplify(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # numpy's arrays and numbers
