"""Rows as JSON Lines, CSV or a workbook. In a spreadsheet, no cell becomes a formula."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.run.codec import dumps
from react_agent.support.language import phrase
from react_agent.support.tables.writing import openpyxl, sheet_cell, write_csv

Rows = Iterable[dict[str, Any]]
Writer = Callable[[Path, Sequence[str], Rows], None]

# Some readers split lines at these, and JSON does not escape them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def writer_for(path: Path) -> Writer:
    writers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".csv": _csv, ".xlsx": _workbook}
    writer = writers.get(path.suffix.lower())
    if not writer:
        raise UsageError(
            phrase(
                "The output's name must end in .jsonl, .csv or .xlsx, and {!r} does not.", path.name
            )
        )
    if writer is _workbook:
        openpyxl()  # If it is missing, that should show before any row is asked.
    return writer


def _json_lines(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            line = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", dumps(row))
            file.write(line + "\n")


def _csv(path: Path, columns: Sequence[str], rows: Rows) -> None:
    write_csv(path, _table(columns, rows))


def _workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    book = openpyxl().Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    sheet.freeze_panes = "A2"
    for values in _table(columns, rows):
        sheet.append([sheet_cell(sheet, value) for value in values])
    book.save(path)


def _table(columns: Sequence[str], rows: Rows) -> Iterator[Sequence[Any]]:
    """The header, and then each row's values. A nested value becomes JSON text."""
    yield columns
    for row in rows:
        values = (row.get(name) for name in columns)
        yield [dumps(value) if isinstance(value, dict | list) else value for value in values]
