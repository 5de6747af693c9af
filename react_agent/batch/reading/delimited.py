"""Plain text, CSV and TSV."""

import contextlib
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from react_agent.batch.reading.columns import Row, as_text
from react_agent.batch.reading.header import (
    SAMPLE,
    Line,
    below,
    find_header,
    is_bare_list,
    no_header,
    usual_width,
)
from react_agent.batch.reading.lines import TextFile
from react_agent.batch.reading.table import bare_rows, rows_under
from react_agent.errors import UsageError
from react_agent.run.limits import MAX_RESULT

_NONE = "\x1f"  # the delimiter of a single column, in which a comma is part of the question
_USUAL = (_NONE, ",", ";", "\t")
_DELIMITERS = (*_USUAL, "|", "，", "；")


def read_plain(file: TextFile, column: str | None) -> Iterator[Row]:
    """A question a line, unless it has a header: Excel's "Unicode Text" is a table called .txt."""
    samples = _samples(file)
    delimiter, header = _best_header(samples, column)
    if column is not None or (header and _heads_a_table(header, samples[delimiter])):
        return read_table(file, column)
    if file.encoding.startswith("utf-16"):  # Excel's again, which puts some cells in quotes
        return bare_rows(_parse(file, _NONE, lenient=True))
    return bare_rows(Line(number, [line]) for number, line in file if as_text(line))


def _heads_a_table(header: Line, sample: list[Line]) -> bool:
    """As against being a question that has the word in it."""
    if len(header.cells) == 1:
        return header is sample[0]
    rows = below(header, sample)
    return header.is_names and 2 * sum(len(row.cells) >= len(header.cells) for row in rows) > len(rows)


def read_table(file: TextFile, column: str | None) -> Iterator[Row]:
    samples = _samples(file)
    delimiter, header = _best_header(samples, column)
    if header:
        return rows_under(header, _within(header, _parse(file, delimiter)), column)
    delimiter = max(_USUAL, key=lambda each: usual_width(samples[each]))
    if column is None and delimiter == _NONE and samples[_NONE] and is_bare_list(samples[_NONE]):
        return bare_rows(_parse(file, _NONE))
    raise no_header(samples[delimiter], column)


def _samples(file: TextFile) -> dict[str, list[Line]]:
    return {each: list(islice(_parse(file, each, lenient=True), SAMPLE)) for each in _DELIMITERS}


def _best_header(samples: dict[str, list[Line]], column: str | None) -> tuple[str, Line | None]:
    """The delimiter that gives the widest header. Not csv.Sniffer: titles and prose mislead it."""
    headers = [(each, find_header(sample, column)) for each, sample in samples.items()]
    return max(headers, key=lambda pair: len(pair[1].cells) if pair[1] else 0)


def _within(header: Line, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.number > header.number and any(map(as_text, line.cells[len(header.cells) :])):
            raise UsageError(
                f"Line {line.number} has {len(line.cells)} cells, but the header has {len(header.cells)}: "
                f"{line.cells!r:.200}. Put double quotes around a cell that holds the separator."
            )
        yield line


def _parse(file: TextFile, delimiter: str, *, lenient: bool = False) -> Iterator[Line]:
    """The rows that are not blank. csv's own leniency would let a stray quote swallow the rows below it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RESULT))
    unread = iter(file)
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
