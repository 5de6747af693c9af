"""Reading a file of questions, a row at a time, as people really save it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from react_agent.batch.reading.delimited import read_delimited
from react_agent.batch.reading.objects import read_objects
from react_agent.batch.reading.suspects import checked_rows
from react_agent.batch.reading.table import (
    Row,
)
from react_agent.batch.reading.workbook import read_workbook
from react_agent.errors import UsageError
from react_agent.support.language import phrase, system_reason
from react_agent.support.tables.text import (
    TextFile,
)
from react_agent.support.tables.workbook import is_workbook
from react_agent.support.text import one_line

_log = logging.getLogger("react_agent")
# Many programs export delimited text under a workbook's name.
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xls")
_PLAIN_SUFFIXES = ("", ".txt", ".text")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class InputFile:
    """Each iteration reads the file again."""

    path: Path
    column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    read_as: str | None = None  # a suffix to go by, in place of the file's own

    def __iter__(self) -> Iterator[Row]:
        try:
            row = None
            for row in checked_rows(self._rows(), self.column):
                yield row
            if not row:
                raise UsageError("It has no questions.")
        except OSError as error:
            raise UsageError(
                phrase("Cannot read {}: {}.", self.path, system_reason(error))
            ) from None
        except UsageError as error:
            raise UsageError(phrase("Cannot read {}. {}", self.path, error)) from None

    def _rows(self) -> Iterator[Row]:
        path = self.path
        if path.exists() and not path.is_file():
            raise UsageError("It is a folder or a pipe. Save the questions in a file.")
        if is_workbook(path):
            return read_workbook(path, self.column, self.sheet)
        if self.sheet is not None:
            raise UsageError("It is not a workbook, so leave out --sheet.")
        suffix = self.read_as or path.suffix.lower()
        if suffix not in (*_PLAIN_SUFFIXES, *TABLE_SUFFIXES, *_JSON_SUFFIXES):
            raise UsageError(
                "Its name must end in .txt, .csv, .tsv, .jsonl or .xlsx, to tell its format."
            )
        text = TextFile(path, self.encoding, phrase(", or give --encoding"))
        if suffix in _JSON_SUFFIXES:
            rows = read_objects(text, self.column)
        else:
            rows = read_delimited(text, self.column, may_be_plain=suffix in _PLAIN_SUFFIXES)
        is_certain = self.encoding or text.encoding.startswith("utf")
        return rows if is_certain else _guessed(rows, text.encoding)


def _guessed(rows: Iterator[Row], encoding: str) -> Iterator[Row]:
    """Show a question in the guessed encoding, since Big5 and others can pass for GBK."""
    example = None
    for row in rows:
        if not example and not row.question.isascii():
            example = one_line(row.question, 60)
        yield row
    if example:
        _log.warning(
            phrase("Read as {}, as in: {}. If that is garbled, give --encoding.", encoding, example)
        )
