"""Finds the table in a CSV file or on a sheet: its delimiter, its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import dropwhile, takewhile
from pathlib import Path

from react_agent.support.tables.cells import Line, as_text, peek, unique, usual_width
from react_agent.support.tables.text import TextFile, samples_of, split_lines
from react_agent.support.tables.workbook import is_workbook, open_workbook

_VALUE = re.compile(r"[\W_]*\d[\W\d]*")  # a number or a date, with its signs
_PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}")  # These often name columns.


@dataclass
class Table:
    sheet: str
    names: list[str]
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
    # The header is the fullest line before the values begin. Titles and notes are narrower than the table.
    usual = usual_width(sample)
    wide = [line for line in sample if len(line.texts) >= max(min(2, usual), usual / 2)]
    leading = takewhile(lambda line: len(line.texts) < usual or not _has_values(line), wide)
    heads = [line for line in leading if not _has_values(line)]
    if not heads and not _has_values(wide[0], except_for=_PERIOD):
        heads = wide[:1]
    header = max(heads, key=lambda line: len(line.texts), default=None)
    start = header.number + 1 if header else wide[0].number
    given = [" ".join(cell_text(cell).split()) for cell in header.cells] if header else []
    given += [""] * (max(len(line.cells) for line in wide if line.number >= start - 1) - len(given))
    top = [line for line in sample if line.number < start]
    return Table(sheet, unique(given), top, dropwhile(lambda line: line.number < start, lines))


def _has_values(line: Line, except_for: re.Pattern[str] = re.compile("")) -> bool:
    return any(_VALUE.fullmatch(text) and not except_for.fullmatch(text) for text in line.texts)


def _unmerged(lines: Iterable[Line], merged: list[tuple[int, int, int]]) -> Iterator[Line]:
    """A label that spans several rows belongs to each. A number does not, or a sum would count it again."""
    bottoms = {(column, top): bottom for column, top, bottom in merged}
    spanning: dict[int, tuple[str, int]] = {}
    for line in lines:
        spanning = {column: span for column, span in spanning.items() if span[1] >= line.number}
        for column, (label, _) in spanning.items():
            line.cells.extend([None] * (column - len(line.cells)))
            line.cells[column - 1] = label
        for column, cell in enumerate(line.cells if bottoms else (), 1):
            if isinstance(cell, str) and (column, line.number) in bottoms:
                spanning[column] = cell, bottoms[column, line.number]
        yield line
