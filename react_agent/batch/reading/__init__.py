"""Reading a file of questions, a row at a time, as people really save it."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from gettext import gettext as _
from pathlib import Path

from react_agent.batch.reading.objects import read_objects
from react_agent.batch.reading.suspects import checked_rows, mark_broken_lines
from react_agent.batch.reading.table import (
    Row,
    bare_rows,
    find_header,
    headless_rows,
    is_header,
    rows_under,
)
from react_agent.errors import UsageError
from react_agent.support.tables.cells import Line, as_text, peek, usual_width
from react_agent.support.tables.text import (
    ONE_COLUMN,
    USUAL_DELIMITERS,
    TextFile,
    no_wider_than,
    samples_of,
    split_lines,
)
from react_agent.support.tables.workbook import Formula, is_workbook, open_workbook

__all__ = ["TABLE_SUFFIXES", "Row", "Source"]

_log = logging.getLogger("react_agent")
# Many programs export delimited text under a workbook's name.
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xls")
_PLAIN_SUFFIXES = ("", ".txt", ".text")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_REFERENCE = re.compile(r"\b[A-Z]{1,3}\$?\d|\[")


@dataclass(frozen=True)
class Source:
    path: Path
    column: str | None
    sheet: str | None
    encoding: str | None
    read_as: str | None = None  # a suffix to go by, in place of the file's own

    def __iter__(self) -> Iterator[Row]:
        try:
            row = None
            for row in checked_rows(self._rows(), self.column):
                yield row
            if not row:
                raise UsageError("It has no questions.")
        except OSError as error:
            raise UsageError(_("Cannot read {}: {}.").format(self.path, error.strerror)) from None
        except UsageError as error:
            raise UsageError(f"Cannot read {self.path}. {error}") from None

    def _rows(self) -> Iterator[Row]:
        path = self.path
        if path.exists() and not path.is_file():
            raise UsageError("It is a folder or a pipe. Save the questions in a file.")
        if is_workbook(path):
            return _read_workbook(path, self.column, self.sheet)
        if self.sheet is not None:
            raise UsageError("It is not a workbook, so leave out --sheet.")
        suffix = self.read_as or path.suffix.lower()
        if suffix not in (*_PLAIN_SUFFIXES, *TABLE_SUFFIXES, *_JSON_SUFFIXES):
            raise UsageError(
                "Its name must end in .txt, .csv, .tsv, .jsonl or .xlsx, to tell its format."
            )
        text = TextFile(path, self.encoding, ", or give --encoding")
        if suffix in _JSON_SUFFIXES:
            rows = read_objects(text, self.column)
        else:
            rows = _read_delimited(text, self.column, may_be_plain=suffix in _PLAIN_SUFFIXES)
        return (
            rows
            if self.encoding or text.encoding.startswith("utf")
            else _guessed(rows, text.encoding)
        )


def _guessed(rows: Iterator[Row], encoding: str) -> Iterator[Row]:
    """Show a question in the guessed encoding, since Big5 and others can pass for GBK."""
    example = None
    for row in rows:
        example = example or (None if row.question.isascii() else row.question)
        yield row
    if example:
        _log.warning(
            f"Read as {encoding}, as in: {example:.60}. If that is garbled, give --encoding."
        )


def _read_delimited(file: TextFile, column: str | None, *, may_be_plain: bool) -> Iterator[Row]:
    """A plain file has a question a line, unless it has a header: Excel's "Unicode Text" is a .txt table."""
    samples = samples_of(file)
    # The delimiter is the one that gives the widest header. Titles and prose would mislead csv.Sniffer.
    headers = [(each, find_header(sample, column)) for each, sample in samples.items()]
    delimiter, header = max(headers, key=lambda pair: len(pair[1].cells) if pair[1] else 0)
    if may_be_plain and column is None and not (header and is_header(header, samples[delimiter])):
        if file.encoding.startswith(
            "utf-16"
        ):  # Excel saves this encoding, and puts some cells in quotes
            return bare_rows(split_lines(file, ONE_COLUMN, lenient=True))
        return bare_rows(Line(number, [line]) for number, line in file if as_text(line))
    if header:
        lines = no_wider_than(header, split_lines(file, delimiter))
        return rows_under(header, mark_broken_lines(header, lines, column), column)
    delimiter = max(USUAL_DELIMITERS, key=lambda each: usual_width(samples[each]))
    return headless_rows(samples[delimiter], split_lines(file, delimiter), column)


def _read_workbook(path: Path, column: str | None, sheet: str | None) -> Iterator[Row]:
    with open_workbook(path) as book:
        chosen = book.visible if sheet is None else [book.find(sheet)]
        samples, lines = {}, {}
        for name in chosen:
            samples[name], lines[name] = peek(book.lines(name))
        headers = {name: find_header(sample, column) for name, sample in samples.items()}
        likely = [name for name in chosen if headers[name]] or [
            name for name in chosen if samples[name]
        ]
        if len(likely) > 1:
            first_rows = {
                name: ", ".join((headers[name] or samples[name][0]).texts) for name in likely
            }
            found = "; ".join(f"{name} ({row:.100})" for name, row in first_rows.items())
            raise UsageError(
                f"More than one sheet could hold the questions: {found}. Use --sheet or --column."
            )
        for name in likely:
            if header := headers[name]:
                yield from map(_calculated, rows_under(header, lines[name], column))
            else:
                yield from headless_rows(samples[name], lines[name], column)
            if others := [other for other in chosen if other != name and samples[other]]:
                _log.warning(
                    f"The questions are from the sheet {name}; left out: {', '.join(others)}."
                )


def _calculated(row: Row) -> Row:
    formulas = [cell.strip() for cell in row.cells.values() if isinstance(cell, Formula)]
    if row.question in formulas and _REFERENCE.search(row.question):
        raise UsageError(
            f"The question {row.question!r:.80} is a formula with no saved result. Open the file in a "
            "spreadsheet program, and save it again."
        )
    return row
