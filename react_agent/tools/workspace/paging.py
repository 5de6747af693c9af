"""Cuts a long text into pages that fit the room, in tokens, of a tool's result."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

from react_agent.errors import ToolError
from react_agent.support.language import say, to_say
from react_agent.support.source import Source
from react_agent.support.text import MOST_PER_TOKEN, estimate_tokens, head

_MORE_TEXT = to_say("\n[The file goes on. Read more with offset={}.]")


def page_of(
    parts: Iterable[Source], offset: int, room: int, *, seconds: float = math.inf
) -> tuple[str, list[Source]]:
    """One page of a document's text, and what it shows of each part.

    The page ends early once reading has taken `seconds`, as it may for a scan.
    """
    pieces, goes_on = _pieces_from(parts, offset, room, time.monotonic() + seconds)
    text, note = cut("".join(piece.text for piece in pieces), offset, room, goes_on=goes_on)
    shown = []
    start = 0
    for piece in pieces:
        end = start + len(piece.text)
        seen = text[start:end].strip()
        if seen:
            shown.append(replace(piece, text=seen))
        start = end
    return text + note, shown


def _pieces_from(
    parts: Iterable[Source], offset: int, room: int, deadline: float
) -> tuple[list[Source], bool]:
    """The parts as the model reads them, from `offset` on, and whether more parts follow."""
    pieces: list[Source] = []
    position = 0
    tokens = 0
    for part in parts:
        if pieces and (tokens > room or time.monotonic() > deadline):
            return pieces, True
        gap = "\n\n" if position else ""
        label = say("[page {}]\n", part.page) if part.page else ""
        text = gap + label + (part.text.strip() or say("(No text.)"))
        start = max(offset - position, 0)
        if start < len(text):
            pieces.append(replace(part, text=text[start : start + more_than_fits(room)]))
            tokens += estimate_tokens(pieces[-1].text)
        position += len(text)
    return pieces, False


def more_than_fits(room: int) -> int:
    """A number of characters that never fits in the room. A page that has fewer may be the last."""
    return room * MOST_PER_TOKEN + 1


def cut(text: str, offset: int, room: int, *, goes_on: bool = False) -> tuple[str, str]:
    """As much as fits of a text that begins at `offset`, and a note to follow it."""
    if offset < 0:
        raise ToolError(say("offset cannot be negative. Use 0 to read from the start."))
    if not text and offset:
        raise ToolError(
            say("The file ends before offset {}. Use 0 to read from the start.", offset)
        )
    if estimate_tokens(text) <= room and not goes_on:
        return text, "" if text else say("(The file is empty.)")
    text = head(text, room - estimate_tokens(say(_MORE_TEXT, offset + len(text))))
    # Ending at a line's end splits no word or number, but is not worth half the page.
    whole_lines = text[: text.rfind("\n") + 1]
    if len(whole_lines) > len(text) // 2:
        text = whole_lines
    return text, say(_MORE_TEXT, offset + len(text))
