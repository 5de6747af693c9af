"""Which column holds the questions."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from react_agent.errors import UsageError

_USUAL = ("question", "query", "问题", "問題")


class Row(NamedTuple):
    question: str  # may be empty
    cells: dict[str, Any]  # JSON data, by column, the question's included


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
    for place, text in enumerate(given, 1):
        name = stem = text or f"column_{place}"
        copies = itertools.count(2)
        while name in names or (name != text and name in given):
            name = f"{stem}_{next(copies)}"
        names[name] = None
    return list(names)


def unclear(fault: str, names: Sequence[str]) -> UsageError:
    listed = ", ".join(f"{name:.40}" for name in names[:50]) + ", …" * (len(names) > 50)
    return UsageError(f"{fault} The columns found are: {listed}. Choose one with --column.")


def missing(column: str | None) -> str:
    return f"No column is called {'question, query or 问题' if column is None else repr(column)}."


def several(found: Sequence[str]) -> str:
    return f"More than one column could hold the questions: {' and '.join(found)}."


def _folded(name: str) -> str:
    """Forms and templates dress a name up, as in "Question:" or "*问题"."""
    return re.sub(r"^[\s*#]+|[\s*:]+$", "", unicodedata.normalize("NFKC", name)).casefold()
