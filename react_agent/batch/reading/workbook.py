"""The rows of a workbook, from the one sheet that holds questions."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from react_agent.batch.reading.table import (
    Row,
    find_header,
    headless_rows,
    rows_under,
)
from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.tables.cells import Line, peek
from react_agent.support.tables.workbook import Formula, open_workbook
from react_agent.support.text import one_line

_log = logging.getLogger("react_agent")
_REFERENCE = re.compile(r"\b[A-Z]{1,3}\$?\d|\[")  # to other cells: A2, or Table[Column]


def read_workbook(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    with open_workbook(path) as book:
        chosen = book.visible if sheet is None else [book.find(sheet)]
        samples = {}
        lines = {}
        for name in chosen:
            samples[name], lines[name] = peek(book.lines(name))
        headers = {name: find_header(sample, column) for name, sample in samples.items()}
        filled = [name for name in chosen if samples[name]]
        likely = [name for name in chosen if headers[name]] or filled
        if not likely:
            return
        if len(likely) > 1:
            raise _unclear_sheet({name: headers[name] or samples[name][0] for name in likely})
        [name] = likely
        if header := headers[name]:
            yield from map(_calculated, rows_under(header, lines[name], column))
        else:
            yield from headless_rows(samples[name], lines[name], column)
        others = ", ".join(other for other in filled if other != name)
        if others:
            _log.warning(phrase("The questions are from the sheet {}; left out: {}.", name, others))


def _unclear_sheet(first_lines: dict[str, Line]) -> UsageError:
    found = "; ".join(
        f"{name} ({one_line(', '.join(line.texts), 100)})" for name, line in first_lines.items()
    )
    return UsageError(
        phrase("More than one sheet could hold the questions: {}. Use --sheet or --column.", found)
    )


def _calculated(row: Row) -> Row:
    formulas = [cell.strip() for cell in row.cells.values() if isinstance(cell, Formula)]
    if row.question in formulas and _REFERENCE.search(row.question):
        raise UsageError(
            phrase(
                "The question {!r:.80} is a formula with no saved result. "
                "Open the file in a spreadsheet program, and save it again.",
                row.question,
            )
        )
    return row
