"""Lays text out for a terminal, where a Chinese character takes two columns."""

import re
from unicodedata import east_asian_width

# A line may break before or after each of these pieces.
_PIECE = re.compile(
    r"""
    [ ]* [（《]*                                # A line never ends with an opening bracket,
    (?: [^\s\u2e80-\uffef]+ | \S )              # or inside a word, but may after any 字.
    [，。、；：！？）》]*                       # It never starts with a closing mark.
    """,
    re.VERBOSE,
)


def width_of(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def padded(text: str, width: int) -> str:
    """The text, followed by enough spaces to fill that many columns."""
    return text + " " * (width - width_of(text))


def right_aligned(text: str, width: int) -> str:
    return " " * (width - width_of(text)) + text


def wrapped(text: str, width: int) -> list[str]:
    """A paragraph's lines. A word that is wider than a line stays whole."""
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1] and width_of(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines
