"""Plain text, CSV and TSV."""

from collections.abc import Iterator

from react_agent.batch.reading.columns import Row
from react_agent.batch.reading.header import below, find_header, is_bare_list, is_names, no_header
from react_agent.batch.reading.suspects import mark_broken_lines
from react_agent.batch.reading.table import bare_rows, rows_under
from react_agent.support.tables.cells import Line, as_text, usual_width
from react_agent.support.tables.text import (
    ONE_COLUMN,
    USUAL_DELIMITERS,
    TextFile,
    no_wider_than,
    samples_of,
    split_lines,
)


def read_plain(file: TextFile, column: str | None) -> Iterator[Row]:
    """Read a question a line, unless there is a header: Excel's "Unicode Text" is a table called .txt."""
    samples = samples_of(file)
    delimiter, header = _best_header(samples, column)
    if column is not None or (header and _heads_a_table(header, samples[delimiter])):
        return read_table(file, column)
    if file.encoding.startswith("utf-16"):  # Excel saves this encoding, and puts some cells in quotes
        return bare_rows(split_lines(file, ONE_COLUMN, lenient=True))
    return bare_rows(Line(number, [line]) for number, line in file if as_text(line))


def _heads_a_table(header: Line, sample: list[Line]) -> bool:
    """Whether the line is really a header, and not a question that has a column's name in it."""
    if len(header.cells) == 1:
        return header is sample[0]
    rows = below(header, sample)
    return is_names(header) and 2 * sum(len(row.cells) >= len(header.cells) for row in rows) > len(rows)


def read_table(file: TextFile, column: str | None) -> Iterator[Row]:
    samples = samples_of(file)
    delimiter, header = _best_header(samples, column)
    if header:
        lines = no_wider_than(header, split_lines(file, delimiter))
        return rows_under(header, mark_broken_lines(header, lines, column), column)
    delimiter = max(USUAL_DELIMITERS, key=lambda each: usual_width(samples[each]))
    if (
        column is None
        and delimiter == ONE_COLUMN
        and samples[ONE_COLUMN]
        and is_bare_list(samples[ONE_COLUMN])
    ):
        return bare_rows(split_lines(file, ONE_COLUMN))
    raise no_header(samples[delimiter], column)


def _best_header(samples: dict[str, list[Line]], column: str | None) -> tuple[str, Line | None]:
    """Find the delimiter that gives the widest header. Titles and prose would mislead csv.Sniffer."""
    headers = [(each, find_header(sample, column)) for each, sample in samples.items()]
    return max(headers, key=lambda pair: len(pair[1].cells) if pair[1] else 0)
