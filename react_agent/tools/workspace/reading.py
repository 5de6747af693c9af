"""Reads a file or lists a folder, as far as fits the room, in tokens, of a tool's result."""

import io
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from react_agent.errors import ToolError, UsageError
from react_agent.support.files import detect_file
from react_agent.support.language import say, to_say
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.paging import cut, more_than_fits, page_of
from react_agent.tools.workspace.readable import ReadableFiles

_MORE_FILES = to_say("[There are more. Name a folder to list it.]")
_SKIP = 1 << 20  # characters at a time


def is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".et", ".ods"))


def read(path: Path, name: str, offset: int, context: ToolContext) -> str:
    """One page of a file's text. `offset` counts characters, so it cannot fall inside one."""
    from react_agent.tools.documents.formats import parts_of

    room = access_of(context).room
    about = _about_table(path, context) if is_table(name) and not offset else ""
    if about:  # A table's digits take about three times the tokens that we estimate.
        room = (room - estimate_tokens(about)) // 3
    if is_document(path):
        parts = (replace(part, file=name) for part in parts_of(path))
        text, shown = page_of(parts, offset, room, seconds=context.seconds / 2)
        for source in shown:
            context.cite(source)
        return about + text
    rest = characters(path, max(offset, 0), more_than_fits(room))
    if rest is None:
        raise ToolError(
            say("{} is a binary file of {} bytes, not text.", path.name, path.stat().st_size)
        )
    text, note = cut(rest, offset, room)
    context.cite(Source(file=name, text=text))
    return about + text + note


def _about_table(path: Path, context: ToolContext) -> str:
    """Its columns and its size. If those cannot be found, its text is still worth reading."""
    from react_agent.tools.tables.querying import run_query

    try:
        description, _ = run_query(path, sheet="", sql=None, context=context)
    except (UsageError, ImportError):
        return ""
    return f"{description}\n\n"


def is_document(path: Path) -> bool:
    from react_agent.tools.documents.formats import READERS

    suffix = path.suffix.lower()
    if suffix in (".html", ".htm"):  # Without the documents extra, HTML is read as it is written.
        return bool(find_spec("markdownify"))
    return suffix in READERS


def characters(path: Path, offset: int, count: int) -> str | None:
    """Up to `count` characters from `offset` on, or None if the file is not text."""
    with path.open("rb") as file:
        # CRLF is two bytes, and counts as one character.
        encoding = detect_file(file, within=2 * (offset + count))
        if encoding is None:
            return None
        file.seek(len(encoding.mark))
        with io.TextIOWrapper(file, encoding.name, errors="replace") as text:
            while offset:
                skipped = text.read(min(offset, _SKIP))
                if not skipped:
                    break
                offset -= len(skipped)
            return text.read(count)


def listing(files: ReadableFiles, name: str, room: int) -> str:
    lines: list[str] = []
    room -= estimate_tokens(say(_MORE_FILES))
    for path in files.walk(name):
        line = files.name(path) + ("/" if path.is_dir() else "")
        room -= estimate_tokens(f"{line}\n")
        if room < 0:
            return "\n".join([*sorted(lines), say(_MORE_FILES)])
        lines.append(line)
    return "\n".join(sorted(lines)) or say("(The folder is empty.)")
