"""Amounts that the user gave in another unit than the one that a tool takes."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from react_agent.loop.small.data import is_id
from react_agent.loop.small.moments import left_out_of
from react_agent.loop.small.sources import folded
from react_agent.support.figures import with_digits
from react_agent.toolkit.parameters import parameters_of
from react_agent.toolkit.tool import Tool


class Unit(NamedTuple):
    name: str
    measures: str
    size: str  # in the smallest unit of its kind
    spellings: str

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![a-z])(?:{self.spellings})(?![a-z])")


_CENTS = Unit("cents", "money", "1", r"cents?|pence|fen|(?<=[(为位:])分(?!钟)")
_MONEY = Unit("", "money", "100", "dollars?|euros?|bucks|quid|yuan|元|块")
_DOZEN = Unit("dozen", "count", "12", "dozen")
_UNITS = (
    Unit("seconds", "time", "1", "seconds?|secs?|秒"),
    Unit("minutes", "time", "60", "minutes?|mins?|分钟"),
    Unit("hours", "time", "3600", "hours?|hrs?|h|小时|钟头"),
    Unit("days", "time", "86400", "days?|nights?|天|晚"),
    Unit("weeks", "time", "604800", "weeks?|wks?|周|星期|礼拜"),
    Unit("fortnights", "time", "1209600", "fortnights?"),
    Unit("months", "calendar", "1", "months?|(?<=个)月|月数"),
    Unit("years", "calendar", "12", "years?|yrs?|年"),
    Unit("grams", "mass", "1", "g|grams?|(?<!千)克"),
    Unit("lb", "mass", "453.59237", "lbs?|磅"),
    Unit("斤", "mass", "500", "(?<!公)斤"),
    Unit("kg", "mass", "1000", "kg|kilos?|kilograms?|公斤|千克"),
    Unit("tonnes", "mass", "1000000", "tons?|tonnes?|吨"),
    Unit("ml", "volume", "1", "ml|millilit(?:re|er)s?|毫升"),
    Unit("litres", "volume", "1000", "l|lit(?:re|er)s?|(?<!毫)升"),
    Unit("mm", "length", "1", "mm|毫米"),
    Unit("cm", "length", "10", "cm|厘米"),
    Unit("metres", "length", "1000", "m|met(?:re|er)s?|(?<![毫厘千])米"),
    Unit("km", "length", "1000000", "km|kilomet(?:re|er)s?|公里|千米"),
    Unit("miles", "length", "1609344", "miles?|英里"),
    Unit("percent", "share", "1", "percent(?:age)?|pct|(?<=[\\d ])%|百分比"),
    _CENTS,
    _MONEY,
    _DOZEN,
)
_AMOUNT = re.compile(
    r"""
    (?: (?P<half> \b(?:half|1/2) [ ] (?:an?[ ])? | 半 )                 # half an hour, 半吨
      | (?P<quarter> \b (?:a[ ])? quarter [ ] (?:of[ ])? (?:an?[ ])? )
      | (?: (?<![\d,./]) (?P<number> \d{1,12} (?:,\d{3})* (?:\.\d{1,6})? | \.\d{1,6} ) (?![\d/])
          | \ban?(?=[ ])                                               # 2 more weeks, a week
        ) (?P<and_half> [ ]and[ ]a[ ]half | [ ]?个半 )?
    )
    [ -]* (?: more[ ] | extra[ ] )? 个?
    """,
    re.VERBOSE,
)
_WITHIN_COMPOUND = re.compile(" *(?:and )?")  # 1 hour and 30 minutes
_HALF_AFTER = re.compile(" and a half|半")
_MOST_CONVERTED = 4


class Amount(NamedTuple):
    words: str
    end: int  # where they end in the text
    written: Decimal | None  # the number as it stands
    value: Decimal  # with any half
    unit: Unit | None


def conversions(question: str, tools: Sequence[Tool]) -> dict[str, str]:
    """The question's amounts in the unit that a tool takes, by the question's own words."""
    taken = {unit for tool in tools for name in _numeric(tool) for unit in _units_of(tool, name)}
    converted = {}
    for amount in _amounts(question):
        given = amount.unit
        if given == _DOZEN:
            converted[amount.words] = _plain(amount.value * Decimal(given.size))
        alike = [unit for unit in taken if given and unit.measures == given.measures]
        is_as_taken = alike == [given] and amount.value in (amount.written, 1)
        if given and len(alike) == 1 and not is_as_taken:
            value = amount.value * Decimal(given.size) / Decimal(alike[0].size)
            converted[amount.words] = f"{_plain(value)} {alike[0].name}".strip()
    return dict(list(converted.items())[:_MOST_CONVERTED])


def is_in_other_unit(number: Decimal, user_words: str, tool: Tool, name: str) -> bool:
    """Whether the user wrote this number only in units that the parameter does not take."""
    taken = _units_of(tool, name)

    def fits(amount: Amount) -> bool:
        if amount.value != number:
            return False
        if amount.unit in (None, _MONEY):  # Nobody means cents by a sum of money.
            return _CENTS not in taken
        return amount.unit in taken

    written = [amount for amount in _amounts(user_words) if amount.written == number]
    return bool(written) and not any(map(fits, written))


def _amounts(text: str) -> list[Amount]:
    """Each number of a compound amount has the value of the whole."""
    text = left_out_of(with_digits(folded(text)))
    amounts: list[Amount] = []
    for found in _AMOUNT.finditer(text):
        amount = _amount_at(text, found)
        before = amounts[-1] if amounts else None
        if before and before.unit and amount.unit and _is_compound(before, amount, text):
            value = before.value * Decimal(before.unit.size) / Decimal(amount.unit.size)
            start = before.end - len(before.words)
            words = text[start : amount.end]
            amount = amount._replace(words=words, value=value + amount.value)
            amounts[-1] = amount._replace(written=before.written)
        amounts.append(amount)
    return amounts


def _is_compound(first: Amount, second: Amount, text: str) -> bool:
    assert first.unit and second.unit
    is_smaller = Decimal(second.unit.size) < Decimal(first.unit.size)
    is_next = _WITHIN_COMPOUND.fullmatch(text, first.end, second.end - len(second.words))
    return bool(is_next) and is_smaller and first.unit.measures == second.unit.measures


def _amount_at(text: str, found: re.Match[str]) -> Amount:
    written = Decimal(found["number"].replace(",", "")) if found["number"] else None
    value = Decimal(1) if written is None else written
    value /= 2 if found["half"] else 4 if found["quarter"] else 1
    unit = next((each for each in _UNITS if each.pattern.match(text, found.end())), None)
    spelled = unit and unit.pattern.match(text, found.end())
    end = spelled.end() if spelled else found.end()
    half = _HALF_AFTER.match(text, end)
    end = half.end() if half else end
    if half or found["and_half"]:
        value += Decimal("0.5")
    is_year = unit and unit.name == "years" and value > 1000
    return Amount(text[found.start() : end], end, written, value, None if is_year else unit)


def _numeric(tool: Tool) -> list[str]:
    parameters = parameters_of(tool).values()
    numeric = (each.name for each in parameters if each.types & {"integer", "number"})
    return [name for name in numeric if not is_id(name)]


def _units_of(tool: Tool, name: str) -> set[Unit]:
    """The units that a parameter's name gives, or else its description, or else the tool's."""
    parameter = parameters_of(tool).get(name)
    spaced = re.sub("_|(?<=[a-z])(?=[A-Z])", " ", name)
    for text in (spaced, parameter.description if parameter else "", tool.description):
        if units := {unit for unit in _UNITS if unit.pattern.search(folded(text))}:
            return units
    return set()


def _plain(number: Decimal) -> str:
    return f"{round(number, 3).normalize():f}"
