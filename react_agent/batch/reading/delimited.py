"""The rows of a text file: CSV, TSV, or a question a line."""

from collections.abc import Iterator

from react_agent.batch.reading.suspects import mark_broken_lines
from react_agent.batch.reading.table import (
    Row,
    bare_rows,
    find_header,
    headless_rows,
    is_header,
    rows_under,
)
from react_agent.support.tables.cells import Line, as_text, usual_width
from react_agent.support.tables.text import (
    ONE_COLUMN,
    USUAL_DELIMITERS,
    TextFile,
    no_wider_than,
    samples_of,
    split_lines,
)


def read_delimited(file: TextFile, column: str | None, *, may_be_plain: bool) -> Iterator[Row]:
    """A plain file has a question a line, unless it has a header, as Excel's .txt tables do."""
    samples = samples_of(file)
    # The delimiter is the one that gives the widest header. Titles would mislead csv.Sniffer.
    headers = {each: find_header(sample, column) for each, sample in samples.items()}
    widths = {each: len(header.cells) if header else 0 for each, header in headers.items()}
    delimiter = max(widths, key=lambda each: widths[each])
    header = headers[delimiter]
    if may_be_plain and column is None and not (header and is_header(header, samples[delimiter])):
        return _plain_rows(file)
    if header:
        lines = no_wider_than(header, split_lines(file, delimiter))
        return rows_under(header, mark_broken_lines(header, lines, column), column)
    delimiter = max(USUAL_DELIMITERS, key=lambda each: usual_width(samples[each]))
    return headless_rows(samples[delimiter], split_lines(file, delimiter), column)


def _plain_rows(file: TextFile) -> Iterator[Row]:
    if file.encoding.startswith("utf-16"):  # Excel saves this, and puts some cells in quotes.
        return bare_rows(split_lines(file, ONE_COLUMN, lenient=True))
    return bare_rows(Line(number, [line]) for number, line in file if as_text(line))
