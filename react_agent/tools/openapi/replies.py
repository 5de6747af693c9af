"""Turns a service's reply into the text that the model gets."""

import json
import re
from contextlib import suppress

from react_agent.support.files import decode
from react_agent.support.language import say
from react_agent.support.secrets import is_secret_name
from react_agent.tools.openapi.transport import Reply

MOST_MEGABYTES = 9  # A run keeps ten million characters of a result.

_BINARY = re.compile(r"(?:image|audio|video|font)/(?!.*\+xml)|application/(?:pdf|zip|gzip)$")
_ESCAPES = re.compile(
    r"""
      (?P<characters> (?: \\u [0-9a-fA-F]{4} )+ )   # \u8ba2\u5355
    | \\\\                                          # a backslash, so that \\u8ba2 is no escape
    """,
    re.VERBOSE,
)
_ABOUT_THE_CONNECTION = {"connection", "date", "keep-alive", "server", "transfer-encoding", "vary"}


def status_of(reply: Reply) -> str:
    return f"HTTP {reply.status} {reply.reason}".strip()


def body_of(reply: Reply) -> str:
    """The body as it was sent, or else what can be said of it, without the user's keys."""
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    text = _text_of(reply, media_type)
    if media_type.endswith("json"):
        return reply.mask.hide_in_json(_ESCAPES.sub(_unescaped, text))
    return reply.mask.hide(text)


def _text_of(reply: Reply, media_type: str) -> str:
    if reply.body is None:
        return say(
            "{}. The reply is over {} MB, and was not kept. Ask for less at a time.",
            status_of(reply),
            MOST_MEGABYTES,
        )
    if not reply.body:
        return ""
    text = None if _BINARY.match(media_type) else _decoded(reply.body, reply.charset)
    if text is None:
        return say(
            "{}. The reply is {} bytes of {}, which cannot be shown.",
            status_of(reply),
            len(reply.body),
            media_type or "application/octet-stream",
        )
    return text


def headers_of(reply: Reply) -> str:
    """The status and the headers, which are all that a reply with no body has to say."""
    lines = [
        f"{name}: {value}"
        for name, value in reply.headers.items()
        if name not in _ABOUT_THE_CONNECTION and not is_secret_name(name)
    ]
    return "\n".join([status_of(reply), *lines])


def _decoded(body: bytes, charset: str | None) -> str | None:
    with suppress(LookupError, UnicodeError):
        text = body.decode(charset or "utf-8")
        if "\0" not in text:
            return text.removeprefix("\ufeff")
    return decode(body)


def _unescaped(found: re.Match[str]) -> str:
    """Models read 订单 better than its escapes. The JSON is not parsed, so no number changes."""
    if not found["characters"]:
        return found[0]
    characters = json.loads(f'"{found[0]}"')
    return json.dumps(characters, ensure_ascii=False)[1:-1]
