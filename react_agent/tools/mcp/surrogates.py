"""Lets the SDK read a message with half an emoji, as a server sends when it cuts text short."""

import re
from typing import Any

from mcp import types

_ESCAPE = re.compile(
    r"""
      \\ud[89ab][0-9a-f]{2} \\ud[c-f][0-9a-f]{2}  # a whole pair: \ud83d\ude00
    | (?P<half> \\ud[89a-f][0-9a-f]{2} )          # one half alone: \ud83d
    | \\.                                         # any other, so that \\ud83d is no half
    """,
    re.VERBOSE | re.IGNORECASE,
)


def accept_half_characters() -> None:
    """Have each half of a character read as U+FFFD, where the SDK would reject the whole message.

    The SDK has no option for this, so we wrap the one parser that all its transports share.
    A message that it could read before is read the same.
    """
    adapter: Any = types.jsonrpc_message_adapter
    parse = adapter.validate_json
    adapter.validate_json = lambda message, **options: parse(_without_halves(message), **options)


def _without_halves(message: str | bytes) -> str:
    text = message if isinstance(message, str) else message.decode(errors="replace")
    return _ESCAPE.sub(lambda escape: "\ufffd" if escape["half"] else escape[0], text)
