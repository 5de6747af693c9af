"""Whether a value stands in a text, in any of the ways that people write it."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any

from react_agent.loop.small import moments
from react_agent.loop.small.data import exactly, is_number
from react_agent.support.figures import numbers_in, rounds_to, with_digits

_LIST_MARK = re.compile(r"(?m)^ *\d+[.)、] ")
_NOT_AFTER_WORD = r"(?<![a-z0-9])(?<![a-z0-9][./@_-])"
_NOT_BEFORE_WORD = r"(?![./@_-]?[a-z0-9])"
# "The second one", 第二个 and the 三 of 张三 give no amount.
_NO_AMOUNT = re.compile(
    r"""
    \b (?: first | second | third | (?:four|fif|six|seven|eigh|nin|ten)th ) (?:[ ]one)? \b
  | \b (?: the | that | this | which | last | next | other | no | any | every ) [ ] one \b
  | 第[一二三四五六七八九十]+
  | (?<![〇一二三四五六七八九零十百千万月]) [一二三四五六七八九]
    (?! [〇一二三四五六七八九零十百千万]
      | [个件张条本只位人份次天晚周号块元斤吨米克升箱瓶台辆间套杯棵株页小分公点月年倍] )
    """,
    re.VERBOSE,
)
_FACTORS = (60, 100, 1000)  # between minutes and hours, cents and euros, or grams and kilos
_CONSTANTS = (0, 1, 7, 12, 24, 30, 52, 365, 3600, 10_000, *_FACTORS)
# A divisor and a longer formula's constants are the model's to choose.
_SUM_OF_TWO = re.compile(r"\s*([\d.]{1,18})\s*[-+*]\s*([\d.]{1,18})\s*")
_MOST_OPERANDS = 60
_LARGEST_COUNT = 12  # Up to here, a number in an answer is mostly a count or an hour.


class Sources:
    """`today` decides the year of a date that the text gives with none."""

    def __init__(self, text: str, today: date | None = None) -> None:
        self.text = folded(text)
        self._today = today

    def has(self, value: Any) -> bool:
        """Whether the text gives this value whole, and not as a part of a longer one."""
        if is_number(value):
            return self.times_given(value) > 0
        wanted = folded(str(value))
        return self._has_words(wanted) or moments.is_given(wanted, self._in_digits, self._today)

    def times_given(self, number: float, *, in_digits: bool = False) -> int:
        """How often the text has a number, other than in a date or a time."""
        return (self._written if in_digits else self._amounts)[exactly(number)]

    def unknown_numbers(self, answer: str) -> list[Decimal]:
        """The answer's numbers that the text lacks, and that no two of its own numbers give."""
        stated = dict.fromkeys(map(abs, numbers_in(folded(_LIST_MARK.sub("", answer)))))
        return [each for each in stated if each not in self._numbers and not self._can_derive(each)]

    def made_up_numbers(self, answer: str) -> list[Decimal]:
        """Those of the unknown numbers that cannot be a count or an hour."""
        counts = range(_LARGEST_COUNT + 1)
        return [each for each in self.unknown_numbers(answer) if each not in counts]

    def made_up_operands(self, expression: str) -> list[int]:
        """The whole numbers in a sum of two that the text lacks, unless they change a unit."""
        pair = _SUM_OF_TWO.fullmatch(expression)
        operands = [int(each) for each in pair.groups() if each.isdecimal()] if pair else []
        return [each for each in operands if each not in _CONSTANTS and not self.has(each)]

    @cached_property
    def _in_digits(self) -> str:
        return with_digits(self.text)

    @cached_property
    def _amounts(self) -> Counter[Decimal]:
        return Counter(numbers_in(moments.left_out_of(with_digits(self._without_places))))

    @cached_property
    def _without_places(self) -> str:
        return _NO_AMOUNT.sub(" ", moments.left_out_of(self.text))

    @cached_property
    def _written(self) -> Counter[Decimal]:
        return Counter(numbers_in(self._without_places))

    @cached_property
    def _numbers(self) -> set[Decimal]:
        """A comma may stand within a number, or between two."""
        both_ways = f"{self._in_digits} {self.text.replace(',', ' ')}"
        return set(map(abs, numbers_in(both_ways)))

    def _can_derive(self, number: Decimal) -> bool:
        is_converted = any({number * each, number / each} & self._numbers for each in _FACTORS)
        return is_converted or any(rounds_to(each, number) for each in self._derived())

    def _derived(self) -> Iterator[Decimal]:
        yield from self._numbers
        latest = set(map(abs, list(self._amounts)[-_MOST_OPERANDS:]))
        for first, second in itertools.combinations(latest, 2):
            yield from (first + second, abs(first - second), first * second)

    def _has_words(self, wanted: str) -> bool:
        """Spaces and hyphens may differ, so "r 5122" gives R-5122."""
        parts = re.findall(r"\d+|[^\W\d_]+|[^-_ #]", wanted)
        if not any(map(str.isalnum, wanted)) or not all(part in self.text for part in parts):
            return False
        before = _NOT_AFTER_WORD if wanted[0].isascii() else ""
        after = _NOT_BEFORE_WORD if wanted[-1].isascii() else ""
        return bool(re.search(before + "[-_ #]*".join(map(re.escape, parts)) + after, self.text))


def folded(text: str) -> str:
    # A Chinese comma must not turn into a thousands separator.
    return unicodedata.normalize("NFKC", text.replace("，", ", ")).casefold().strip()
