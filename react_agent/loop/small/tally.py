"""Counts, sums and extremes of a list of records, which a small model gets wrong by itself."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from react_agent.loop.small.data import (
    data_of,
    exactly,
    is_number,
    is_one_page,
    longest_list,
    words_of,
)
from react_agent.loop.small.moments import is_moment
from react_agent.loop.small.sources import Sources, folded
from react_agent.support.search.terms import query_terms

Record = dict[str, Any]

_WANTS_EXTREME = re.compile(
    r"""
    \b (?: \w{3,} (?<!requ) (?<!inter) (?<!sugg) est    # cheapest, but not request
         | most | least | best | worst | first | last | top | max | min ) \b
  | 最
    """,
    re.VERBOSE,
)
_WANTS_SUM = re.compile(
    r"\b(?:total|sum|altogether|combined|overall|in all|add(?:s|ed)? up)\b"
    r"|共|总[额数计量价]|合计|加起来"
)
_MAY_WANT_SUM = re.compile(r"\bhow (?:much|many)\b|多少")
_WANTS_COUNT = re.compile(r"\b(?:how many|count|number of)\b|几|多少[^钱]")
# A number under one of these names is no amount.
_LABELS = frozenset(words_of("id no number code phone year 编号"))
_NEGATION = re.compile(
    r"(?:\b(?:not|except|excluding|without|other than|non)\b|n['’]t)\W+(?:\w+ ){0,2}$"
    r"|[不未除非没].?.?$"
)
_UNITS = frozenset(words_of("currency unit 币种 单位"))
_STATUSES = frozenset(words_of("status state 状态"))
_MOST_FIELDS = 4
_FEW = 2  # records, which are quoted if the question picks them out
_MOST_QUOTED = 5  # from a result that is cut


@lru_cache(maxsize=8)
def tally_of(text: str, question: str, *, is_cut: bool) -> dict[str, Any] | None:
    """What the question may need of the result's longest list, or None if it needs nothing."""
    records = longest_list(data_of(text))
    where = _values_named(records, Sources(question))
    chosen = [each for each in records if where.items() <= each.items()]
    asked = folded(question)
    if len(records) < 2 or not chosen or any(_is_negated(each, asked) for each in where.values()):
        return None
    if is_one_page(data_of(text), len(records)):  # Nothing is added up over a part.
        return None
    is_picked_out = bool(where) and len(chosen) <= _FEW < len(records)
    is_quoted = is_picked_out or (is_cut and where and len(chosen) <= _MOST_QUOTED)
    wants_sum = _WANTS_SUM.search(asked) or (_MAY_WANT_SUM.search(asked) and not is_picked_out)
    amounts = _amounts(chosen)
    ordered = [*amounts, *_fields(chosen, is_moment)] if _WANTS_EXTREME.search(asked) else []
    tally = {
        "matches": chosen if is_quoted else [],
        "extremes": [_extremes(chosen, name) for name in ordered[:_MOST_FIELDS]],
        "sums": [_sum(chosen, name) for name in amounts[:_MOST_FIELDS] if wants_sum],
    }
    if not (any(tally.values()) or _WANTS_COUNT.search(asked)):
        return None
    return tally | {"count": len(chosen), "where": where}


def _is_negated(value: str, asked: str) -> bool:
    """As in "not yet paid" or 未完成. The records that the user wants are then the others."""
    return bool(_NEGATION.search(asked.partition(folded(value))[0]))


def _values_named(records: list[Record], question: Sources) -> Record:
    """For each field of which the question names exactly one value, that value."""
    values: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for name, value in record.items():
            if isinstance(value, str) and len(value) > 1:
                values[name].add(value)
    named = {
        # The country IN is not named by "in total".
        name: [value for value in own if question.has(value) and query_terms(value)]
        for name, own in values.items()
        if len(own) > 1
    }
    return {name: own[0] for name, own in named.items() if len(own) == 1}


def _fields(records: list[Record], fits: Callable[[Any], bool]) -> list[str]:
    names = records[0] if len(records) > 1 else ()
    return [name for name in names if all(fits(each.get(name)) for each in records)]


def _amounts(records: list[Record]) -> list[str]:
    """The fields that can be compared and added up. There are none if the units differ."""
    texts = [name for name, value in records[0].items() if isinstance(value, str)]
    units = [name for name in texts if not _UNITS.isdisjoint(words_of(name))]
    if any(each.get(name) != records[0][name] for name in units for each in records):
        return []
    return [name for name in _fields(records, is_number) if _LABELS.isdisjoint(words_of(name)[-1:])]


def _extremes(records: list[Record], name: str) -> dict[str, Any]:
    def labels(value: Any) -> str:
        tied = [_label(each, name) for each in records if each[name] == value]
        return ", ".join(tied[:_FEW] + ["…"] * (len(tied) > _FEW))

    low, *_, high = sorted((record[name] for record in records), key=_rank)
    return {
        "field": name,
        "is_time": is_moment(low),
        "low": low,
        "lowest": labels(low),
        "high": high,
        "highest": labels(high),
    }


def _rank(value: Any) -> Any:
    """9:30 comes before 14:00."""
    return re.sub(r"\b\d\b", r"0\g<0>", value) if isinstance(value, str) else value


def _label(record: Record, beside: str) -> str:
    """What a record is known by: its first value, and its first text after that."""
    others = [value for name, value in record.items() if name != beside]
    texts = [value for value in others[1:] if isinstance(value, str)]
    return " ".join(str(value)[:40] for value in [*others[:1], *texts[:1]])


def _sum(records: list[Record], name: str) -> dict[str, Any]:
    """With it comes the sum for each status, since "still owed" names none in the list's words."""

    def total(some: list[Record]) -> str:
        return f"{sum(exactly(record[name]) for record in some):f}"

    groups = _by_status(records)
    parts = {status: total(some) for status, some in groups.items()} if len(groups) > 1 else {}
    return {"field": name, "total": total(records), "parts": parts}


def _by_status(records: list[Record]) -> dict[str, list[Record]]:
    """Empty if the records have no status, or too many to list."""
    fields = _fields(records, lambda value: isinstance(value, str | bool))
    named = (name for name in fields if not _STATUSES.isdisjoint(words_of(name)))
    flags = (name for name in fields if isinstance(records[0][name], bool))
    field = next(named, "") or next(flags, "")
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in records if field else ():
        groups[f"{field} {record[field]}"].append(record)
    return groups if len(groups) <= _MOST_FIELDS else {}
