"""Small helpers for stepping through a text with regular expressions."""

import re

BLANK = r"[^\S\n]"  # white space within a line
ANYWHERE = re.compile("")
SPACE = re.compile(r"\s*")


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Where a match at `at` ends, or `at` if there is none."""
    match = pattern.match(text, at)
    return match.end() if match else at


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end
