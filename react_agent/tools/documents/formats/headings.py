"""Cuts Markdown into the parts that stand under its headings."""

import re
from collections.abc import Iterator

from react_agent.support.source import Source

_BEFORE_HEADING = re.compile(
    r"""(?= ^ (?:
        \#{1,6} [ ] .                       # ## Sick leave
      | 第 .{1,4} [章节] \s .{0,30} $       # 第三章 报销, which is often a plain paragraph
    ))""",
    re.MULTILINE | re.VERBOSE,
)
_LONGEST_TITLE = 150


def under_headings(markdown: str) -> Iterator[Source]:
    """A heading with nothing under it goes with the next."""
    part = ""
    for text in filter(str.strip, _BEFORE_HEADING.split(markdown)):
        first_line, _, rest = text.partition("\n")
        title = first_line.lstrip("# ")[:_LONGEST_TITLE] if _BEFORE_HEADING.match(text) else ""
        part += text
        if rest.strip() or not title:
            yield Source(title=title, text=part)
            part = ""
    if part:
        yield Source(text=part)
