"""What the readers of all formats share."""

import re
from collections.abc import Callable, Iterable, Sequence

from react_agent.errors import UsageError
from react_agent.support.language import say, to_say
from react_agent.support.source import Source
from react_agent.tools.documents.formats.problems import TOO_MUCH_MARKUP

# A reader lists a file's parts at once, but reads each only when it is called: OCR is slow.
LazyPart = Callable[[], Source]

TOO_LARGE = to_say("It is too large to read in the memory allowed. Split it into smaller files.")
ENCRYPTED = to_say("It is encrypted. Save a copy with no password.")
_MOST_MARKUP = 30_000_000  # bytes, unpacked. It takes some thirty times that in memory.
_LINE_BREAK = re.compile(r"\s*\n\s*")


def check_markup_size(size: int) -> None:
    if size > _MOST_MARKUP:
        raise UsageError(say(TOO_MUCH_MARKUP, _MOST_MARKUP))


def table_text(rows: Iterable[Sequence[str]], *, has_header: bool = False) -> str:
    """A Markdown table, in which an empty cell keeps its place."""
    rows = [row for row in rows if any(row)]
    lines = [f"| {' | '.join(map(_cell_text, row))} |" for row in rows]
    if has_header and len(rows) > 1:
        lines.insert(1, "|" + " --- |" * len(rows[0]))
    return "\n".join(lines)


def _cell_text(cell: str) -> str:
    return _LINE_BREAK.sub("<br>", cell.strip()).replace("|", r"\|")
