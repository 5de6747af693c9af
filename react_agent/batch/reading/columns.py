"""Rows, their cells, and the names of their columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from react_agent.errors import UsageError
from react_agent.support.tables.cells import as_text

SENTENCE_ENDS = tuple("?？.。!！")
_USUAL = ("question", "query", "问题", "問題")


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
