"""Types each column by the one spelling that all its cells have. Any other column stays text."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Database

from react_agent.tools.tables.layout import cell_text

_BLANK = (
    "('-', '--', '—', '–', '/', "
    "'N/A', 'n/a', 'NA', 'NULL', 'null', 'NaN', 'nan', 'None', '#N/A', '无')"
)
_WHOLE = r"0|[1-9]\d{0,14}"  # With a leading zero, or with more digits, it is an id.
_CURRENCY = "[¥￥$€£元]"
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S", " %H:%M:%S.%f")
_DECIMAL_COMMA = re.compile(r"[-\d. ]+,(\d\d?|\d{4,})\W*")
_IN_DOUBT = (
    r"-?[1-9]\d{0,2}[.,]\d{3}|(0?\d|1[0-2])/(0?\d|1[0-2])/\d{4}.*"  # These have two readings.
)


class _Spelling(NamedTuple):
    """SQL, in which `cell` stands for the text."""

    fits: str
    value: str


def typed_columns(
    database: Database, names: dict[str, str], delimiter: str
) -> tuple[list[str], list[str]]:
    """An expression for each column of `cells`, and notes on those that are in doubt."""
    samples = {
        column: [cell for (cell,) in database.sql(f"FROM {_cells(column)} LIMIT 1000").fetchall()]
        for column in names
    }
    # 1,250 could be either number, so the table's other cells decide.
    # A workbook's own numbers have a point.
    has_comma = delimiter and any(map(_DECIMAL_COMMA.fullmatch, chain(*samples.values())))
    expressions, notes = [], []
    for column, name in names.items():
        expression, note = _typed(database, column, samples[column], ",." if has_comma else ".,")
        expressions.append(expression)
        notes += [f"In {name}, {note}."] if note else []
    return expressions, notes


def _cells(column: str) -> str:
    return f"(SELECT {column} AS cell FROM cells WHERE {column} NOT IN {_BLANK})"


def _typed(database: Database, column: str, sample: list[str], marks: str) -> tuple[str, str]:
    if 2 * sum(bool(re.match(r"\W*\d|\w{3} \d", cell)) for cell in sample) <= len(sample):
        return column, ""
    misfits = []
    for fits, value in _spellings(marks, (re.findall(_CURRENCY, "".join(sample)) or ["$"])[0]):
        if misfit := database.sql(f"FROM {_cells(column)} WHERE NOT ({fits}) LIMIT 1").fetchall():
            misfits.append(misfit[0][0])
            continue
        marked = [cell for cell in sample if re.search("[.,/]", cell)]
        if marked and all(re.fullmatch(_IN_DOUBT, cell) for cell in marked):
            [(read,)] = database.execute(
                f"SELECT {value} FROM (SELECT ? cell)", marked[:1]
            ).fetchall()
            return value.replace("cell", column), f"{marked[0]} is read as {cell_text(read)}"
        return value.replace("cell", column), ""
    numbers = sum(bool(re.fullmatch(r"\W*[1-9][\d.,]{0,14}\W*", cell)) for cell in sample)
    return column, f"{misfits[1]!r:.40} is not a number, so use try_cast" if 2 * numbers > len(
        sample
    ) else ""


def _spellings(marks: str, currency: str) -> Iterator[_Spelling]:
    yield _Spelling(f"regexp_full_match(cell, '-?({_WHOLE})')", "try_cast(cell AS BIGINT)")
    for mark in marks:
        # Decimals keep a sum of money exact. They cannot hold the long fractions of a measurement.
        yield _amount(mark, currency, r"\d{1,6}", "DECIMAL(38, 8)")
        yield _amount(mark, currency, r"\d+([eE][-+]?\d+)?", "DOUBLE")
    for days in (_DAYS, ["%m/%d/%Y"], ["%d/%m/%Y"]):
        for kind, clocks in {"DATE": _CLOCKS[:1], "TIMESTAMP": _CLOCKS}.items():
            read = (
                f"try_strptime(cell, {[day + clock for day in days for clock in clocks]})::{kind}"
            )
            yield _Spelling(f"regexp_matches(cell, '(19|20)\\d\\d') AND {read} NOTNULL", read)


def _amount(mark: str, currency: str, fraction: str, kind: str) -> _Spelling:
    """Such as 1,250.50, ¥-80, (12.00) for a loss, 1 250,5 € or 15%. A column has one currency."""
    separator = "[{} \u00a0\u202f’'']".format("," if mark == "." else ".")
    whole = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+|{_WHOLE}"
    number = rf"({whole})([{mark}]{fraction}|[eE][-+]\d+)?|[{mark}]{fraction}"
    amount = rf"[-−]?([{currency}] ?-?)?({number})\pZ?[{currency}%]?"
    digits = f"regexp_replace(translate(cell, '(−{mark}', '--@'), '[^-0-9@eE]', '', 'g')"
    value = f"try_cast(replace({digits}, '@', '.') AS {kind})"
    value = f"CASE WHEN suffix(cell, '%') THEN ({value} * 0.01)::{kind} ELSE {value} END"
    if mark == ".":  # Most cells need no cleaning, which is slow.
        value = f"coalesce(try_cast(cell AS {kind}), {value})"
    return _Spelling(f"regexp_full_match(cell, '{amount}|\\({amount}\\)')", value)
