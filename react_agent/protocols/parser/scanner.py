"""Reads JSON as models write it: Python and JavaScript style, Chinese punctuation, raw newlines, bare quotes.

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

_GAP = r'(?:\s++|//[^\n"]{0,200}+(?=\n)|#\s[^\n"]{0,200}+(?=\n)|/\*[^*"]{0,200}+\*/)*+'
_COMMA = "[,，;；、]"
_KEY = r"""(?:["'“][^"'“”\n]{1,64}+["'”]|[^\W\d][\w-]{0,64}+)\s*+[:：=＝]"""
_SKIP_GAP = re.compile(_GAP)
_SKIP_COMMAS = re.compile(rf"(?:{_GAP}{_COMMA})*+{_GAP}")
_COLON = re.compile(r"=>|[:：=＝]")
_BARE_KEY = re.compile(r"[\w$\\.-]++(?: [\w]++){0,3}")
_KEYWORD = re.compile(r"""["']?([^\W\d]\w*+)["']?\s*+(?:[=＝](?!=)|[:：](?=\s*+["'“\d]))\s*+""")
_BARE_STOP = re.compile(r"""[(（)）\[\]{}｛｝,，;；\n"“]|\s(?://(?! ?[\d(])|#\s|/\*)""")
_COMMA_IN_DIGITS = re.compile(r"\d[,，]\d")
# Such as $1,250.50 or 1,25,000, or with a decimal comma 1.250,5.
_ONE_NUMBER = re.compile(r"\D*(?:\d{1,3}(?:,\d{2,3})+(?:\.\d+)?|[\d.]+,\d+)\D*")
# Numbers that are unlikely to be a list: 3,000 or 1,05 but not 007,008; or else 12,500.00.
_SURELY_ONE_NUMBER = re.compile(r"\D*(?:(?!0\d)\d+(?:,\d+)*,0\d[\d,.]*|\d{1,3}(?:,\d{3})+\.\d+)\D*")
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


def scan(text: str, at: int) -> tuple[Any, int]:
    """Read the object or list that opens at `at`, and say where it ends."""
    try:
        value = (scanner := Scanner(text, at)).value(_AFTER_ITEM, 0)
    except Unreadable as error:
        # A text that is cut off may be the start of valid JSON, in which ” closes nothing.
        if isinstance(error, CutOff) or text.find("”", at, error.at) < 0:
            raise
        try:
            value = (scanner := Scanner(text, at, mixed_quotes=True)).value(_AFTER_ITEM, 0)
        except Unreadable as second:
            raise max(error, second, key=lambda failure: failure.at) from None
    if isinstance(value, dict) and _GOES_ON.match(text, scanner.at):
        raise Unreadable(scanner.at)
    return value, scanner.at


@dataclass
class Scanner:
    text: str
    at: int
    mixed_quotes: bool = False

    def peek(self, gap: re.Pattern[str] = _SKIP_GAP) -> str:
        self.at = skip(gap, self.text, self.at)
        if self.at == len(self.text):
            raise CutOff(self.at)
        return self.text[self.at]

    def value(self, follows: re.Pattern[str], depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Unreadable(self.at, f"the input is nested more than {MAX_DEPTH} deep")
        if (char := self.peek()) in OPENERS:
            self.at += 1
            return self.items(depth + 1) if char == "[" else self.members(depth + 1)
        if not self.text.startswith(QUOTES, self.at):
            return self.bare()
        value, self.at = read_string(self.text, self.at, follows, mixed_quotes=self.mixed_quotes)
        return value

    def members(self, depth: int) -> Any:
        # Braces may be doubled, as in a format string.
        members: dict[str, Any] = self.value(_AFTER_MEMBER, depth) if self.peek() == "{" else {}
        while self.peek(_SKIP_COMMAS) not in "}｝":
            key = (
                self.value(ANYWHERE, 0)
                if self.text.startswith(QUOTES, self.at)
                else self.take(_BARE_KEY)
            )
            self.take(_COLON)
            value = self.value(_AFTER_MEMBER, depth)
            if members.setdefault(key, value) != value:
                raise Unreadable(self.at, f"{key[:40]!r} is given twice")
        self.at += 1
        return members

    def take(self, pattern: re.Pattern[str]) -> str:
        self.peek()
        if not (match := pattern.match(self.text, self.at)):
            raise Unreadable(self.at)
        self.at = match.end()
        return match[0]

    def items(self, depth: int) -> list[Any]:
        items, places = [], []
        while self.peek(_SKIP_COMMAS) != "]":
            places.append(self.at)
            items.append(self.value(_AFTER_ITEM, depth))
            if self.peek() not in "],，;；、":
                raise Unreadable(self.at)
        self.refuse_split_numbers(items, places)
        self.at += 1
        return items

    def refuse_split_numbers(self, values: list[Any], places: list[int]) -> None:
        """Refuse a list whose commas may stand inside numbers, as in [1,250, 3,000] or [3,000].

        A list in which all the commas are alike, as in [100,200], is read as JSON reads it.
        """
        commas = [
            found[0][1]
            for place in places
            if (found := _COMMA_IN_DIGITS.match(self.text, place - 2))
        ]
        inner = "," if "," in commas else "，"  # If there are both, the wide one divides the items.
        groups: list[list[str]] = []  # of values that only a comma between two digits divides
        for value, place in zip(values, places, strict=True):
            text = value if isinstance(value, Bare) else ""
            if (
                groups
                and _COMMA_IN_DIGITS.match(self.text, place - 2)
                and self.text[place - 1] == inner
            ):
                groups[-1].append(text)
            else:
                groups.append([text])
        joined = [",".join(group) for group in groups if len(group) > 1]
        has_two_kinds = len(groups) > 1 and joined and all(map(_ONE_NUMBER.fullmatch, joined))
        if has_two_kinds or any(map(_SURELY_ONE_NUMBER.fullmatch, joined)):
            raise Unreadable(
                self.at, "write each number with no comma in it, and a space after each comma"
            )

    def arguments(self) -> Input:
        """The positional and the named arguments of a call, from just inside its opening bracket."""
        positional: list[Any] = []
        places: list[int] = []
        named: dict[str, Any] = {}
        while self.peek(_SKIP_COMMAS) not in ")）]":
            if keyword := _KEYWORD.match(self.text, self.at):
                self.at = keyword.end()
                named[keyword[1]] = self.value(_AFTER_ARGUMENT, 1)
            elif named:
                raise Unreadable(self.at)
            else:
                places.append(self.at)
                positional.append(self.value(_AFTER_ARGUMENT, 1))
            if self.peek() not in ")）],，;；":
                raise Unreadable(self.at)
        self.refuse_split_numbers(positional, places)
        return Input(named, self.at + 1, tuple(positional))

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
