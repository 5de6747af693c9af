"""Whether a value that the model wrote comes from what it was shown, or was made up."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from react_agent.support.exact_json import Spelled
from react_agent.support.figures import numbers_in, rounds_to, with_digits

_IDENTIFIER = re.compile(
    r"(?a)(?=.*[a-z])(?=.*\d)[\w.:/#-]+|\+?\d[\d -]{6,}|\S+@\S+"
)  # or a phone number
_WORD = re.compile(r"(?a)\w(?:[\w.@-]*\w)?")
_ID_NAME = re.compile(r"(?:^|_)(?i:id)s?$|[a-z]I[dD]s?$")
_MOMENT = re.compile(
    r"(?:(?:(\d{4})[-/.年])?(\d\d?)(?:[-/月](\d\d?)[日号]?|(?(1)月?|月)))?"  # 2025-06-09, 6月
    r"[t ]?(?:(\d\d?):(\d\d)(?::00)?z?)?"  # 14:30
)
_LIST_MARK = re.compile(r"(?m)^ *\d+[.)、] ")
_MOST_OPERANDS = 60


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def looks_like_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_IDENTIFIER.fullmatch(value.lower()))


def looks_like_moment(value: Any) -> bool:
    return isinstance(value, str) and bool(_moment(_folded(value)))


def ids_in(text: str) -> list[str]:
    words = dict.fromkeys(_WORD.findall(text))
    return [word for word in words if looks_like_id(word) and (word[-1].isdigit() or "@" in word)]


def has_figures(text: str) -> bool:
    """Whether a text gives a number apart from its ids. "One" is too common a word to count."""
    return any(number != 1 for number in numbers_in(with_digits(_folded(without_ids(text)))))


def without_ids(text: str) -> str:
    return _WORD.sub(lambda word: "" if ids_in(word[0]) else word[0], text)


def fields_of(data: Any) -> Iterator[tuple[str, Any]]:
    """The named texts and whole numbers in JSON data."""
    waiting = [("", data)]
    for name, value in waiting:
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif name and type(value) in (str, int):
            yield name, value


class Sources:
    """The conversation and the tools' results."""

    def __init__(self, text: str) -> None:
        self._text = _folded(text)
        # "The ninth of June" and 六月九号 both become numbers, which is all that a date is compared
        # by.
        self._in_order = [abs(number) for number in numbers_in(with_digits(self._text))]
        self._numbers = set(self._in_order)

    def is_made_up(self, name: str, value: str | int) -> bool:
        """Whether an argument is an id, a date or a time that has no source.

        Free text needs none.
        """
        if not (text := _folded(str(value))) or self._has(text):
            return False
        if moment := _moment(text):
            return not self._has_moment(*(part and int(part) for part in moment.groups()))
        if text.lstrip("-").replace(".", "", 1).isdecimal():  # a short number may be a quantity
            needs_source = is_id_name(name) or (isinstance(value, str) and len(text) > 4)
            return needs_source and abs(Decimal(text)) not in self._numbers
        return is_id_name(name) or looks_like_id(text)

    def lacks_amount(self, value: Any) -> bool:
        return type(value) in (int, float, Spelled) and abs(Decimal(str(value))) not in {
            0,
            1,
            *self._numbers,
        }

    def made_up_numbers(self, answer: str) -> list[Decimal]:
        """The answer's numbers that are in no source, nor are a sum or a product of two."""
        stated = dict.fromkeys(
            abs(number) for number in numbers_in(_folded(_LIST_MARK.sub("", answer)))
        )
        # Small numbers are mostly counts of what a result lists, or hours on a twelve-hour clock.
        unknown = [each for each in stated if each not in self._numbers and each not in range(13)]
        return [
            each for each in unknown if not any(rounds_to(known, each) for known in self._derived())
        ]

    def _derived(self) -> Iterator[Decimal]:
        yield from self._numbers
        yield from (number * 100 for number in self._numbers if number < 1)  # as a percentage
        for first, second in itertools.combinations(set(self._in_order[-_MOST_OPERANDS:]), 2):
            yield from (first + second, abs(first - second), first * second)

    def _has(self, text: str) -> bool:
        """Whether a source has the text, and not only as a part of a longer id.

        Punctuation may differ.
        """
        loosely = "[-_ #]?".join(re.findall(r"\d|[^\W\d_]+", text))
        return bool(
            re.search(rf"(?<![a-z0-9])(?:{loosely}|{re.escape(text)})(?![a-z0-9])", self._text)
        )

    def _has_moment(self, year: Any, month: Any, day: Any, hour: Any, minute: Any) -> bool:
        """Whether the sources give this date and time in any spelling."""
        pairs = set(itertools.pairwise(self._in_order))
        years = {number for number in self._numbers if 2000 <= number <= 2100}
        has_day = (
            month in self._numbers
            if day is None
            else (month, day) in pairs or (day, month) in pairs
        )
        return (
            (month is None or has_day)
            and (year is None or year in self._numbers or not years)
            and (hour is None or bool({hour, hour % 12 or 12} & self._numbers))
            and (minute in (None, 0, 15, 30, 45) or minute in self._numbers)
        )


def _moment(text: str) -> re.Match[str] | None:
    """A date, a month or a time. A price such as 2024.5 is none."""
    return None if re.fullmatch(r"\d+\.\d+", text) else _MOMENT.fullmatch(text)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("，", ", ")).casefold().strip()
