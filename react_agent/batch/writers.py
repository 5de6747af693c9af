"""Rows as JSON Lines, CSV or a workbook. In a spreadsheet, no cell becomes a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.run.codec import dumps
from react_agent.support.tables.workbook import openpyxl

Rows = Iterable[dict[str, Any]]
Writer = Callable[[Path, Sequence[str], Rows], None]

MAX_SHEET_ROWS = 1_048_575  # under the header
_MAX_CELL = 32_767  # UTF-16 units
_CUT = " [… cut to fit a cell. A .jsonl output holds the whole text.]"

# The places where a formula could start.
_FORMULA = re.compile(
    r"""
    ^ (?= [\t\r] | [\s\0]* [-+=@－＋＝＠] )   # at the start of a cell: =1+1
    | (?<=;) (?= [-+=@] )                   # in a;=1+1, since some Excels split cells at ";"
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# A workbook escapes control characters as in _x001B_, and so the "_" of text that looks like that.
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# Some readers split lines at these, and JSON does not escape them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def writer_for(path: Path) -> Writer:
    writers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".csv": _csv, ".xlsx": _workbook}
    writer = writers.get(path.suffix.lower())
    if not writer:
        raise UsageError(
            f"The output's name must end in .jsonl, .csv or .xlsx, and {path.name!r} does not."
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
    # Without the byte-order mark, Excel reads UTF-8 in the system's own encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(_defused, values) for values in _table(columns, rows))


def _defused(value: Any) -> Any:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return _FORMULA.sub("'", value)


def _workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    library = openpyxl()
    book = library.Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # a spreadsheet keeps 15 digits
            value = str(value)
        if not isinstance(value, str):
            return value
        made = library.cell.WriteOnlyCell(sheet, _fitted(value))
        made.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error
        return made

    for values in _table(columns, rows):
        sheet.append([cell(value) for value in values])
    book.save(path)


def _fitted(text: str) -> str:
    """The text as a workbook's cell can hold it: escaped, and cut to Excel's limit."""
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text.replace("\r\n", "\n"))
    encoded = text.encode("utf-16-le")  # Excel counts units of two bytes.
    if len(encoded) <= 2 * _MAX_CELL:
        return text
    return encoded[: 2 * (_MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _table(columns: Sequence[str], rows: Rows) -> Iterator[Sequence[Any]]:
    """The header, and then each row's values. A nested value becomes JSON text."""
    yield columns
    for row in rows:
        values = (row.get(name) for name in columns)
        yield [dumps(value) if isinstance(value, dict | list) else value for value in values]
