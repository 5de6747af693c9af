"""Excel workbooks."""

import contextlib
import datetime
import logging
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from react_agent.batch.reading.columns import MAX_ROW, Row, as_text, peek, too_long
from react_agent.batch.reading.header import Line, find_header, is_bare_list, no_header
from react_agent.batch.reading.table import bare_rows, rows_under
from react_agent.batch.xlsx import openpyxl
from react_agent.errors import UsageError

_log = logging.getLogger("react_agent")
_MAX_SHARED_TEXT = 200_000_000
_REFERENCE = re.compile(r"\b[A-Z]{1,3}\$?\d|\[")


def read_workbook(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    library = openpyxl()
    with contextlib.ExitStack() as opened, _explaining():
        _check_sizes(path)

        @cache
        def book(results: bool) -> Any:
            # Given a path, openpyxl would insist on the extension.
            return library.load_workbook(opened.enter_context(path.open("rb")), True, data_only=results)

        names = [each.title for each in book(False).worksheets if sheet or each.sheet_state == "visible"]
        chosen = [name for name in names if sheet is None or name.strip().lower() == sheet.strip().lower()]
        if not chosen:
            raise UsageError(f"It has no sheet {sheet!r}. Its sheets are: {', '.join(names)}.")
        samples, lines = {}, {}
        for name in chosen:
            samples[name], lines[name] = peek(_lines(book, name))
        headers = {name: find_header(sample, column) for name, sample in samples.items()}
        likely = [name for name in chosen if headers[name]] or [name for name in chosen if samples[name]]
        if len(likely) > 1:
            first_rows = {name: ", ".join((headers[name] or samples[name][0]).texts) for name in likely}
            found = "; ".join(f"{name} ({row:.100})" for name, row in first_rows.items())
            raise UsageError(
                f"More than one sheet could hold the questions: {found}. Use --sheet or --column."
            )
        for name in likely:
            if header := headers[name]:
                yield from map(_calculated, rows_under(header, lines[name], column))
            elif column is None and is_bare_list(samples[name]):
                yield from bare_rows(lines[name])
            else:
                raise no_header(samples[name], column)
            if others := [other for other in chosen if other != name and samples[other]]:
                _log.warning(f"The questions are from the sheet {name}; left out: {', '.join(others)}.")


def _check_sizes(path: Path) -> None:
    """Refuse what openpyxl would hold whole in memory: a huge cell, or a huge table of shared text."""
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            if "sharedStrings" in part.filename and part.file_size > _MAX_SHARED_TEXT:
                raise UsageError(f"Its text is over the limit of {_MAX_SHARED_TEXT:,} bytes. Save it as CSV.")
            with archive.open(part) as file:
                while part.filename.endswith(".xml") and len(block := file.read(MAX_ROW)) == MAX_ROW:
                    if b"<" not in block:
                        raise too_long("A cell")


class _Formula(str):
    """The text of a formula whose result was never saved, as when a program wrote the file."""


def _calculated(row: Row) -> Row:
    formulas = [cell.strip() for cell in row.cells.values() if isinstance(cell, _Formula)]
    if row.question in formulas and _REFERENCE.search(row.question):
        raise UsageError(
            f"The question {row.question!r:.80} is a formula with no saved result. Open the file in a "
            "spreadsheet program, and save it again."
        )
    return row


def _lines(book: Callable[[bool], Any], name: str) -> Iterator[Line]:
    """The rows that are not blank. A sheet is read a second time, for results, only if it has formulas."""
    results: Iterator[tuple[int, Any]] | None = None
    for number, row in _numbered(book(False)[name]):
        # A row is padded out to its last formatted cell, which may be thousands of columns away.
        filled = [cell for cell in row if cell.value is not None]
        values = {cell.column: _value(cell.value) for cell in filled}
        if any(cell.data_type == "f" for cell in filled):
            results = results or _numbered(book(True)[name])
            saved = next(cells for at, cells in results if at == number)
            values = {cell.column: _result(cell, saved[cell.column - 1]) for cell in filled}
        if width := max((column for column, value in values.items() if as_text(value)), default=0):
            yield Line(number, [values.get(column) for column in range(1, width + 1)])


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    """The rows that have any cells, with their numbers."""
    sheet.reset_dimensions()  # some programs state too small a size, and rows would be lost
    return filter(itemgetter(1), enumerate(sheet.iter_rows(), 1))


def _result(cell: Any, saved: Any) -> Any:
    if cell.data_type == "f" and saved.value is None and saved.data_type == "n":
        return _Formula(getattr(cell.value, "text", cell.value))
    return _value(saved.value)


def _value(value: Any) -> Any:
    """A cell's value as JSON data."""
    if isinstance(value, str):
        return openpyxl().utils.escape.unescape(value).replace("\r\n", "\n") if "_x" in value else value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value) if isinstance(value, datetime.date | datetime.time | datetime.timedelta) else value


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # zip, XML and openpyxl itself each have their own kinds
        raise UsageError(
            f"It is damaged, or is not an .xlsx workbook ({error!s:.100}). Save it again as .xlsx or CSV."
        ) from None
