"""Excel workbooks."""

import contextlib
import datetime
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError, install_advice
from react_agent.support.tables.cells import MAX_ROW, Line, as_text, too_long

_MAX_SHARED_TEXT = 200_000_000


class Formula(str):
    """The text of a formula whose result was never saved, as when a program wrote the file."""


class Workbook:
    def __init__(self, book: Callable[[bool], Any]) -> None:
        self._book = book  # gives openpyxl's workbook, with results or else with formulas
        self.sheets: list[str] = [each.title for each in book(False).worksheets]
        self.visible = [name for name in self.sheets if book(False)[name].sheet_state == "visible"]

    def find(self, sheet: str) -> str:
        for name in self.sheets:
            if name.strip().lower() == sheet.strip().lower():
                return name
        raise UsageError(f"It has no sheet {sheet!r}. Its sheets are: {', '.join(self.sheets)}.")

    def lines(self, name: str) -> Iterator[Line]:
        """The rows that are not blank. A sheet with formulas is read again, for their results."""
        results: Iterator[tuple[int, Any]] | None = None
        for number, row in _numbered(self._book(False)[name]):
            # A row is padded out to its last formatted cell, perhaps thousands of columns away.
            filled = [cell for cell in row if cell.value is not None]
            values = {cell.column: _value(cell.value) for cell in filled}
            if any(cell.data_type == "f" for cell in filled):
                results = results or _numbered(self._book(True)[name])
                saved = next(cells for at, cells in results if at == number)
                values = {cell.column: _result(cell, saved[cell.column - 1]) for cell in filled}
            if width := max(
                (column for column, value in values.items() if as_text(value)), default=0
            ):
                yield Line(number, [values.get(column) for column in range(1, width + 1)])

    def merged(self, name: str) -> list[tuple[int, int, int]]:
        """Each merged cell's column, first row and last row. Read-only openpyxl skips them."""
        with self._book(False)[name]._get_source() as xml:
            end = b""
            while block := xml.read(1 << 20):
                end = (end if b"mergeCell" in end else end[-20:]) + block
        ranges = re.findall(r'mergeCell ref="(\w+:\w+)"', end.decode(errors="ignore"))
        return [
            (left, top, bottom)
            for left, top, _, bottom in map(openpyxl().utils.range_boundaries, ranges)
        ]


def openpyxl() -> Any:
    try:
        import openpyxl.utils.escape
    except ImportError:
        raise UsageError(install_advice("xlsx", "Using a workbook, through openpyxl,")) from None
    return openpyxl


@contextlib.contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    library = openpyxl()

    @cache
    def book(results: bool) -> Any:
        # Given a path, openpyxl would insist on the extension.
        return library.load_workbook(opened.enter_context(path.open("rb")), True, data_only=results)

    try:
        with contextlib.ExitStack() as opened:
            _check_sizes(path)
            yield Workbook(book)
    except UsageError:
        raise
    except Exception as error:  # zip, XML and openpyxl itself each have their own kinds
        raise UsageError(
            f"It is damaged, or is not an .xlsx workbook ({error!s:.100}). "
            "Save it again as .xlsx or CSV."
        ) from None


def is_workbook(path: Path) -> bool:
    """The name is no guide, since many programs export delimited text under a workbook's."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise UsageError(
            "It is an old .xls workbook, or has a password. Save it as .xlsx, with none."
        )
    return start == b"PK\x03\x04"


def _check_sizes(path: Path) -> None:
    """Refuse what openpyxl would hold whole in memory: a huge cell or table of shared text."""
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            if "sharedStrings" in part.filename and part.file_size > _MAX_SHARED_TEXT:
                raise UsageError(
                    f"Its text is over the limit of {_MAX_SHARED_TEXT:,} bytes. Save it as CSV."
                )
            with archive.open(part) as file:
                while (
                    part.filename.endswith(".xml") and len(block := file.read(MAX_ROW)) == MAX_ROW
                ):
                    if b"<" not in block:
                        raise too_long("A cell")


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    """The rows that have any cells, with their numbers."""
    sheet.reset_dimensions()  # some programs state too small a size, and rows would be lost
    return filter(itemgetter(1), enumerate(sheet.iter_rows(), 1))


def _result(cell: Any, saved: Any) -> Any:
    if cell.data_type == "f" and saved.value is None and saved.data_type == "n":
        return Formula(getattr(cell.value, "text", cell.value))
    return _value(saved.value)


def _value(value: Any) -> Any:
    """A cell's value as JSON data."""
    if isinstance(value, str):
        return (
            openpyxl().utils.escape.unescape(value).replace("\r\n", "\n")
            if "_x" in value
            else value
        )
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return (
        str(value)
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta)
        else value
    )
