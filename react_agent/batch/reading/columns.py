"""Rows, their cells, and the names of their columns."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from react_agent.errors import UsageError

T = TypeVar("T")

MAX_ROW = 20_000_000  # characters in a line, a row or a JSON array
MAX_COLUMNS = 16_384
SENTENCE_ENDS = tuple("?？.。!！")
_USUAL = ("question", "query", "问题", "問題")


class Row(NamedTuple):
    location: str  # such as "Row 3"
    question: str  # may be empty
    cells: dict[str, Any]  # JSON data, by column, the question's included
    problem: str | None = None  # why the question must not be asked


def peek(items: Iterable[T], count: int = 100) -> tuple[list[T], Iterator[T]]:
    """A sample of the first items, fewer if they are huge, and an iterator that still gives every item."""
    rest, sample, size = iter(items), [], 0
    for item in rest:
        sample.append(item)
        if len(sample) == count or (size := size + len(str(item))) > 2_000_000:
            break
    return sample, itertools.chain(sample, rest)


def too_long(what: str) -> UsageError:
    return UsageError(
        f"{what} is over the limit of {MAX_ROW:,} characters. Give each question a shorter row."
    )


def as_text(cell: object) -> str:
    """A cell's text, less the padding that exports leave."""
    return "" if cell is None else str(cell).strip().strip("\0\ufeff\u200b").strip()


def matching(names: Iterable[object], column: str | None) -> list[str]:
    """Those of the names that could be the column of questions."""
    texts = list(map(as_text, names))
    if column in texts:
        return [name for name in texts if name == column]
    wanted = _USUAL if column is None else (_folded(column),)
    return [name for name in texts if len(name) < 1000 and _folded(name) in wanted]


def unique(given: Sequence[str]) -> list[str]:
    """Names for all of a header's cells, the blank and the repeated too."""
    names: dict[str, None] = {}
    for number, text in enumerate(given, 1):
        name = stem = text or f"column_{number}"
        copies = itertools.count(2)
        while name in names or (name != text and name in given):
            name = f"{stem}_{next(copies)}"
        names[name] = None
    return list(names)


def unclear_column(found: Sequence[str], names: Sequence[str], column: str | None = None) -> UsageError:
    """The error for having `found` no column of questions, or several."""
    fault = f"No column is called {'question, query or 问题' if column is None else repr(column)}."
    if found:
        fault = f"More than one column could hold the questions: {' and '.join(found)}."
    listed = ", ".join(f"{name:.40}" for name in names[:50]) + (", …" if len(names) > 50 else "")
    return UsageError(f"{fault} The columns found are: {listed}. Choose one with --column.")


def _folded(name: str) -> str:
    """Forms and templates dress a name up, as in "Question:" or "*问题"."""
    return re.sub(r"^[\s*#]+|[\s*:]+$", "", unicodedata.normalize("NFKC", name)).casefold()
