"""Reading a file of questions, a row at a time, as people really save it."""

from collections.abc import Iterator
from pathlib import Path

from react_agent.batch.reading import delimited, objects, workbook
from react_agent.batch.reading.columns import Row
from react_agent.errors import UsageError

__all__ = ["Row", "read_rows"]

_TEXT_READERS = {
    **dict.fromkeys(("", ".txt", ".text"), delimited.read_plain),
    # Many programs export delimited text under a workbook's name.
    **dict.fromkeys((".csv", ".tsv", ".tab", ".xlsx", ".xls"), delimited.read_table),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), objects.read_objects),
}
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_rows(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    try:
        row = None
        for row in _rows(path, column, sheet):
            yield row
        if not row:
            raise UsageError("It has no questions.")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UsageError as error:
        raise UsageError(f"Cannot read {path}. {error}") from None


def _rows(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    if path.exists() and not path.is_file():
        raise UsageError("It is a folder or a pipe. Save the questions in a file.")
    with path.open("rb") as file:
        start = file.read(4)
    if start == _ZIP:
        return workbook.read_workbook(path, column, sheet)
    if start == _OLE:
        raise UsageError("It is an old .xls workbook, or has a password. Save it as .xlsx, with none.")
    if sheet is not None:
        raise UsageError("It is not a workbook, so leave out --sheet.")
    if not (reader := _TEXT_READERS.get(path.suffix.lower())):
        raise UsageError("Its name must end in .txt, .csv, .tsv, .jsonl or .xlsx, to tell its format.")
    return reader(path, column)
