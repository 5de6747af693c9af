"""Workbooks: .xlsx, .xlsm, .xlsb, .xls, .et and .ods. python-calamine reads their cells."""

import contextlib
import datetime
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError, install_advice
from react_agent.support.language import say, to_say
from react_agent.support.tables import ods, xlsx
from react_agent.support.tables.cells import Line, as_text, clock_text
from react_agent.support.tables.facts import Facts, Range

TOO_LARGE = to_say(
    "It is too large for the memory that is free. Save the rows that you need as CSV."
)
_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # .xls and .et, and any workbook that has a password


class Formula(str):
    """The text of a formula whose result was never saved, as when a program wrote the file."""


class Sheet:
    """Rows count from 1, as a spreadsheet shows them, and columns from 0."""

    def __init__(self, cells: Any, facts: Facts) -> None:
        self._cells = cells
        self.facts = facts
        self.width: int = cells.end[1] + 1 if cells.end else 0

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Each row that is not empty, with its number. Every number in it is a float or an int."""
        if not self.width:
            return
        margin = [None] * self._cells.start[1]
        for number, row in enumerate(
            self._cells.iter_rows(preserve_errors=True, empty_as_none=True), 1
        ):
            if row.count(None) == len(row) and number not in self.facts.unsaved:
                continue
            cells = margin + row
            for column, digits in self.facts.padded.get(number, ()):
                if column < len(cells) and isinstance(cells[column], float):
                    cells[column] = f"{cells[column]:0{digits}.0f}"
            for column, formula in self.facts.unsaved.get(number, ()):
                cells += [None] * (column + 1 - len(cells))
                cells[column] = Formula(formula)
            yield number, cells

    def lines(self) -> Iterator[Line]:
        """The rows that are not blank, as JSON data."""
        for number, cells in self.rows():
            values = list(map(plain, cells))
            while values and not as_text(values[-1]):
                values.pop()
            if values:
                yield Line(number, values)


class Workbook:
    def __init__(self, book: Any, archive: zipfile.ZipFile | None) -> None:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        self._book = book
        self._archive = archive
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        self.sheets: list[str] = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def find(self, sheet: str) -> str:
        for name in self.sheets:
            if name.strip().lower() == sheet.strip().lower():
                return name
        raise UsageError(
            say("It has no sheet {!r}. Its sheets are: {}.", sheet, ", ".join(self.sheets))
        )

    def sheet(self, name: str) -> Sheet:
        if self._archive and "content.xml" in self._archive.namelist():
            facts: Facts | None = ods.facts_of(self._archive, name)
        else:
            facts = xlsx.facts_of(self._archive, name) if self._archive else None
        cells = self._book.get_sheet_by_name(name, load_merged_cells=facts is None)
        if facts is None:
            merged = [
                Range(top=top + 1, left=left, bottom=bottom + 1, right=right)
                for (top, left), (bottom, right) in cells.merged_cell_ranges
            ]
            facts = Facts(merged=merged)
        return Sheet(cells, facts)

    def lines(self, name: str) -> Iterator[Line]:
        return self.sheet(name).lines()


@contextlib.contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    try:
        import python_calamine
    except ImportError:
        raise UsageError(install_advice("xlsx", "Reading a workbook")) from None
    try:
        with contextlib.ExitStack() as opened:
            archive = None
            if _first_bytes(path) == _ZIP:
                archive = opened.enter_context(zipfile.ZipFile(path))
                xlsx.check_shared_text(archive)
            # Given a path, the library would go by the name's ending.
            with path.open("rb") as file:
                book = python_calamine.CalamineWorkbook.from_filelike(file)
            yield Workbook(opened.enter_context(book), archive)
    except MemoryError:
        raise UsageError(TOO_LARGE) from None
    except (python_calamine.CalamineError, *xlsx.FAULTS) as error:
        raise UsageError(
            say(
                "It is damaged, has a password, or is not a workbook ({!s:.100}). "
                "Save it as .xlsx or CSV, with no password.",
                error,
            )
        ) from None


def is_workbook(path: Path) -> bool:
    """The name is no guide, since many programs export delimited text under a workbook's."""
    return _first_bytes(path) in (_ZIP, _COMPOUND_FILE)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def plain(value: Any) -> Any:
    """A cell's value as JSON data."""
    if value is None or isinstance(value, int | Formula):
        return value
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, datetime.timedelta):
        return clock_text(value)
    if isinstance(value, datetime.date | datetime.time):
        return str(value).removesuffix(" 00:00:00")
    return value.value  # an error, such as #REF!
