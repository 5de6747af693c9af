"""Writes a query's whole result as CSV or as a workbook. Text never becomes a formula."""

import datetime
import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Database

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.tables.writing import MAX_SHEET_ROWS, openpyxl, sheet_cell, write_csv
from react_agent.tools.tables.job import Job
from react_agent.tools.tables.layout import cell_text

_MOST_TEXT = 200_000_000  # characters in a CSV file
_MOST_CHARTED = 1000  # rows
_LONGEST_CELL = 32_767  # UTF-16 units


def save(result: Database, names: list[str], job: Job) -> int:
    """Returns the number of rows."""
    path = Path(job.save_as)
    rows = chain.from_iterable(iter(lambda: result.fetchmany(2048), []))
    if path.suffix == ".csv":
        return _save_csv(path, names, rows)
    return _save_workbook(path, names, rows, job.chart)


def _save_csv(path: Path, names: list[str], rows: Iterator[tuple[Any, ...]]) -> int:
    count = 0

    def texts() -> Iterator[list[str]]:
        nonlocal count
        size = 0
        for row in rows:
            cells = [value if isinstance(value, str) else cell_text(value) for value in row]
            count += 1
            size += sum(map(len, cells)) + len(cells)
            if size > _MOST_TEXT:
                raise ToolError(
                    say("The result is over 200 MB. Select fewer rows. Nothing was written.")
                )
            yield cells

    write_csv(path, chain([names], texts()))
    return count


def _save_workbook(
    path: Path, names: list[str], rows: Iterator[tuple[Any, ...]], chart: str
) -> int:
    library = openpyxl()
    first = list(islice(rows, _MOST_CHARTED + 1))
    book = library.Workbook(write_only=True)
    sheet = book.create_sheet("Result")
    sheet.freeze_panes = "A2"
    for number, cells in enumerate(zip(names, *first[:100], strict=True), 1):
        # A column that is too narrow shows ### in place of a date or a number.
        width = max(len(cell_text(cell).encode("gb18030", "replace")) for cell in cells)
        sheet.column_dimensions[library.utils.get_column_letter(number)].width = min(width + 3, 50)
    if chart:
        _add_chart(sheet, chart, first)
    sheet.append([sheet_cell(sheet, name) for name in names])
    count = 0
    for count, row in enumerate(chain(first, rows), 1):
        if count > MAX_SHEET_ROWS:
            raise ToolError(
                say("A sheet holds {:,} rows. Save the result as .csv.", MAX_SHEET_ROWS)
            )
        sheet.append([sheet_cell(sheet, _storable(value)) for value in row])
    book.save(path)
    return count


def _storable(value: Any) -> Any:
    """The value, or its text where a cell could not hold it as it is."""
    if isinstance(value, str) and len(value.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise ToolError(
            say("A cell holds {:,} characters. Save the result as .csv.", _LONGEST_CELL)
        )
    if isinstance(value, float | Decimal):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, datetime.date | datetime.time):
        return str(value) if getattr(value, "tzinfo", None) else value
    return value if isinstance(value, str | int | datetime.timedelta | None) else str(value)


def _add_chart(sheet: Any, kind: str, rows: list[tuple[Any, ...]]) -> None:
    """The first column labels the rows, and each later column of numbers is a series."""
    from openpyxl.chart import BarChart, LineChart, PieChart, Reference
    from openpyxl.utils import get_column_letter

    columns = list(zip(*rows, strict=True))
    series = [
        number
        for number, cells in enumerate(columns[1:], 2)
        if any(isinstance(cell, int | float | Decimal) for cell in cells)
    ]
    if not series or len(rows) > _MOST_CHARTED:
        raise ToolError(
            say(
                "A chart needs labels in the first column, numbers in a later one, "
                "and at most {:,} rows. Change the query, or leave out chart. "
                "Nothing was written.",
                _MOST_CHARTED,
            )
        )
    chart: Any = {"bar": BarChart, "line": LineChart, "pie": PieChart}[kind]()
    last_row = len(rows) + 1
    for number in series[:1] if kind == "pie" else series:
        values = Reference(sheet, min_col=number, min_row=1, max_row=last_row)
        chart.add_data(values, titles_from_data=True)
    chart.set_categories(Reference(sheet, min_col=1, min_row=2, max_row=last_row))
    if kind != "pie":  # Without this, Excel hides the axes.
        chart.x_axis.delete = False
        chart.y_axis.delete = False
    sheet.add_chart(chart, f"{get_column_letter(len(columns) + 2)}2")
