"""A table's rows, whatever kind of file they came from."""

import logging
from collections.abc import Iterable, Iterator

from react_agent.batch.reading.columns import Row, matching, unclear_column
from react_agent.errors import UsageError
from react_agent.support.tables.cells import MAX_COLUMNS, Line, as_text, unique

_log = logging.getLogger("react_agent")


def bare_rows(lines: Iterable[Line]) -> Iterator[Row]:
    for line in lines:
        if len(line.texts) > 1:
            raise UsageError(f"Row {line.number} has several columns, so add a header that names them.")
        yield Row(f"Row {line.number}", line.texts[0], {"question": line.texts[0]})


def rows_under(header: Line, lines: Iterable[Line], column: str | None) -> Iterator[Row]:
    """`lines` is the whole table, without its blank rows."""
    if len(header.cells) > MAX_COLUMNS:
        raise UsageError(
            f"Its header is over the limit of {MAX_COLUMNS:,} columns. Keep only those that you need."
        )
    given = list(map(as_text, header.cells))
    names, repeat = unique(given), sorted(header.texts)
    found = matching(names, column)
    if len(found if column else matching(given, column)) > 1:
        choices = [name for name, text in zip(names, given, strict=True) if text]
        raise unclear_column(matching(given, column), choices)
    has_title = False
    for line in lines:
        if line.number < header.number:
            has_title = True
        elif sorted(texts := line.texts) == repeat:  # joined files repeat it, perhaps in another order
            given = list(map(as_text, line.cells))
            names = unique(given)
        elif texts != ["```"]:  # a table that is copied from a chat ends so
            if len(line.cells) > len(names):
                given += [""] * (len(line.cells) - len(names))
                names = unique(given)
            values = [*line.cells, *[None] * (len(names) - len(line.cells))]
            cells = {n: v for n, text, v in zip(names, given, values, strict=True) if text or as_text(v)}
            yield Row(f"Row {line.number}", as_text(cells.get(found[0])), cells, line.problem)
    if has_title:
        _log.warning(f"The header is row {header.number}, and what stands above it is left out.")
