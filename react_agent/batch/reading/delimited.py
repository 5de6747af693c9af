"""Plain text, CSV and TSV."""

import contextlib
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from react_agent.batch.reading.columns import MAX_COLUMNS, MAX_ROW, Row, as_text, peek
from react_agent.batch.reading.header import Line, below, find_header, is_bare_list, no_header, usual_width
from react_agent.batch.reading.lines import TextFile
from react_agent.batch.reading.suspects import mark_broken_lines
from react_agent.batch.reading.table import bare_rows, rows_under
from react_agent.errors import UsageError

_NONE = "\x1f"  # the delimiter of a single column, in which a comma is part of the question
_USUAL = (_NONE, ",", ";", "\t")
_DELIMITERS = (*_USUAL, "|", "，", "；")


def read_plain(file: TextFile, column: str | None) -> Iterator[Row]:
    """Read a question a line, unless there is a header: Excel's "Unicode Text" is a table called .txt."""
    samples = _samples(file)
    delimiter, header = _best_header(samples, column)
    if column is not None or (header and _heads_a_table(header, samples[delimiter])):
        return read_table(file, column)
    if file.encoding.startswith("utf-16"):  # Excel saves this encoding, and puts some cells in quotes
        return bare_rows(_parse(file, _NONE, lenient=True))
    return bare_rows(Line(number, [line]) for number, line in file if as_text(line))


def _heads_a_table(header: Line, sample: list[Line]) -> bool:
    """Whether the line is really a header, and not a question that has a column's name in it."""
    if len(header.cells) == 1:
        return header is sample[0]
    rows = below(header, sample)
    return header.is_names and 2 * sum(len(row.cells) >= len(header.cells) for row in rows) > len(rows)


def read_table(file: TextFile, column: str | None) -> Iterator[Row]:
    samples = _samples(file)
    delimiter, header = _best_header(samples, column)
    if header:
        lines = _no_wider_than(header, _parse(file, delimiter))
        return rows_under(header, mark_broken_lines(header, lines, column), column)
    delimiter = max(_USUAL, key=lambda each: usual_width(samples[each]))
    if column is None and delimiter == _NONE and samples[_NONE] and is_bare_list(samples[_NONE]):
        return bare_rows(_parse(file, _NONE))
    raise no_header(samples[delimiter], column)


def _samples(file: TextFile) -> dict[str, list[Line]]:
    """The first rows, as each delimiter would split them."""
    start, _ = peek(file, count=10_000)
    return {each: peek(_parse(start, each, lenient=True))[0] for each in _DELIMITERS}


def _best_header(samples: dict[str, list[Line]], column: str | None) -> tuple[str, Line | None]:
    """Find the delimiter that gives the widest header. Titles and prose would mislead csv.Sniffer."""
    headers = [(each, find_header(sample, column)) for each, sample in samples.items()]
    return max(headers, key=lambda pair: len(pair[1].cells) if pair[1] else 0)


def _no_wider_than(header: Line, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.number > header.number and any(map(as_text, line.cells[len(header.cells) :])):
            raise UsageError(
                f"Line {line.number} has {len(line.cells)} cells, but the header has {len(header.cells)}: "
                f"{line.cells!r:.200}. Put double quotes around a cell that holds the separator."
            )
        yield line


def _parse(file: Iterable[tuple[int, str]], delimiter: str, *, lenient: bool = False) -> Iterator[Line]:
    """The rows that are not blank. csv's own leniency would let a stray quote swallow the rows below it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    unread, size = iter(file), 0
    again: deque[tuple[int, str]] = deque()  # lines that a stray quote took, to be read again
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read

    def feed() -> Iterator[str]:
        nonlocal size
        while numbered := again.popleft() if again else next(unread, None):
            size = len(numbered[1]) + (size if taken else 0)
            taken.append(numbered)
            if size > MAX_ROW:
                raise csv.Error
            yield numbered[1]

    while True:
        try:
            for cells in _split(feed(), delimiter):
                if (line := Line(taken[0][0], cells[: MAX_COLUMNS + 1])).texts:
                    yield line
                taken.clear()
            return
        except csv.Error:
            (number, text), *rest = taken
            if text.count('"') % 2 and not lenient:
                raise UsageError(
                    f"Line {number} opens a quote that is not closed properly: {text.strip()!r:.80}. "
                    f'Close it within {MAX_ROW:,} characters, and write a quote inside quotes as "".'
                ) from None
            again.extendleft(reversed(rest))
            taken.clear()
            yield Line(number, _split_as_typed(text, delimiter)[: MAX_COLUMNS + 1])


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split_as_typed(text: str, delimiter: str) -> list[str]:
    """Split a line with spaces after a closing quote, or whose quotes are text: "Hello" in French?"""
    with contextlib.suppress(csv.Error):
        return next(_split([re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', text)], delimiter))
    return text.rstrip("\n").split(delimiter)
