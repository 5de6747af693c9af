"""Finding the header in a table's rows, whatever kind of file they came from."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from react_agent.batch.reading.columns import Row, as_text, matching, missing, several, unclear
from react_agent.errors import UsageError

SAMPLE = 100  # rows, among which the header must be

_log = logging.getLogger("react_agent")
_LABEL = re.compile(r"[A-Za-z_]*|[^\W\d]{1,4}")
_SENTENCE_ENDS = tuple("?？.。!！")


class Line(NamedTuple):
    number: int
    cells: list[Any]

    @property
    def texts(self) -> list[str]:
        """The cells that are not blank."""
        return list(filter(None, map(as_text, self.cells)))


def find_header(sample: Sequence[Line], column: str | None) -> Line | None:
    """The first row that names the column. A title or a value may have the same word, and is passed over."""
    if column is None:
        found = [line for line in sample if matching(line.cells, None) and not _is_data(line, sample)]
    else:  # it may be one that we have named, such as question_2
        found = [line for line in sample if matching(_unique(line.texts), column)]
    return next((line for line in found if len(line.texts) > 1), found[0] if found else None)


def usual_width(sample: Sequence[Line]) -> int:
    counts = Counter(len(line.texts) for line in sample)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def is_bare_list(sample: Sequence[Line]) -> bool:
    """Whether it is one column that opens with a sentence, and so has no header."""
    return all(len(line.texts) == 1 for line in sample) and sample[0].texts[0].endswith(_SENTENCE_ENDS)


def bare_rows(lines: Iterable[Line]) -> Iterator[Row]:
    for line in lines:
        if len(line.texts) > 1:
            raise UsageError(f"Row {line.number} has several columns, so add a header that names them.")
        yield Row(line.texts[0], {"question": line.texts[0]})


def no_header(sample: Sequence[Line], column: str | None) -> UsageError:
    if not sample:
        return UsageError("It has no questions.")
    likely = next(line for line in sample if len(line.texts) >= usual_width(sample))
    return UsageError(f"{unclear(missing(column), likely.texts)} If those are not names, add a header row.")


def rows_under(header: Line, lines: Iterable[Line], column: str | None) -> Iterator[Row]:
    """`lines` is the whole table, without its blank rows."""
    given = list(map(as_text, header.cells))
    names = _unique(given)
    found = matching(names, column)
    if len(found if column else matching(given, column)) > 1:
        choices = [name for name, text in zip(names, given, strict=True) if text]
        raise unclear(several(matching(given, column)), choices)
    has_title = False
    for line in lines:
        if line.number < header.number:
            has_title = True
        elif line.texts not in (header.texts, ["```"]):  # joined files repeat it, and chats add a fence
            if len(line.cells) > len(names):
                given += [""] * (len(line.cells) - len(names))
                names = _unique(given)
            values = [*line.cells, *[None] * (len(names) - len(line.cells))]
            cells = {n: v for n, text, v in zip(names, given, values, strict=True) if text or as_text(v)}
            yield Row(as_text(cells[found[0]]), cells)
    if has_title:
        _log.warning(f"The header is row {header.number}, and what stands above it is left out.")


def _is_data(line: Line, sample: Sequence[Line]) -> bool:
    """Whether its "question" is one of a column's labels, under a header that has no such name."""
    place = list(map(as_text, line.cells)).index(matching(line.cells, None)[0])
    under_header = any(each.number < line.number and len(each.texts) >= len(line.texts) for each in sample)
    below = [cell for each in sample if each.number > line.number for cell in each.cells[place : place + 1]]
    return under_header and all(_LABEL.fullmatch(as_text(cell)) for cell in below)


def _unique(given: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for place, text in enumerate(given, 1):
        name = stem = text or f"column_{place}"
        copies = itertools.count(2)
        while name in names or (name != text and name in given):
            name = f"{stem}_{next(copies)}"
        names[name] = None
    return list(names)
