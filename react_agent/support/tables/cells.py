"""A table's lines, their cells, and the names of their columns."""

import datetime
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from react_agent.errors import UsageError
from react_agent.support.language import say

T = TypeVar("T")

MAX_ROW = 20_000_000  # characters in a line, a row or a JSON array
MAX_COLUMNS = 16_384


class Line(NamedTuple):
    number: int
    cells: list[Any]
    problem: str | None = None  # why it must not be used

    @property
    def texts(self) -> list[str]:
        """The cells that are not blank."""
        return list(filter(None, map(as_text, self.cells)))


def peek(items: Iterable[T], count: int = 100) -> tuple[list[T], Iterator[T]]:
    """The first items, fewer if they are huge, and an iterator that still gives every item."""
    rest, sample, size = iter(items), [], 0
    for item in rest:
        sample.append(item)
        if len(sample) == count or (size := size + len(str(item))) > 2_000_000:
            break
    return sample, itertools.chain(sample, rest)


def too_long(what: str) -> UsageError:
    return UsageError(
        say("{} is over the limit of {:,} characters. Make it shorter.", what, MAX_ROW)
    )


def as_text(cell: object) -> str:
    """A cell's text, less the padding that exports leave."""
    return "" if cell is None else str(cell).strip().strip("\0\ufeff\u200b").strip()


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


def usual_width(sample: Sequence[Line]) -> int:
    counts = Counter(len(line.texts) for line in sample)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def clock_text(duration: datetime.timedelta) -> str:
    """A duration as a spreadsheet shows it, such as 26:30:00."""
    seconds = round(abs(duration.total_seconds()))
    sign = "-" if duration.days < 0 else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
