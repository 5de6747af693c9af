"""Reads JSON as models write it: Python and JavaScript style, Chinese punctuation, raw newlines, bare quotes.

Repair libraries complete a value that was cut off and guess among readings. This refuses both.
"""

import re
from typing import Any

from react_agent.protocols.parser.decision import CutOff, Unreadable
from react_agent.protocols.parser.patterns import ANYWHERE, skip
from react_agent.protocols.parser.strings import QUOTES, read_string

MAX_DEPTH = 64
OPENERS = "{｛["

_GAP = r'(?:\s++|//[^\n"]{0,200}+(?=\n)|#\s[^\n"]{0,200}+(?=\n)|/\*[^*"]{0,200}+\*/)*+'
_COMMA = "[,，;；、]"
_KEY = r"""(?:["'“][^"'“”\n]{1,64}+["'”]|[^\W\d][\w-]{0,64}+)\s*+[:：=＝]"""
_SKIP_GAP = re.compile(_GAP)
_SKIP_COMMAS = re.compile(rf"(?:{_GAP}{_COMMA})*+{_GAP}")
_COLON = re.compile(r"=>|[:：=＝]")
_BARE_KEY = re.compile(r"[\w$\\.-]++(?: [\w]++){0,3}")
_KEYWORD = re.compile(r"""["']?([^\W\d]\w*+)["']?\s*+(?:[=＝](?!=)|[:：](?=\s*+["'“\d]))\s*+""")
_BARE_STOP = re.compile(r"""[(（)）\[\]{}｛｝,，;；\n"“]|\s(?://(?! ?[\d(])|#\s|/\*)""")
# What must follow a quote for it to end a string, in each place that a string can stand.
_AFTER_MEMBER = re.compile(
    rf"""{_GAP}(?:[}}｝]|\Z|{_COMMA}++{_GAP}(?:[}}｝"'“‘「]|\Z|{_KEY}))|(?=\s){_GAP}(?="){_KEY}"""
)
_AFTER_ITEM = re.compile(rf"{_GAP}(?:\]|{_COMMA}|\Z)")
_AFTER_ARGUMENT = re.compile(
    rf"""\s*+(?:[)）\]]|\Z|{_COMMA}\s*+(?:[)）"'“\d\[{{-]|\Z|True|False|None|{_KEY}))"""
)
# After a closing brace, signs that it did not really close the object.
_GOES_ON = re.compile(
    r"""[}\s]{0,8}[,，]\s*+["'“](?!thoughts|observation)\w+["'”]\s*+[:：]"""
    r"""|[^\n{"<]{0,200}+"[^\n{}"]{0,200}+"?\s*+\}"""
)


class Bare(str):
    """An unquoted value. The schema decides whether it is text or a literal, so `3.10` can stay as it is."""

    __slots__ = ()


def scan(text: str, at: int) -> tuple[Any, int]:
    """Read the object or list that opens at `at`, and say where it ends."""
    try:
        value, end = _Scanner(text, at).value(_AFTER_ITEM, 0)
    except Unreadable as error:
        # A text that is cut off may be the start of valid JSON, in which ” closes nothing.
        if isinstance(error, CutOff) or text.find("”", at, error.at) < 0:
            raise
        try:
            value, end = _Scanner(text, at, mixed_quotes=True).value(_AFTER_ITEM, 0)
        except Unreadable as second:
            raise max(error, second, key=lambda failure: failure.at) from None
    if isinstance(value, dict) and _GOES_ON.match(text, end):
        raise Unreadable(end)
    return value, end


def scan_arguments(text: str, at: int) -> tuple[list[Any], dict[str, Any], int]:
    """Read the positional and the named arguments of a call, from just inside its opening bracket."""
    return _Scanner(text, at).arguments()


class _Scanner:
    def __init__(self, text: str, at: int, *, mixed_quotes: bool = False) -> None:
        self.text = text
        self.at = at
        self.mixed_quotes = mixed_quotes

    def peek(self, gap: re.Pattern[str] = _SKIP_GAP) -> str:
        self.at = skip(gap, self.text, self.at)
        if self.at == len(self.text):
            raise CutOff(self.at)
        return self.text[self.at]

    def value(self, follows: re.Pattern[str], depth: int) -> tuple[Any, int]:
        if depth > MAX_DEPTH:
            raise Unreadable(self.at, f"the input is nested more than {MAX_DEPTH} deep")
        char = self.peek()
        if char in OPENERS:
            self.at += 1
            value: Any = self.items(depth + 1) if char == "[" else self.members(depth + 1)
        elif self.text.startswith(QUOTES, self.at):
            value, self.at = read_string(self.text, self.at, follows, mixed_quotes=self.mixed_quotes)
        else:
            value = self.bare()
        return value, self.at

    def members(self, depth: int) -> Any:
        members: dict[str, Any] = {}
        if self.peek() == "{":  # braces doubled as in a format string
            members, _ = self.value(_AFTER_MEMBER, depth)
        while self.peek(_SKIP_COMMAS) not in "}｝":
            key = self.key()
            value, _ = self.value(_AFTER_MEMBER, depth)
            if members.setdefault(key, value) != value:
                raise Unreadable(self.at, f"{key[:40]!r} is given twice")
        self.at += 1
        return members

    def key(self) -> str:
        if self.text.startswith(QUOTES, self.at):
            key, self.at = read_string(self.text, self.at, ANYWHERE, mixed_quotes=self.mixed_quotes)
        else:
            key = self.take(_BARE_KEY)
        self.peek()
        self.take(_COLON)
        return key

    def take(self, pattern: re.Pattern[str]) -> str:
        if not (match := pattern.match(self.text, self.at)):
            raise Unreadable(self.at)
        self.at = match.end()
        return match[0]

    def items(self, depth: int) -> list[Any]:
        items = []
        while self.peek(_SKIP_COMMAS) != "]":
            items.append(self.value(_AFTER_ITEM, depth)[0])
            if self.peek() not in "],，;；、":
                raise Unreadable(self.at)
        self.at += 1
        return items

    def arguments(self) -> tuple[list[Any], dict[str, Any], int]:
        positional: list[Any] = []
        named: dict[str, Any] = {}
        while self.peek(_SKIP_COMMAS) not in ")）]":
            if keyword := _KEYWORD.match(self.text, self.at):
                self.at = keyword.end()
                named[keyword[1]] = self.value(_AFTER_ARGUMENT, 1)[0]
            elif named:
                raise Unreadable(self.at)
            else:
                positional.append(self.value(_AFTER_ARGUMENT, 1)[0])
            if self.peek() not in ")）],，;；":
                raise Unreadable(self.at)
        return positional, named, self.at + 1

    def bare(self) -> Bare:
        start, depth = self.at, 0
        for stop in _BARE_STOP.finditer(self.text, start):
            if stop[0] in "(（[":
                depth += 1
            elif depth and stop[0] in ")）]":
                depth -= 1
            elif not (depth and stop[0] in ",，"):
                self.at = stop.start()
                value = self.text[start : self.at].strip()
                if depth or not value.strip(".…"):
                    raise Unreadable(self.at)
                return Bare(value)
        raise CutOff(len(self.text))
