"""Compares two texts by their lines, within bounds on the time taken and on the diff's size."""

import io
import time
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from gettext import gettext as _

_CONTEXT = 3  # unchanged lines on either side of a change
_SECONDS = 1.0
_MOST_COMPARED = 20_000  # lines
_MOST_SHOWN = 30_000  # characters in all
_MOST_IN_A_RUN = 10_000  # characters, so that a long removal leaves room for what replaces it
_LONGEST_LINE = 2_000  # characters

_Opcode = tuple[str, int, int, int, int]  # what happens, to which old lines and which new ones


class _HurriedMatcher(SequenceMatcher[str]):
    """Lines that there is no time to compare count as replaced: a longer diff, but a true one."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        self._is_too_long = max(len(old), len(new)) > _MOST_COMPARED
        self._deadline = time.monotonic() + _SECONDS
        super().__init__(None, old, new)

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self._is_too_long or time.monotonic() > self._deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(before: str, after: str) -> list[str]:
    """The diff's lines, without the two that name the file."""
    if before == after:
        return [_note(_("The text stays the same."))]
    old = io.StringIO(before).readlines()
    new = io.StringIO(after).readlines()
    skipped = max(_count_alike(old, new) - _CONTEXT, 0)
    old = old[skipped:]
    new = new[skipped:]
    skipped_at_end = max(_count_alike(old[::-1], new[::-1]) - _CONTEXT, 0)
    old = old[: len(old) - skipped_at_end]
    new = new[: len(new) - skipped_at_end]

    lines: list[str] = []
    room = _MOST_SHOWN
    left_out = 0
    for hunk in _HurriedMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        if room > 0:
            lines.append(_heading(hunk, skipped))
        for kind, old_start, old_stop, new_start, new_stop in hunk:
            removed = old[old_start:old_stop]
            added = new[new_start:new_stop]
            if room > 0:
                shown = list(_lines_of(kind, removed, added))
                room -= sum(map(len, shown))
                lines += shown
            elif kind != "equal":
                left_out += len(removed) + len(added)
    if left_out:
        lines.append(_note(_("Changed lines that are not shown: {}").format(left_out)))
    return lines


def _count_alike(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines or characters at the start are the same."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))


def _heading(hunk: Sequence[_Opcode], skipped: int) -> str:
    def numbers(start: int, stop: int) -> str:
        first = skipped + start + 1 if stop > start else skipped + start
        return f"{first},{stop - start}"

    _kind, old_start, _stop, new_start, _stop = hunk[0]
    _kind, _start, old_stop, _start, new_stop = hunk[-1]
    return f"@@ -{numbers(old_start, old_stop)} +{numbers(new_start, new_stop)} @@"


def _lines_of(kind: str, removed: list[str], added: list[str]) -> Iterator[str]:
    if kind == "equal":
        yield from _run(" ", removed, [])
    else:
        yield from _run("-", removed, added)
        yield from _run("+", added, removed)


def _run(sign: str, lines: list[str], counterparts: list[str]) -> Iterator[str]:
    room = _MOST_IN_A_RUN
    for index, line in enumerate(lines):
        if room <= 0:
            yield _note(_("Changed lines that are not shown: {}").format(len(lines) - index))
            return
        text = line.removesuffix("\n")
        shown = _excerpt(text, counterparts[index] if index < len(counterparts) else "")
        room -= len(shown) + 1
        yield sign + shown
        if len(shown) < len(text):
            left_out = len(text) - len(shown)
            yield _note(_("Characters of that line that are not shown: {}").format(left_out))
        if text == line:
            yield _note(_("No newline at end of file"))


def _excerpt(line: str, counterpart: str) -> str:
    """Of a very long line, the part round its first difference from its counterpart."""
    if len(line) <= _LONGEST_LINE:
        return line
    start = max(_count_alike(line, counterpart) - _LONGEST_LINE // 10, 0)
    return line[start : start + _LONGEST_LINE]


def _note(text: str) -> str:
    return f"\\ {text}"
