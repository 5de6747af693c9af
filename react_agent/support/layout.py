"""Where a long text may be cut: between its records if it is JSON, and otherwise between lines."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from react_agent.support.text import MOST_PER_TOKEN, fits, head, one_line, tail

_LONGEST_RECORD = 4000  # characters; a longer list or object is divided into its members
_DEEPEST = 12
_MOST_FIELDS = 30
_SAMPLE = 200  # the records of a list whose fields are looked at
_SPACE = re.compile(r"[ \t\r\n]*")
_BETWEEN_MEMBERS = re.compile(r"[ \t\r\n,:]*")
_HALF_WORD = re.compile(r"(?<![\w.-])[A-Za-z0-9_.-]{1,40}\Z")
# Numbers stay text, since only their extent matters and a huge one would be refused.
_decode = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


class _Member(NamedTuple):
    start: int  # of its key, if it has one
    value_start: int
    end: int
    keys: tuple[str, ...]  # its own, if it is an object


class Layout:
    """A text as a row of pieces. Every position is an offset in characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.records = 0  # in its longest list or object, or 0 if it is not JSON
        self.fields: list[str] = []  # of those records
        self._starts = [0]
        try:
            self._divide_json()
        except (ValueError, IndexError, RecursionError):
            self.records = 0
            self.fields = []
            self._starts = [0, *(newline.end() for newline in re.finditer(r"\n(?!\Z)", text))]

    @property
    def lines(self) -> int:
        """How many it has, or 0 if it is JSON."""
        return 0 if self.records else len(self._starts)

    def piece_at(self, position: int) -> tuple[int, int]:
        """The start and the end of the record or the line that holds this position."""
        following = bisect_right(self._starts, position)
        end = self._starts[following] if following < len(self._starts) else len(self.text)
        return self._starts[following - 1], end

    def end_of_page(self, start: int, tokens: int) -> int:
        """Where to stop, so that the text from `start` fits and no piece is cut needlessly."""
        fitting = head(self.text[start : start + tokens * MOST_PER_TOKEN], tokens)
        end = start + max(len(fitting), 1)
        if end >= len(self.text):
            return len(self.text)
        piece_start, piece_end = self.piece_at(end)
        if piece_start > start and fits(self.text[piece_start:piece_end], tokens):
            return piece_start
        half_word = _HALF_WORD.search(self.text, max(start + 1, end - 41), end)
        return half_word.start() if half_word else end

    def start_of_tail(self, tokens: int) -> int:
        """Where the last pieces that fit begin, or else as much of the last one as does."""
        start = len(self.text) - len(tail(self.text, tokens))
        index = bisect_left(self._starts, start)
        return self._starts[index] if index < len(self._starts) else start

    def _divide_json(self) -> None:
        start = _skip(_SPACE, self.text, 0)
        if self.text[start] not in "[{":
            raise ValueError("It is no list or object.")
        end = self._divide(start, depth=0)
        if self.text[end:].strip() or not self.records:
            raise ValueError("It is empty, or more follows it.")

    def _divide(self, start: int, depth: int) -> int:
        """Make a piece of each member of the list or object at `start`, and return its end."""
        longest = min(_LONGEST_RECORD, len(self.text) // 2)
        count = 0
        fields: dict[str, None] = {}
        are_records = True
        end = start + 1
        for member in _members(self.text, start):
            self._starts.append(member.start)
            count += 1
            end = member.end
            if count <= _SAMPLE:
                fields |= dict.fromkeys(member.keys)
                # An object's members are records only if each is an object too.
                are_records = are_records and (self.text[start] == "[" or bool(member.keys))
            is_container = self.text[member.value_start] in "[{"
            if is_container and end - member.value_start > longest and depth < _DEEPEST:
                self._divide(member.value_start, depth + 1)
        if count > self.records:
            self.records = count
            names = list(fields)[:_MOST_FIELDS] if are_records else []
            self.fields = [one_line(name, 40) for name in names]
        return _skip(_BETWEEN_MEMBERS, self.text, end) + 1


def _members(text: str, start: int) -> Iterator[_Member]:
    is_object = text[start] == "{"
    position = _skip(_SPACE, text, start + 1)
    while text[position] not in "]}":
        value_start = position
        if is_object:
            _, key_end = _decode(text, position)
            value_start = _skip(_BETWEEN_MEMBERS, text, key_end)
        value: Any
        value, end = _decode(text, value_start)
        yield _Member(position, value_start, end, tuple(value) if isinstance(value, dict) else ())
        position = _skip(_BETWEEN_MEMBERS, text, end)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
