"""Plain text, CSV and TSV."""

import contextlib
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from react_agent.batch.reading import table
from react_agent.batch.reading.columns import Row, as_text
from react_agent.batch.reading.lines import read_lines
from react_agent.batch.reading.table import Line
from react_agent.errors import UsageError
from react_agent.limits import MAX_RESULT

_NONE = "\x1f"  # the delimiter of a single column, in which a comma is part of the question
_USUAL = (_NONE, ",", ";", "\t")
_DELIMITERS = (*_USUAL, "|", "，", "；")


def read_plain(path: Path, column: str | None) -> Iterator[Row]:
    """A question a line, unless it has a header: Excel's "Unicode Text" is a table called .txt."""
    samples = _samples(path)
    delimiter, header = _best_header(samples, column)
    if column is not None or (header and (delimiter == "\t" or header is samples[delimiter][0])):
        return read_table(path, column)
    questions = (as_text(line) for _, line in read_lines(path))
    return (Row(question, {"question": question}) for question in questions if question)


def read_table(path: Path, column: str | None) -> Iterator[Row]:
    samples = _samples(path)
    delimiter, header = _best_header(samples, column)
    if header:
        return table.rows_under(header, _within(header, _parse(path, delimiter)), column)
    delimiter = max(_USUAL, key=lambda each: table.usual_width(samples[each]))
    if column is None and delimiter == _NONE and samples[_NONE] and table.is_bare_list(samples[_NONE]):
        return table.bare_rows(_parse(path, _NONE))
    raise table.no_header(samples[delimiter], column)


def _samples(path: Path) -> dict[str, list[Line]]:
    return {each: list(islice(_parse(path, each, lenient=True), table.SAMPLE)) for each in _DELIMITERS}


def _best_header(samples: dict[str, list[Line]], column: str | None) -> tuple[str, Line | None]:
    """The delimiter that gives the widest header. Not csv.Sniffer: titles and prose mislead it."""
    headers = [(each, table.find_header(sample, column)) for each, sample in samples.items()]
    return max(headers, key=lambda pair: len(pair[1].cells) if pair[1] else 0)


def _within(header: Line, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.number > header.number and any(map(as_text, line.cells[len(header.cells) :])):
            raise UsageError(
                f"Line {line.number} has {len(line.cells)} cells, but the header has {len(header.cells)}: "
                f"{line.cells!r:.200}. Put double quotes around a cell that holds the separator."
            )
        yield line


def _parse(path: Path, delimiter: str, *, lenient: bool = False) -> Iterator[Line]:
    """The rows that are not blank. csv's own leniency would let a stray quote swallow the rows below it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RESULT))
    unread = read_lines(path)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read

    def feed() -> Iterator[str]:
        while numbered := again.popleft() if again else next(unread, None):
            taken.append(numbered)
            yield numbered[1]

    while True:
        try:
            for cells in _split(feed(), delimiter):
                if (line := Line(taken[0][0], cells)).texts:
                    yield line
                taken.clear()
            return
        except csv.Error:
            (number, text), *rest = taken
            if text.count('"') % 2 and not lenient:
                raise UsageError(
                    f"Line {number} opens a quote that is not closed properly: {text.strip()!r:.80}. "
                    'Close it, and write a quote inside quotes as "".'
                ) from None
            again.extendleft(reversed(rest))
            taken.clear()
            yield Line(number, _split_as_typed(text, delimiter))


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split_as_typed(text: str, delimiter: str) -> list[str]:
    """A line with spaces after a closing quote, or with quotes that are just text: "Hello" in French?"""
    with contextlib.suppress(csv.Error):
        return next(_split([re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', text)], delimiter))
    return text.rstrip("\n").split(delimiter)
