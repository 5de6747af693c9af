"""Dates and times of day, as services write them and as people do.

A text here is in lower case, with its numbers in digits.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"""(?: jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | may | june? | july?
  | aug(?:ust)? | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)? )"""
_IN_SERVICE = re.compile(
    r"""
    (?: (?P<year>\d{4}) - (?P<month>\d\d) - (?P<day>\d\d) )?           # 2025-06-09
    [tT ]? (?: (?P<hour>\d\d?) : (?P<minute>\d\d) (?: :\d\d )? [zZ]? )?  # 14:30
    """,
    re.VERBOSE,
)
_ORDINAL = r"(?P<day>\d\d?) (?!\d) (?:st|nd|rd|th)?"
_YEAR_AFTER = r"(?: ,? [ ] (?P<year>\d{4}) )?"
_DAYS = [
    re.compile(spelling, re.VERBOSE)
    for spelling in (
        r"\b (?P<year>\d{4}) [-/.] (?P<month>\d\d?) [-/.] (?P<day>\d\d?)",
        r"(?: (?P<year>\d{4}) [ ]*年[ ]* )? (?P<month>\d\d?) [ ]*月[ ]* (?P<day>\d\d?)",
        rf"\b {_ORDINAL} [ ] (?:of[ ])? (?P<month>{_MONTH}) \b {_YEAR_AFTER}",  # 9th of June
        rf"\b (?P<month>{_MONTH}) \.? [ ] (?:the[ ])? {_ORDINAL} {_YEAR_AFTER}",  # June 9, 2025
    )
]
_TIME = re.compile(
    r"""
    (?: (?P<afternoon> 下午 | 晚上? | 中午 ) [ ]* )? (?<![\d.-]) (?P<hour>\d\d?)
    (?= :\d\d | [ ]* (?: [ap]\.?m\b | 点 | o'clock ) )
    (?: : (?P<minute>\d\d) (?: :\d\d )? | [ ]*点 (?P<half>半)? (?: [ ]* (?P<minutes>\d\d?) )? )?
    (?: [ ]* (?P<half_of_day> [ap] ) \.?m\b )?
    """,
    re.VERBOSE,
)
_LATE_IN_DAY = re.compile("night|evening|afternoon|下午|晚|夜")


def is_moment(value: Any) -> bool:
    """Whether a value is a date or a time, as services write them."""
    return isinstance(value, str) and len(value) > 1 and bool(_IN_SERVICE.fullmatch(value))


def has_day(text: str) -> bool:
    return any(spelling.search(text) for spelling in _DAYS)


def left_out_of(text: str) -> str:
    """The text without its dates and its times."""
    for spelling in (*_DAYS, _TIME):
        text = spelling.sub(" ", text)
    return text


def is_given(value: str, text: str, today: date | None) -> bool:
    """Whether the text gives a date or a time in any spelling that has only one reading."""
    wanted = _IN_SERVICE.fullmatch(value)
    if not (wanted and is_moment(value)):
        return False
    if wanted["day"]:
        day = (int(wanted["year"]), int(wanted["month"]), int(wanted["day"]))
        if day not in _days_in(text, today or date.min):
            return False
    return not wanted["hour"] or (int(wanted["hour"]), int(wanted["minute"])) in _times_in(text)


def _days_in(text: str, today: date) -> Iterator[tuple[int, int, int]]:
    """A day with no year is the next such day."""
    for spelling in _DAYS:
        for found in spelling.finditer(text):
            name = found["month"]
            month = int(name) if name.isdecimal() else _MONTHS.index(name[:3]) + 1
            day = int(found["day"])
            has_passed = (month, day) < (today.month, today.day)
            yield int(found["year"] or today.year + has_passed), month, day


def _times_in(text: str) -> Iterator[tuple[int, int]]:
    for found in _TIME.finditer(text):
        hour = int(found["hour"])
        if found["afternoon"] or found["half_of_day"]:
            hour = hour % 12 + (0 if found["half_of_day"] == "a" else 12)
        elif hour <= 12 and _LATE_IN_DAY.search(text):  # "8:00 tonight" is not 08:00.
            continue
        yield hour, 30 if found["half"] else int(found["minute"] or found["minutes"] or 0)
