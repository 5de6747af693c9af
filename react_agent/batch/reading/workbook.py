"""Excel workbooks."""

import contextlib
import datetime
import logging
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from react_agent.batch.reading.columns import Row
from react_agent.batch.reading.header import SAMPLE, Line, find_header, is_bare_list, no_header
from react_agent.batch.reading.table import bare_rows, rows_under
from react_agent.batch.xlsx import openpyxl
from react_agent.errors import UsageError

_log = logging.getLogger("react_agent")
_REFERENCE = re.compile(r"\b[A-Z]{1,3}\$?\d|\[")


def read_workbook(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    library = openpyxl()
    with contextlib.ExitStack() as opened, _explaining():

        @cache
        def book(results: bool) -> Any:
            # Given a name, it would insist on the extension.
            return library.load_workbook(opened.enter_context(path.open("rb")), True, data_only=results)

        names = [each.title for each in book(False).worksheets if sheet or each.sheet_state == "visible"]
        chosen = [name for name in names if sheet is None or name.strip().lower() == sheet.strip().lower()]
        if not chosen:
            raise UsageError(f"It has no sheet {sheet!r}. Its sheets are: {', '.join(names)}.")
        samples = {name: list(islice(_lines(book, name), SAMPLE)) for name in chosen}
        headers = {name: find_header(sample, column) for name, sample in samples.items()}
        likely = [name for name in chosen if headers[name]] or [name for name in chosen if samples[name]]
        if len(likely) > 1:
            found = "; ".join(
                f"{name} ({', '.join((headers[name] or samples[name][0]).texts):.100})" for name in likely
            )
            raise UsageError(
                f"More than one sheet could hold the questions: {found}. Use --sheet or --column."
            )
        for name in likely:
            if header := headers[name]:
                yield from map(_calculated, rows_under(header, _lines(book, name), column))
            elif column is None and is_bare_list(samples[name]):
                yield from bare_rows(_lines(book, name))
            else:
                raise no_header(samples[name], column)
            if others := [other for other in chosen if other != name and samples[other]]:
                _log.warning(f"The questions are from the sheet {name}; left out: {', '.join(others)}.")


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
    for number, cells in _numbered(book(False)[name]):
        values = [_value(cell.value) for cell in cells]
        if any(cell.data_type == "f" for cell in cells):
            results = results or _numbered(book(True)[name])
            saved = next(row for at, row in results if at == number)
            values = [_result(cell, result) for cell, result in zip(cells, saved, strict=True)]
        if (line := Line(number, values)).texts:
            yield line


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state too small a size, and rows would be lost
    return enumerate(sheet.iter_rows(), 1)


def _result(cell: Any, saved: Any) -> Any:
    if cell.data_type == "f" and saved.value is None and saved.data_type == "n":
        return _Formula(getattr(cell.value, "text", cell.value))
    return _value(saved.value)


def _value(value: Any) -> Any:
    """As JSON data."""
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
