"""Writes CSV files and a workbook's cells so that text never becomes a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError, install_advice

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


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    # Without the byte-order mark, Excel reads UTF-8 in the system's own encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(_defused, values) for values in rows)


def openpyxl() -> Any:
    try:
        import openpyxl
    except ImportError:
        raise UsageError(install_advice("xlsx", "Using a workbook, through openpyxl,")) from None
    return openpyxl


def sheet_cell(sheet: Any, value: Any) -> Any:
    """What to append to a write-only sheet."""
    if isinstance(value, int) and abs(value) >= 10**15:  # a spreadsheet keeps 15 digits
        value = str(value)
    if not isinstance(value, str):
        return value
    made = openpyxl().cell.WriteOnlyCell(sheet, _fitted(value))
    made.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error
    return made


def _defused(value: Any) -> Any:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return _FORMULA.sub("'", value)


def _fitted(text: str) -> str:
    """The text as a workbook's cell can hold it: escaped, and cut to Excel's limit."""
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text.replace("\r\n", "\n"))
    encoded = text.encode("utf-16-le")  # Excel counts units of two bytes.
    if len(encoded) <= 2 * _MAX_CELL:
        return text
    return encoded[: 2 * (_MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
