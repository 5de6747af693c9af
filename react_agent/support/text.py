"""Measuring, cutting and checking text."""

import math
from urllib.parse import urlsplit


def estimate_tokens(text: str) -> int:
    """A count that errs high for common tokenizers: 3.5 ASCII characters, or one Chinese one, to a token."""
    plain = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 3.5) + len(text) - plain


def head(text: str, tokens: int) -> str:
    """The start of `text` that fits in about that many tokens."""
    text = text[: int(tokens * 3.5)]
    while (size := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // size]
    return text


def tail(text: str, tokens: int) -> str:
    """The end of `text` that fits in about that many tokens."""
    return head(text[: -tokens * 4 - 1 : -1], tokens)[::-1]


def is_web_address(text: str) -> bool:
    try:
        host = ((parts := urlsplit(text)).hostname or "").encode("idna")
        return parts.scheme in ("http", "https") and host != b"" and parts.port != 0
    except ValueError:
        return False


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no file, database or request can hold."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
