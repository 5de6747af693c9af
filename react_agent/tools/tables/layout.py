"""A CSV file or a workbook as lines of text, for `read_file` and the search."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.tables.cells import Line, as_text, clock_text, peek, unique
from react_agent.support.tables.facts import Range
from react_agent.support.tables.text import TextFile, samples_of, split_lines
from react_agent.support.tables.workbook import Sheet, is_workbook, open_workbook
from react_agent.tools.tables.header import find_header

_MARKUP = re.compile(r"(?i)\s*(<(!doctype|html|table|meta|head|body|\?xml)\b|MIME-Version:)")


@dataclass
class Table:
    sheet: str
    names: list[str]
    has_header: bool
    top: list[Line]  # the header, if there is one, and any titles above it
    rows: Iterator[Line]


@contextmanager
def open_tables(path: Path) -> Iterator[Iterator[Table]]:
    """One for each visible sheet that is not empty. A sheet is read when its turn comes."""
    if is_workbook(path):
        with open_workbook(path) as book:
            yield filter(None, (_sheet_table(name, book.sheet(name)) for name in book.visible))
        return
    file = TextFile(path)
    lines = split_lines(file, delimiter_of(file), lenient=True)
    yield filter(None, [_table("", lines, [])])


def delimiter_of(file: TextFile) -> str:
    samples = samples_of(file)
    delimiter = max(samples, key=lambda each: _evenness(samples[each]))
    if any(_MARKUP.match(line.texts[0]) for line in samples[delimiter][:1]):
        raise UsageError(
            say(
                "It is HTML or XML under a table's name. "
                "Open it in a spreadsheet program, and save it as .xlsx or CSV."
            )
        )
    return delimiter


def cell_text(cell: object) -> str:
    """A spreadsheet shows 15 digits, which hides the error of binary fractions."""
    if isinstance(cell, Decimal):
        text = f"{cell:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(cell, datetime.timedelta):
        return clock_text(cell)
    return f"{cell:.15g}" if isinstance(cell, float) else as_text(cell)


def row_text(line: Line) -> str:
    return " | ".join(map(cell_text, line.cells))


def _evenness(sample: list[Line]) -> tuple[int, int]:
    """How many lines a delimiter splits into the same number of cells, and that number.

    It must split most lines, or else a run of three, as under a long title.
    """
    widths = Counter(len(line.cells) for line in sample if len(line.cells) > 1)
    first_split = next((at for at, line in enumerate(sample) if len(line.cells) > 1), 0)
    counted = len(sample) - (first_split if widths.total() > 2 else 0)
    if 2 * widths.total() <= counted:
        return 0, 0
    return max((count, width) for width, count in widths.items())


def _sheet_table(name: str, sheet: Sheet) -> Table | None:
    return _table(name, _as_shown(sheet), sheet.facts.merged)


def _table(sheet: str, lines: Iterable[Line], merged: list[Range]) -> Table | None:
    sample, lines = peek(lines)
    if not sample:
        return None
    texts = [Line(line.number, list(map(cell_text, line.cells))) for line in sample]
    header = find_header(texts, merged)
    top = [line for line in sample if line.number < header.first_row]
    width = max(len(line.cells) for line in sample)
    names = unique(header.names + [""] * (width - len(header.names)))
    rows = _unmerged(islice(lines, len(top), None), merged)
    return Table(sheet=sheet, names=names, has_header=bool(header.lines), top=top, rows=rows)


def _as_shown(sheet: Sheet) -> Iterator[Line]:
    """The lines with their percentages as such, and then what floats over the sheet."""
    number = 0
    for line in sheet.lines():
        number = line.number
        for column, rows in sheet.facts.percent.items():
            cell = line.cells[column] if number in rows and column < len(line.cells) else None
            if isinstance(cell, int | float):
                line.cells[column] = f"{100 * cell:.13g}%"
        yield line
    for place, remark in enumerate(sheet.facts.remarks, number + 2):
        yield Line(place, [remark])


def _unmerged(lines: Iterable[Line], merged: list[Range]) -> Iterator[Line]:
    """A label that spans rows is shown in each. A number is shown once, or it would be added up."""
    bottoms = {(each.left, each.top): each.bottom for each in merged if each.bottom > each.top}
    spanning: dict[int, tuple[object, int]] = {}
    for line in lines:
        spanning = {column: span for column, span in spanning.items() if span[1] >= line.number}
        for column, (label, _) in spanning.items():
            line.cells.extend([None] * (column + 1 - len(line.cells)))
            line.cells[column] = label
        for column, cell in enumerate(line.cells if bottoms else ()):
            if (column, line.number) in bottoms:
                label = "(merged)" if isinstance(cell, int | float) else cell
                spanning[column] = (label, bottoms[column, line.number])
        yield line
