"""Encodes a request's body as JSON, a form, a multipart form or plain text."""

from collections.abc import Container, Iterator
from typing import Any
from urllib.parse import unquote

import httpx

from react_agent.errors import ToolError
from react_agent.support import exact_json
from react_agent.support.language import say
from react_agent.tools.openapi.parameters import FORM, JSON, MULTIPART, Body
from react_agent.tools.openapi.styles import Style, as_text, in_query

_Part = tuple[str, tuple[str | None, bytes, str | None]]  # name, (filename, content, type)

_REPEATED = Style(name="form", explode=True)
_AS_JSON = Style(name="form", explode=False, is_json=True)


def encoded(body: Body, value: Any, files: Container[str]) -> tuple[bytes, str]:
    """The content and its Content-Type. `files` names the fields that hold a file's content."""
    if body.kind == JSON:
        return exact_json.dumps(value).encode(), body.media_type
    if body.kind == MULTIPART:
        return _multipart(body, _fields(value), files)
    if body.kind == FORM and not isinstance(value, str):
        fields = _fields(value).items()
        pairs = [pair for name, each in fields for pair in _form_pairs(body, name, each)]
        return "&".join(pairs).encode(), body.media_type
    charset = "; charset=utf-8" if body.kind.startswith("text/") else ""
    return as_text(value).encode(), body.media_type + charset


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ToolError(say("The body must be an object, with the fields of the form."))
    return {name: each for name, each in value.items() if each is not None}


def _form_pairs(body: Body, name: str, value: Any) -> list[str]:
    """Where the document gives no style, a list is repeated and an object is JSON."""
    is_json = isinstance(value, dict) or body.content_types.get(name, "").endswith("json")
    return in_query(name, value, body.styles.get(name, _AS_JSON if is_json else _REPEATED))


def _multipart(body: Body, fields: dict[str, Any], files: Container[str]) -> tuple[bytes, str]:
    parts = [
        part
        for name, value in fields.items()
        for part in _parts(body, name, value, is_file=name in files)
    ]
    if not parts:  # httpx would send no form at all.
        return b"--none--\r\n", f"{MULTIPART}; boundary=none"
    request = httpx.Request("POST", "/", files=parts)
    return request.read(), request.headers["content-type"]


def _parts(body: Body, name: str, value: Any, *, is_file: bool) -> Iterator[_Part]:
    if name in body.styles and not is_file:
        for pair in in_query(name, value, body.styles[name]):
            key, _, text = pair.partition("=")
            yield unquote(key), (None, unquote(text).encode(), None)
        return
    declared = body.content_types.get(name, "").partition(",")[0].strip()
    content_type = declared if declared and "*" not in declared else None
    is_one_json = declared.endswith("json") and not is_file
    for item in value if isinstance(value, list) and not is_one_json else [value]:
        usual = JSON if isinstance(item, dict | list) else None
        yield name, (name if is_file else None, as_text(item).encode(), content_type or usual)
