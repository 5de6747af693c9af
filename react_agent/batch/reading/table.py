"""A table's rows, whatever kind of file they came from.

Its header is told from the titles above it and the data below, which may have the same word.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.tables.cells import MAX_COLUMNS, Line, as_text, unique, usual_width
from react_agent.support.text import one_line

_log = logging.getLogger("react_agent")
SENTENCE_ENDS = tuple("?？.。!！")
_USUAL = ("question", "query", "问题", "問題")
_LABEL = re.compile(r"[A-Za-z_]*|[^\W\d]{1,4}")  # one word, such as "bug" or "投诉"
_DETAIL = re.compile(r"[\d:：]")  # as in "Exported: 2026-01-01"


class Row(NamedTuple):
    location: str  # such as "Row 3"
    question: str  # may be empty
    cells: dict[str, Any]  # JSON data, by column, the question's included
    problem: str | None = None  # why the question must not be asked


def matching(names: Iterable[object], column: str | None) -> list[str]:
    """Those of the names that could be the column of questions."""
    texts = list(map(as_text, names))
    if column in texts:
        return [name for name in texts if name == column]
    wanted = _USUAL if column is None else (_folded(column),)
    return [name for name in texts if len(name) < 1000 and _folded(name) in wanted]


def unclear_column(
    found: Sequence[str], names: Sequence[str], column: str | None = None
) -> UsageError:
    """The error for having `found` no column of questions, or several."""
    wanted = phrase("question, query or 问题") if column is None else repr(column)
    fault = phrase("No column is called {}.", wanted)
    if found:
        fault = phrase("More than one column could hold the questions: {}.", " and ".join(found))
    listed = ", ".join(one_line(name, 40) for name in names[:50])
    if len(names) > 50:
        listed += ", …"
    return UsageError(
        phrase("{} The columns found are: {}. Choose one with --column.", fault, listed)
    )


def _folded(name: str) -> str:
    """Forms and templates dress a name up, as in "Question:" or "*问题"."""
    return re.sub(r"^[\s*#]+|[\s*:]+$", "", unicodedata.normalize("NFKC", name)).casefold()


def _is_names(line: Line) -> bool:
    """Whether every cell could be the name of a column."""
    return not any(
        len(text) > 40 or text.isdigit() or text.endswith(SENTENCE_ENDS) for text in line.texts
    )


def find_header(sample: Sequence[Line], column: str | None) -> Line | None:
    if column is None:
        found = [
            line for line in sample if matching(line.cells, None) and not _is_data(line, sample)
        ]
    else:  # it may be one that we have named, such as question_2
        found = [line for line in sample if matching(unique(line.texts), column)]
    if not found:
        return None
    first, *later = found
    under_title = (line for line in later if _was_title(first, line, sample, column))
    return next(under_title, first)


def is_header(header: Line, sample: list[Line]) -> bool:
    """Whether the line is really a header, and not a question with a column's name in it."""
    if len(header.cells) == 1:
        return header is sample[0]
    rows = below(header, sample)
    return _is_names(header) and most(len(row.cells) >= len(header.cells) for row in rows)


def most(results: Iterable[object]) -> bool:
    """Whether more than half are true."""
    votes = list(map(bool, results))
    return 2 * sum(votes) > len(votes)


def below(line: Line, sample: Sequence[Line]) -> list[Line]:
    return [each for each in sample if each.number > line.number]


def _is_data(line: Line, sample: Sequence[Line]) -> bool:
    """Whether its "question" is only a value, such as a ticket's kind, under another header."""
    wide = [
        each for each in sample if each.number < line.number and len(each.texts) >= len(line.texts)
    ]
    if all(_DETAIL.search("".join(each.texts)) for each in wide):
        return bool(wide) and not _is_names(line)
    rows = below(line, sample)
    index = column_index(line, None)
    is_longest = _length(rows, index) == max(_length(rows, each) for each in range(len(line.cells)))
    is_labels = all(_LABEL.fullmatch(text) for text in _column(rows, index))
    return not (_is_names(line) and is_longest and not is_labels)


def _was_title(first: Line, later: Line, sample: Sequence[Line], column: str | None) -> bool:
    """Whether `first` was only a title or a note, such as "Query: SELECT 1", above `later`."""
    rows = below(later, sample)
    if not _is_names(later) or usual_width(rows) < 2 or sorted(first.texts) == sorted(later.texts):
        return False
    if len(first.texts) < len(later.texts):
        return True
    return _length(rows, column_index(first, column)) < _length(rows, column_index(later, column))


def column_index(line: Line, column: str | None) -> int:
    names = unique(list(map(as_text, line.cells)))
    return names.index(matching(names, column)[0])


def _column(rows: Sequence[Line], index: int) -> list[str]:
    return [as_text(row.cells[index]) for row in rows if index < len(row.cells)]


def _length(rows: Sequence[Line], index: int) -> int:
    return sum(map(len, _column(rows, index)))


def bare_rows(lines: Iterable[Line]) -> Iterator[Row]:
    for line in lines:
        if len(line.texts) > 1:
            raise UsageError(
                phrase("Row {} has several columns, so add a header that names them.", line.number)
            )
        yield Row(phrase("Row {}", line.number), line.texts[0], {"question": line.texts[0]})


def headless_rows(
    sample: Sequence[Line], lines: Iterable[Line], column: str | None
) -> Iterator[Row]:
    """Only a single column that opens with a sentence can do without a header."""
    if not sample:
        raise UsageError("It has no questions.")
    is_one_column = all(len(line.texts) == 1 for line in sample)
    if column is None and is_one_column and sample[0].texts[0].endswith(SENTENCE_ENDS):
        return bare_rows(lines)
    likely = next(line for line in sample if len(line.texts) >= usual_width(sample))
    raise UsageError(
        phrase(
            "{} If those are not names, add a header row.", unclear_column([], likely.texts, column)
        )
    )


def rows_under(header: Line, lines: Iterable[Line], column: str | None) -> Iterator[Row]:
    """`lines` is the whole table, without its blank rows."""
    if len(header.cells) > MAX_COLUMNS:
        raise UsageError(
            phrase(
                "Its header is over the limit of {:,} columns. Keep only those that you need.",
                MAX_COLUMNS,
            )
        )
    given = list(map(as_text, header.cells))  # the names as written, which may be empty or repeat
    names = unique(given)
    question_column = _question_column(given, column)
    header_texts = sorted(header.texts)
    has_title = False
    for line in lines:
        texts = line.texts
        if line.number < header.number:
            has_title = True
        elif sorted(texts) == header_texts:  # Joined files repeat it, perhaps in another order.
            given = list(map(as_text, line.cells))
            names = unique(given)
        elif texts != ["```"]:  # A table that is copied from a chat ends so.
            if len(line.cells) > len(names):
                given += [""] * (len(line.cells) - len(names))
                names = unique(given)
            cells = {
                name: value
                for name, written, value in zip_longest(names, given, line.cells)
                if written or as_text(value)
            }
            question = as_text(cells.get(question_column))
            yield Row(phrase("Row {}", line.number), question, cells, line.problem)
    if has_title:
        _log.warning(
            phrase("The header is row {}, and what stands above it is left out.", header.number)
        )


def _question_column(given: list[str], column: str | None) -> str:
    """The unique name of the one column that holds the questions."""
    names = unique(given)
    found = matching(names, column)
    candidates = found if column else matching(given, column)
    if len(candidates) > 1:
        choices = [name for name, written in zip(names, given, strict=True) if written]
        raise unclear_column(matching(given, column), choices)
    return found[0]
