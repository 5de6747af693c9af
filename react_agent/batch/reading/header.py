"""Telling a table's header from the titles above it and the data below, which may have the same word."""

import re
from collections.abc import Sequence

from react_agent.batch.reading.columns import SENTENCE_ENDS, matching, unclear_column
from react_agent.errors import UsageError
from react_agent.support.tables.cells import Line, as_text, unique, usual_width

_LABEL = re.compile(r"[A-Za-z_]*|[^\W\d]{1,4}")
_DETAIL = re.compile(r"[\d:：]")  # as in "Exported: 2026-01-01"


def is_names(line: Line) -> bool:
    """Whether every cell could be the name of a column."""
    return not any(len(text) > 40 or text.isdigit() or text.endswith(SENTENCE_ENDS) for text in line.texts)


def find_header(sample: Sequence[Line], column: str | None) -> Line | None:
    if column is None:
        found = [line for line in sample if matching(line.cells, None) and not _is_data(line, sample)]
    else:  # it may be one that we have named, such as question_2
        found = [line for line in sample if matching(unique(line.texts), column)]
    if not found:
        return None
    return next((line for line in found[1:] if _was_title(found[0], line, sample, column)), found[0])


def is_bare_list(sample: Sequence[Line]) -> bool:
    """Whether it is one column that opens with a sentence, and so has no header."""
    return all(len(line.texts) == 1 for line in sample) and sample[0].texts[0].endswith(SENTENCE_ENDS)


def no_header(sample: Sequence[Line], column: str | None) -> UsageError:
    if not sample:
        return UsageError("It has no questions.")
    likely = next(line for line in sample if len(line.texts) >= usual_width(sample))
    return UsageError(f"{unclear_column([], likely.texts, column)} If those are not names, add a header row.")


def below(line: Line, sample: Sequence[Line]) -> list[Line]:
    return [each for each in sample if each.number > line.number]


def _is_data(line: Line, sample: Sequence[Line]) -> bool:
    """Whether its "question" is only a value, such as a ticket's kind, under a header of other names."""
    wide = [each for each in sample if each.number < line.number and len(each.texts) >= len(line.texts)]
    if all(_DETAIL.search("".join(each.texts)) for each in wide):
        return bool(wide) and not is_names(line)
    rows, index = below(line, sample), question_index(line, None)
    is_longest = _length(rows, index) == max(_length(rows, each) for each in range(len(line.cells)))
    is_labels = all(_LABEL.fullmatch(text) for text in _column(rows, index))
    return not (is_names(line) and is_longest and not is_labels)


def _was_title(first: Line, later: Line, sample: Sequence[Line], column: str | None) -> bool:
    """Whether `first` was only a title or a note, such as "Query: SELECT 1", above the header `later`."""
    rows, ours, theirs = below(later, sample), question_index(first, column), question_index(later, column)
    if not is_names(later) or usual_width(rows) < 2 or sorted(first.texts) == sorted(later.texts):
        return False
    return len(first.texts) < len(later.texts) or _length(rows, ours) < _length(rows, theirs)


def question_index(line: Line, column: str | None) -> int:
    names = unique(list(map(as_text, line.cells)))
    return names.index(matching(names, column)[0])


def _column(rows: Sequence[Line], index: int) -> list[str]:
    return [as_text(row.cells[index]) for row in rows if index < len(row.cells)]


def _length(rows: Sequence[Line], index: int) -> int:
    return sum(map(len, _column(rows, index)))
