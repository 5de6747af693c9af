"""A file's own line ends, which the model is shown as \\n and so cannot keep itself."""

import re
from collections import Counter, defaultdict, deque

LINE_END = re.compile(r"\r\n|\r|\n")


def as_shown(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def place_in(text: str, start: int, stop: int) -> slice:
    """The place in `text` that is shown from `start` to `stop`. CRLF is shown as one character."""
    for pair in re.finditer("\r\n", text):
        if pair.start() >= stop:
            break
        if pair.start() < start:
            start += 1
        stop += 1
    return slice(start, stop)


def with_line_ends_of(old: str, new: str) -> str:
    """Each line that was in the old text keeps its end, and any other gets the commonest one.

    A file may mix them on purpose: Excel ends a CSV row with CRLF, and a line in a cell with LF.
    """
    commonest = _commonest_end(old)
    return _with_known_ends(old, new, commonest) if commonest else new


def with_line_ends_of_place(text: str, place: slice, new: str) -> str:
    """The same for one place in a text. If its number of lines stays, so do all their ends."""
    ends = LINE_END.findall(text[place])
    lines = LINE_END.split(new)
    if len(lines) == len(ends) + 1:
        return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
    return _with_known_ends(text[place], new, _commonest_end(text) or "\n")


def _commonest_end(text: str) -> str | None:
    counts = Counter(LINE_END.findall(text))
    return max(counts, key=counts.__getitem__, default=None)


def _with_known_ends(old: str, new: str, usual_end: str) -> str:
    ends_by_line: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(LINE_END.split(old), LINE_END.findall(old), strict=False):
        ends_by_line[line].append(end)

    *lines, unended = LINE_END.split(new)
    ended = []
    for line in lines:
        ends = ends_by_line[line]
        ended.append(line + (ends.popleft() if ends else usual_end))
    return "".join(ended) + unended
