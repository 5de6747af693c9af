"""Finds the table in a CSV file or on a sheet: its delimiter, its header and its first row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import dropwhile, islice, zip_longest
from pathlib import Path
from statistics import mode

from react_agent.support.tables.cells import Line, as_text, peek, unique, usual_width
from react_agent.support.tables.text import TextFile, samples_of, split_lines
from react_agent.support.tables.workbook import is_workbook, open_workbook

_VALUE = re.compile(r"[\W_]*\d[\W\d]*")  # a number or a date, with its signs
_CAPTION = re.compile(r"[^\W\d]{1,12}( \w+)?[:：]")  # such as 单位：甲公司
_PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}")  # These often name columns.


@dataclass
class Table:
    sheet: str
    names: list[str]
    has_header: bool
    top: list[Line]  # the header, if there is one, and any titles above it
    rows: Iterator[Line]
    file: TextFile | None = None
    delimiter: str = ""


@contextmanager
def open_tables(path: Path, sheet: str = "", *, lenient: bool = True) -> Iterator[list[Table]]:
    """One for each visible sheet that is not empty, or else for the named one."""
    if is_workbook(path):
        with open_workbook(path) as book:
            names = [book.find(sheet)] if sheet else book.visible
            found = (_table(name, _unmerged(book.lines(name), book.merged(name))) for name in names)
            yield list(filter(None, found))
        return
    file = TextFile(path)
    samples = samples_of(file)
    delimiter = max(samples, key=lambda each: _evenness(samples[each]))
    if table := _table("", split_lines(file, delimiter, lenient=lenient)):
        table.file, table.delimiter = file, delimiter
    yield [table] if table else []


def cell_text(cell: object) -> str:
    """A spreadsheet shows 15 digits, which hides the error of binary fractions."""
    if isinstance(cell, Decimal):
        return re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", f"{cell:f}")
    return f"{cell:.15g}" if isinstance(cell, float) else as_text(cell)


def row_text(line: Line) -> str:
    return " | ".join(map(cell_text, line.cells))


def _evenness(sample: list[Line]) -> tuple[int, int]:
    """How many lines a delimiter splits into the same number of cells, if most, and that number."""
    widths = Counter(len(line.cells) for line in sample if len(line.cells) > 1)
    if 2 * widths.total() <= len(sample):
        return 0, 0
    return max((count, width) for width, count in widths.items())


def _table(sheet: str, lines: Iterable[Line]) -> Table | None:
    sample, lines = peek(lines)
    if not sample:
        return None
    # The table begins at the first line that reaches as far right as most do. A title does not.
    reach, least = mode(map(_reach, reversed(sample))), min(2, usual_width(sample))
    wide = (each for each in sample if _reach(each) >= reach and len(each.texts) >= least)
    at = sample.index(next((each for each in wide if not _is_caption(each)), sample[0]))
    above, first, below = [Line(0, []), *sample, Line(0, [])][at : at + 3]
    if _are_one_header(first, below):
        at, names = at + 1, _joined_names(first, below)
    elif _is_names(first):
        names = _joined_names(above, first) if _are_one_header(above, first) else _cells(first)
    else:  # Its header is short, or it has none.
        at, names = at - 1, _cells(above) if len(above.texts) > 1 and _is_names(above) else []
    top, width = sample[: at + 1], len(names)
    if sheet or not names:  # In CSV, a cell too many is more likely a comma that lacks its quotes.
        width = max([width, *(len(each.cells) for each in sample[at + 1 :])])
    rows = islice(lines, len(top), None)
    return Table(sheet, unique(names + [""] * (width - len(names))), bool(names), top, rows)


def _cells(line: Line) -> list[str]:
    return [" ".join(cell_text(cell).split()) for cell in line.cells]


def _reach(line: Line) -> int:
    return max((number for number, cell in enumerate(line.cells, 1) if as_text(cell)), default=0)


def _is_caption(line: Line) -> bool:
    return len(line.texts) > 1 and bool(_CAPTION.match(line.texts[0]))


def _is_names(line: Line) -> bool:
    values = (text for text in line.texts if _VALUE.fullmatch(text) and not _PERIOD.fullmatch(text))
    return not (any(values) or _is_caption(line))


def _are_one_header(upper: Line, lower: Line) -> bool:
    """Whether some upper names span several lower ones, and the others stand for both lines."""
    pairs = list(
        dropwhile(lambda pair: not pair[0], zip_longest(_cells(upper), _cells(lower), fillvalue=""))
    )
    spans, stands = (
        any(low and not up for up, low in pairs),
        any(up and low in ("", up) for up, low in pairs),
    )
    return spans and stands and len(upper.texts) > 1 and _is_names(upper) and _is_names(lower)


def _joined_names(upper: Line, lower: Line) -> list[str]:
    names, parent = [], ""
    for up, low in zip_longest(_cells(upper), _cells(lower), fillvalue=""):
        parent = up or parent
        names.append(f"{parent}_{low}".strip("_") if low not in ("", parent) else up)
    return names


def _unmerged(lines: Iterable[Line], merged: list[tuple[int, int, int]]) -> Iterator[Line]:
    """A label that spans rows belongs to each. An amount does not, or a sum would repeat it."""
    bottoms = {(column, top): bottom for column, top, bottom in merged}
    spanning: dict[int, tuple[object, int]] = {}
    for line in lines:
        spanning = {column: span for column, span in spanning.items() if span[1] >= line.number}
        for column, (label, _) in spanning.items():
            line.cells.extend([None] * (column - len(line.cells)))
            line.cells[column - 1] = label
        for column, cell in enumerate(line.cells if bottoms else (), 1):
            if (column, line.number) in bottoms and _is_names(Line(0, [cell])):
                spanning[column] = cell, bottoms[column, line.number]
        yield line
