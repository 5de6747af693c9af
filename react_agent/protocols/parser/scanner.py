"""Reads JSON as models write it: in Python's or JavaScript's style, or with Chinese punctuation.

Repair libraries complete a value that was cut off and guess among readings. This refuses both.
"""

import re
from dataclasses import dataclass
from typing import Any

from react_agent.protocols.parser.base import CutOff, Input, Unreadable, skip
from react_agent.protocols.parser.strings import ANYWHERE, QUOTES, read_string
from react_agent.support.exact_json import Bare

MAX_DEPTH = 64
OPENERS = "{｛["

# White space and comments.
_GAP = r"""(?x:
    \s++
  | // [^\n"]{0,200}+ (?=\n)
  | \#\s [^\n"]{0,200}+ (?=\n)
  | /\* [^*"]{0,200}+ \*/
)*+"""
_COMMA = "[,，;；、]"
_KEY = r"""(?x:
    (?: ["'“] [^"'“”\n]{1,64}+ ["'”] | [^\W\d][\w-]{0,64}+ ) \s*+ [:：=＝]    # "city": or city=
)"""
_SKIP_GAP = re.compile(_GAP)
_SKIP_COMMAS = re.compile(rf"(?:{_GAP}{_COMMA})*+{_GAP}")
_COLON = re.compile(r"=>|[:：=＝]")
_BARE_KEY = re.compile(r"[\w$\\.-]++(?: [\w]++){0,3}")  # max results
# The name of an argument in call syntax.
_KEYWORD = re.compile(
    r"""
    ["']? (?P<name> [^\W\d]\w*+ ) ["']? \s*+
    (?: [=＝](?!=)                      # city=Oslo
      | [:：] (?= \s*+ ["'“\d] )        # city: "Oslo", but not site:a.org
    )
    \s*+
    """,
    re.VERBOSE,
)
# What may end a value that has no quotes.
_BARE_STOP = re.compile(
    r"""
    [(（)）\[\]{}｛｝,，;；\n"“]
  | \s (?: //(?![ ]?[\d(]) | \#\s | /\* )    # a comment, but not the division in 7 // 2
    """,
    re.VERBOSE,
)
_COMMA_IN_DIGITS = re.compile(r"\d(?P<comma>[,，])\d")
_ONE_NUMBER = re.compile(
    r"""
    \D*
    (?: \d{1,3} (?:,\d{2,3})+ (?:\.\d+)?    # $1,250.50 or 1,25,000
      | [\d.]+ , \d+                        # with a decimal comma: 1.250,5
    )
    \D*
    """,
    re.VERBOSE,
)
# Digits and commas that are unlikely to be a list.
_SURELY_ONE_NUMBER = re.compile(
    r"""
    \D*
    (?: (?!0\d) \d+ (?:,\d+)* ,0\d [\d,.]*    # 3,000 or 1,05, but not 007,008
      | \d{1,3} (?:,\d{3})+ \.\d+             # 12,500.00
    )
    \D*
    """,
    re.VERBOSE,
)

# What must follow a quote for it to end a string, in each place that a string can stand.
_AFTER_MEMBER = re.compile(
    rf"""
    {_GAP}
    (?: [}}｝] | \Z                                              # the end of the object
      | {_COMMA}++ {_GAP} (?: [}}｝"'“‘「] | \Z | {_KEY} )       # a comma, and the end or a key
    )
  | (?=\s) {_GAP} (?=") {_KEY}                                   # a key, with no comma before it
    """,
    re.VERBOSE,
)
_AFTER_ITEM = re.compile(rf"{_GAP}(?:\]|{_COMMA}|\Z)")
_AFTER_ARGUMENT = re.compile(
    rf"""
    \s*+
    (?: [)）\]] | \Z                         # the end of the call
      | {_COMMA} \s*+                        # a comma, and the end or another argument
        (?: [)）"'“\d\[{{-] | \Z | True | False | None | {_KEY} )
    )
    """,
    re.VERBOSE,
)
# After a closing brace, signs that it did not really close the object.
_GOES_ON = re.compile(
    r"""
    [}\s]{0,8} [,，] \s*+                    # another member: {"a": 1}, "b": 2}
    ["'“] (?!thoughts|observation) \w+ ["'”] \s*+ [:：]    # (a plan's notes can be spared)
  | [^\n{"<]{0,200}+ " [^\n{}"]{0,200}+ "? \s*+ \}         # more of a string: {"a": "x "} y"}
    """,
    re.VERBOSE,
)


def scan(text: str, at: int) -> tuple[Any, int]:
    """Read the object or list that opens at `at`, and say where it ends."""
    try:
        value, end = Scanner(text, at).whole_value()
    except Unreadable as error:
        # A text that is cut off may be the start of valid JSON, in which ” closes nothing.
        if isinstance(error, CutOff) or text.find("”", at, error.at) < 0:
            raise
        try:
            value, end = Scanner(text, at, mixed_quotes=True).whole_value()
        except Unreadable as second:
            furthest = second if second.at > error.at else error
            raise furthest from None
    if isinstance(value, dict) and _GOES_ON.match(text, end):
        raise Unreadable(end)
    return value, end


@dataclass
class Scanner:
    """Reads values by recursive descent. Each method moves `at` past what it has read."""

    text: str
    at: int
    mixed_quotes: bool = False  # ” can close "

    def whole_value(self) -> tuple[Any, int]:
        """One value, and where it ends."""
        value = self._value(_AFTER_ITEM, depth=0)
        return value, self.at

    def arguments(self) -> Input:
        """The positional and the named arguments of a call, from just inside its bracket."""
        positional: list[Any] = []
        starts: list[int] = []
        named: dict[str, Any] = {}
        while self._peek(_SKIP_COMMAS) not in ")）]":
            if keyword := _KEYWORD.match(self.text, self.at):
                self.at = keyword.end()
                named[keyword["name"]] = self._value(_AFTER_ARGUMENT, depth=1)
            elif named:
                raise Unreadable(self.at)
            else:
                starts.append(self.at)
                positional.append(self._value(_AFTER_ARGUMENT, depth=1))
            if self._peek() not in ")）],，;；":
                raise Unreadable(self.at)
        self._refuse_split_numbers(positional, starts)
        return Input(named, self.at + 1, tuple(positional))

    def _peek(self, gap: re.Pattern[str] = _SKIP_GAP) -> str:
        """Step over the gap, and return the next character without taking it."""
        self.at = skip(gap, self.text, self.at)
        if self.at == len(self.text):
            raise CutOff(self.at)
        return self.text[self.at]

    def _take(self, pattern: re.Pattern[str]) -> str:
        self._peek()
        match = pattern.match(self.text, self.at)
        if not match:
            raise Unreadable(self.at)
        self.at = match.end()
        return match[0]

    def _value(self, follows: re.Pattern[str], depth: int) -> Any:
        """Any value. If it is a string, `follows` must match after its closing quote."""
        if depth > MAX_DEPTH:
            raise Unreadable(self.at, f"the input is nested more than {MAX_DEPTH} deep")
        first = self._peek()
        if first in OPENERS:
            self.at += 1
            return self._list(depth + 1) if first == "[" else self._object(depth + 1)
        if not self.text.startswith(QUOTES, self.at):
            return self._bare()
        value, self.at = read_string(self.text, self.at, follows, mixed_quotes=self.mixed_quotes)
        return value

    def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        if self._peek() == "{":  # Braces may be doubled, as in a format string.
            members = self._value(_AFTER_MEMBER, depth)
        while self._peek(_SKIP_COMMAS) not in "}｝":
            is_quoted = self.text.startswith(QUOTES, self.at)
            key = self._value(ANYWHERE, depth=0) if is_quoted else self._take(_BARE_KEY)
            self._take(_COLON)
            value = self._value(_AFTER_MEMBER, depth)
            if members.setdefault(key, value) != value:
                raise Unreadable(self.at, f"{key[:40]!r} is given twice")
        self.at += 1
        return members

    def _list(self, depth: int) -> list[Any]:
        items = []
        starts = []
        while self._peek(_SKIP_COMMAS) != "]":
            starts.append(self.at)
            items.append(self._value(_AFTER_ITEM, depth))
            if self._peek() not in "],，;；、":
                raise Unreadable(self.at)
        self._refuse_split_numbers(items, starts)
        self.at += 1
        return items

    def _bare(self) -> Bare:
        """A value without quotes. It may hold brackets, and commas within them: max(1, 2)."""
        start = self.at
        depth = 0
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

    def _refuse_split_numbers(self, values: list[Any], starts: list[int]) -> None:
        """Refuse a list whose commas may stand inside numbers, as in [1,250, 3,000] or [3,000].

        A list in which all the commas are alike, as in [100,200], is read as JSON reads it.
        """
        # For each value, the comma before it, if that stands between two digits.
        matches = (_COMMA_IN_DIGITS.match(self.text, start - 2) for start in starts)
        commas = [found["comma"] if found else "" for found in matches]
        inner = "," if "," in commas else "，"  # If there are both, the wide one divides the items.
        groups: list[list[str]] = []  # of values that only such an inner comma divides
        for value, comma in zip(values, commas, strict=True):
            text = value if isinstance(value, Bare) else ""
            if groups and comma == inner:
                groups[-1].append(text)
            else:
                groups.append([text])
        joined = [",".join(group) for group in groups if len(group) > 1]
        has_two_kinds = len(groups) > 1 and joined and all(map(_ONE_NUMBER.fullmatch, joined))
        if has_two_kinds or any(map(_SURELY_ONE_NUMBER.fullmatch, joined)):
            advice = "write each number with no comma in it, and a space after each comma"
            raise Unreadable(self.at, advice)
