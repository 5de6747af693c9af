"""Measuring, cutting and checking text."""

import math
import re
import string
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from urllib.parse import urlsplit

# Each byte of a text is one of these kinds. "u" stands for a byte of any character beyond ASCII.
_KINDS = {
    b"a": string.ascii_lowercase,
    b"A": string.ascii_uppercase,
    b"0": string.digits,
    b".": string.punctuation,
    b" ": " \t",
    b"n": "\n\r",
}
_KIND_OF_BYTE = b"".join(
    next((kind for kind, members in _KINDS.items() if chr(byte) in members), b"u")
    for byte in range(256)
)
# The tokens that each kind costs, and then what each change of kind adds. They are in sixtieths, so
# that sums are exact, and are fitted to Qwen's tokenizer, which spends a token on each digit.
_COSTS = {b"a": 13, b"A": 27, b"0": 60, b".": 39, b" ": 6, b"n": 36, b"u": 20}
_COSTS |= {b" 0": 54, b"0a": 48, b"0.": 21, b"aA": 96, b".a": 12, b" u": 30}
MOST_PER_TOKEN = 10  # characters, which is what a run of spaces comes to

_WORD = re.compile(
    r"[^\s"
    r"\x00-\x1f\x7f-\x9f"  # control codes, such as the one that starts a terminal's escape
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # marks that change the direction of text
    r"]+"
)


def one_line(text: str, limit: int = 200) -> str:
    """The text as one line of at most `limit` characters that is safe to print, log or store.

    White space and control characters become single spaces. A line that was cut ends in "…".
    Mask any secrets first, since half of one would not be recognised.
    """
    line = " ".join(word[0] for word in islice(_WORD.finditer(text), limit + 1))
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return well_formed(line)


def estimate_tokens(text: str) -> int:
    """It is close for figures, JSON and ids, and errs high for prose, code and Chinese."""
    kinds = text.encode("utf-8", "replace").translate(_KIND_OF_BYTE)
    return math.ceil(sum(cost * kinds.count(kind) for kind, cost in _COSTS.items()) / 60)


def fits(text: str, tokens: int) -> bool:
    """Whether it has at most so many tokens. A far longer text is not measured."""
    return len(text) <= tokens * MOST_PER_TOKEN and estimate_tokens(text) <= tokens


def head(text: str, tokens: int) -> str:
    """The start of `text` that fits in about that many tokens."""
    return text[: _longest_within(tokens, len(text), lambda length: text[:length])]


def tail(text: str, tokens: int) -> str:
    """The end of `text` that fits in about that many tokens."""
    length = _longest_within(tokens, len(text), lambda length: text[len(text) - length :])
    return text[len(text) - length :]


def _longest_within(tokens: int, most: int, part: Callable[[int], str]) -> int:
    lengths = range(1, min(most, tokens * MOST_PER_TOKEN) + 1)
    return bisect_right(lengths, tokens, key=lambda length: estimate_tokens(part(length)))


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        return parts.scheme in ("http", "https") and host != b"" and parts.port != 0
    except ValueError:
        return False


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no file, database or request can hold."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
