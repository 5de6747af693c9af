"""`read_result`, which pages through an earlier result or searches it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from react_agent.errors import ToolError
from react_agent.support.layout import Layout
from react_agent.support.text import MOST_PER_TOKEN, estimate_tokens, fits, head, tail
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.results import CallResult
from react_agent.toolkit.roles import Role, has_role
from react_agent.toolkit.tool import Tool, builtin
from react_agent.toolkit.toolbox import Toolbox

_NOTE_TOKENS = 50
_LONGEST_SEARCH = 1000  # characters
_SMALLEST_PAGE = 20  # tokens
_ROUND_A_MATCH = 100  # tokens on each side, in a line or a record that is too long to show

# A model reads one result page after page, and a large one takes a while to divide.
_layout_of = lru_cache(maxsize=1)(Layout)


@builtin(read_only=True)
@has_role(Role.READER)
def read_result(result: int, offset: int = 0, find: str = "", *, context: ToolContext) -> str:
    """Read more of an earlier result, or search it.

    Args:
        result: The result's number.
        offset: 0 to read from the start.
        find: Give only the records or lines that hold this text.
    """
    access = access_of(context)
    say = partial(access.render, "read_result", number=result)
    if not 1 <= result <= len(access.results):
        raise ToolError(say(what="unknown", count=len(access.results)))
    earlier: CallResult = access.results[result - 1]
    warning = say(what="fragment") if earlier.omitted else ""
    if not earlier.text:
        return warning or say(what="no_text")
    if not 0 <= offset < len(earlier.text):
        raise ToolError(say(what="bad_offset", count=len(earlier.text)))
    if len(find) > _LONGEST_SEARCH:
        raise ToolError(say(what="long_search", count=_LONGEST_SEARCH))

    layout = _layout_of(earlier.text)
    room = max(access.room - _NOTE_TOKENS - estimate_tokens(warning), _SMALLEST_PAGE)
    text = _search(layout, find, offset, room, say) if find else _page(layout, offset, room, say)
    return f"{text}\n{warning}" if warning else text


def reader_for(tools: Toolbox) -> Tool | None:
    """It gives way to a tool of the user's that has its name. An agent with no tools gets none."""
    if read_result.name in tools.names:
        return replace(read_result, name="read_earlier_result")
    return read_result if tools else None


def _page(layout: Layout, offset: int, room: int, say: Callable[..., str]) -> str:
    end = layout.end_of_page(offset, room)
    page = layout.text[offset:end]
    return page if end == len(layout.text) else f"{page}\n{say(what='more', offset=end)}"


def _search(layout: Layout, find: str, offset: int, room: int, say: Callable[..., str]) -> str:
    shown: list[str] = []
    count = 0
    rest = 0  # where the first match that does not fit is
    for position, text in _matches(layout, find, offset, room):
        count += 1
        if not rest:
            room -= estimate_tokens(text) + 1
            if room < 0 and shown:
                rest = position
            else:
                shown.append(text)
    note = say(what="found", count=count, records=layout.records, offset=rest, is_later=offset > 0)
    return "\n".join([*shown, note])


def _plain_or_escaped(character: str) -> str:
    """A pattern for the character, as it is or as JSON escapes it."""
    spellings = dict.fromkeys([json.dumps(character)[1:-1], character])
    return f"(?:{'|'.join(map(re.escape, spellings))})"


def _matches(layout: Layout, find: str, offset: int, room: int) -> Iterator[tuple[int, str]]:
    """Where the text stands, in any case, and the record or the line that it stands in."""
    pattern = re.compile("".join(map(_plain_or_escaped, find)), re.IGNORECASE)
    text = layout.text
    beside = min(_ROUND_A_MATCH, room // 3)
    reach = beside * MOST_PER_TOKEN
    while match := pattern.search(text, offset):
        start, _ = layout.piece_at(match.start())
        _, end = layout.piece_at(match.end() - 1)
        if end - start <= room * MOST_PER_TOKEN and fits(text[start:end], room):
            offset = end
            yield match.start(), text[start:end].strip("\r\n")
            continue
        before = tail(text[max(start, match.start() - reach) : match.start()], beside)
        after = head(text[match.end() : min(end, match.end() + reach)], beside)
        # The search goes on where a match that `after` cuts in two would begin.
        offset = match.end() + max(0, len(after) - len(match[0]) + 1)
        yield match.start(), f"(offset={match.start() - len(before)}) …{before}{match[0]}{after}…"
