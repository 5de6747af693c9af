"""Counting days from today, which a small model cannot do."""

import re
from datetime import date, timedelta

from react_agent.loop.small.moments import has_day
from react_agent.loop.small.sources import folded
from react_agent.support.figures import with_digits

_MOST_NAMED = 6
_NEAR_DAYS = {
    -3: ("大前天",),
    3: ("大后天",),
    -2: ("day before yesterday", "前天"),
    2: ("day after tomorrow", "后天"),
    -1: ("yesterday", "last night", "昨天", "昨日", "昨晚"),
    0: ("today", "tonight", "今天", "今日", "今晚"),
    1: ("tomorrow", "明天", "明日", "明早", "明晚"),
}
_DISTANCES = {words: distance for distance, own in _NEAR_DAYS.items() for words in own}
# By how many weeks or months each of these words moves.
_SHIFTS = {"last": -1, "this": 0, "next": 1} | {
    "上上": -2,
    "上": -1,
    "这": 0,
    "本": 0,
    "下下": 2,
    "下": 1,
}
_ENGLISH_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {
    name: number for names in (_ENGLISH_DAYS, "一二三四五六日") for number, name in enumerate(names)
} | {"天": 6}
_SHIFT = "|".join(_SHIFTS)
_NAMED_DAY = re.compile(
    rf"""
    (?<![a-z])
    (?: (?<![当目提以之然最]) (?P<near> {"|".join(map(re.escape, _DISTANCES))} )    # not 当前天气
      | (?P<month_shift> {_SHIFT} ) (?: [ ]month | 个?月 )                 # last month, 上个月
      | (?: (?<!一) (?P<shift> {_SHIFT} ) (?P<week> [ ]week,?(?:[ ]on)? )? [ 个]? )?
        (?: (?<![一每]) (?: 周 | 星期 | 礼拜 ) | (?=[a-z]) )
        (?P<weekday> {"|".join(_WEEKDAYS)} ) (?![共次])                    # next Friday, 下周五
        (?: [ ] (?:of[ ])? (?P<week_after> last | this | next ) [ ]week )?
    )
    """,
    re.VERBOSE,
)
_ASKS_OF_PAST = re.compile(r"^(?:(?:wh|how)\w* (?:\w+ ){0,4})?(?:did|was|were)\b")


def days_named(question: str, today: date) -> dict[str, str]:
    """The dates that a question names from today, by its own words for them."""
    text = folded(question)
    # In "Monday 16 March" the weekday only repeats the date.
    has_date = has_day(with_digits(text))
    named: dict[str, str] = {}
    for found in _NAMED_DAY.finditer(text):
        if len(named) < _MOST_NAMED and not (found["weekday"] and has_date):
            named[found[0]] = _meaning(found, today, is_past=bool(_ASKS_OF_PAST.search(text)))
    return named


def _meaning(found: re.Match[str], today: date, *, is_past: bool) -> str:
    if found["near"]:
        return str(today + timedelta(_DISTANCES[found["near"]]))
    if found["month_shift"]:
        year, month = divmod(today.year * 12 + today.month - 1 + _SHIFTS[found["month_shift"]], 12)
        return f"{year}-{month + 1:02}"
    shift = found["week_after"] or found["shift"]
    names_week = found["week_after"] or found["week"]
    distance = _WEEKDAYS[found["weekday"]] - today.weekday()
    if shift == "last" and not names_week:
        distance = distance % 7 - 7
    elif shift in (None, "this") and not names_week:  # the nearest, in the sentence's tense
        distance = -(-distance % 7) if is_past else distance % 7
    else:
        distance += 7 * _SHIFTS[shift]
    return str(today + timedelta(distance))
