"""Replaces one place in a text. The model names it with \\n, whatever the line ends really are."""

from bisect import bisect_left

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.workspace.line_ends import as_shown, place_in, with_line_ends_of_place

_MOST_PLACES = 10  # that an error lists
_LEAST_START = 4  # characters of `old` that must match for an error to quote the file there
_QUOTED = 100  # characters on either side of the first difference


def replacement(text: str, old: str, new: str, filename: str) -> tuple[slice, str]:
    """The one place in `text` that matches `old`, and `new` with the line ends that it needs."""
    shown = as_shown(text)
    old = as_shown(old)
    new = as_shown(new)
    if not old:
        raise ToolError(say("old is empty. Give the text to replace, copied from the file."))
    if old == new:
        raise ToolError(say("old and new are the same, so nothing was changed."))
    starts = _first_starts(shown, old)
    if not starts:
        missing = say(
            "old is not in {}, so nothing was changed. "
            "Copy it from the file exactly, with its spaces and punctuation.",
            filename,
        )
        raise ToolError(missing + _nearest(shown, old.strip()))
    if len(starts) > 1:
        raise ToolError(_several(shown, old, starts, filename))
    place = place_in(text, starts[0], starts[0] + len(old))
    return place, with_line_ends_of_place(text, place, new)


def _first_starts(text: str, old: str) -> list[int]:
    """Where the first few matches start. They may overlap, as "aa" does in "aaa"."""
    starts: list[int] = []
    start = text.find(old)
    while start >= 0 and len(starts) < _MOST_PLACES:
        starts.append(start)
        start = text.find(old, start + 1)
    return starts


def _several(text: str, old: str, starts: list[int], filename: str) -> str:
    count = max(text.count(old), len(starts))
    lines = ", ".join(dict.fromkeys(str(_line_number(text, start)) for start in starts))
    if count > len(starts):
        lines += ", ..."
    return say(
        "old matches {} places in {} (line {}), so nothing was changed. "
        "Add the text round the place that you mean to both old and new.",
        count,
        filename,
        lines,
    )


def _nearest(text: str, old: str) -> str:
    """Quotes the line at which the longest start of `old` that is in the text stops matching."""
    length = bisect_left(range(len(old)), True, key=lambda last: old[: last + 1] not in text)
    if length < _LEAST_START:
        return ""
    stop = text.find(old[:length]) + length
    before = text[max(stop - _QUOTED, 0) : stop].rpartition("\n")[2]
    after = text[stop : stop + _QUOTED].partition("\n")[0]
    return say("\nThe nearest match is at line {}:\n{}{}", _line_number(text, stop), before, after)


def _line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
