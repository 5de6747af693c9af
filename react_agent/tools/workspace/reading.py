"""Reading files and listing folders, in pieces that fit the room (in tokens) of a tool's result."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from react_agent.errors import ToolError, UsageError
from react_agent.support.files import detect_file
from react_agent.support.source import Source
from react_agent.support.text import MOST_PER_TOKEN, estimate_tokens, head
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.readable import ReadableFiles

_MORE_TEXT = "\n[The file goes on. Read more with offset={}.]"
_MORE_FILES = "[There are more. Name a folder to list it.]"
_SKIP = 1 << 20  # characters at a time


def is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", ".xlsx", ".xlsm", ".xls"))


def read(path: Path, name: str, offset: int, context: ToolContext) -> str:
    """One page of a file's text. `offset` counts characters, so it cannot fall inside one."""
    from react_agent.tools.documents.formats import READERS, parts_of
    from react_agent.tools.tables.querying import run_query

    about = ""
    if is_table(name) and not offset:
        with suppress(UsageError, ImportError):  # Its text is still worth reading.
            about = run_query(path, "", None, context)[0] + "\n\n"
    # Digits take about three times the tokens that we estimate.
    room, suffix = (
        (access_of(context).room - estimate_tokens(about)) // (3 if about else 1),
        path.suffix.lower(),
    )
    # Without the documents extra, HTML is read as it is written.
    if suffix in READERS and (suffix not in (".html", ".htm") or find_spec("markdownify")):
        text, shown = page_of((replace(part, file=name) for part in parts_of(path)), offset, room)
        context.sources.extend(shown)
        return about + text
    if (rest := characters(path, max(offset, 0), _more_than_fits(room))) is None:
        raise ToolError(f"{path.name} is a binary file of {path.stat().st_size} bytes, not text.")
    text, note = _cut(rest, offset, room)
    context.cite(Source(file=name, text=text))
    return about + text + note


def page_of(parts: Iterable[Source], offset: int, room: int) -> tuple[str, list[Source]]:
    """One page of a document's text, and what it shows of each part."""
    pieces, at = [], 0
    for part in parts:
        label = f"[page {part.page}]\n" if part.page else ""
        text = (
            "\n\n" * bool(at)
            + label
            + (part.text.strip() or "(No text. It may be a scanned image.)")
        )
        if piece := text[max(offset - at, 0) :]:
            pieces.append(replace(part, text=piece))
        if (at := at + len(text)) > offset + _more_than_fits(room):
            break
    text, note = _cut("".join(piece.text for piece in pieces), offset, room)
    shown, left = [], len(text)
    for each in pieces:
        if seen := each.text[: max(left, 0)].strip():
            shown.append(replace(each, text=seen))
        left -= len(each.text)
    return text + note, shown


def _more_than_fits(room: int) -> int:
    """So many characters never fit in the room, so a page that has fewer is the last."""
    return room * MOST_PER_TOKEN + 1


def _cut(text: str, offset: int, room: int) -> tuple[str, str]:
    """As much as fits of the text from `offset` on, and a note to follow it."""
    if offset < 0:
        raise ToolError("offset cannot be negative. Use 0 to read from the start.")
    if not text and offset:
        raise ToolError(f"The file ends before offset {offset}. Use 0 to read from the start.")
    if estimate_tokens(text) <= room:
        return text, "" if text else "(The file is empty.)"
    text = head(text, room - estimate_tokens(_MORE_TEXT.format(offset + len(text))))
    if (line_end := text.rfind("\n") + 1) > len(text) // 2:  # so as not to split a word or a number
        text = text[:line_end]
    return text, _MORE_TEXT.format(offset + len(text))


def characters(path: Path, offset: int, count: int) -> str | None:
    """None means that the file is not text."""
    with path.open("rb") as file:
        encoding = detect_file(
            file, within=2 * (offset + count)
        )  # CRLF is two bytes, and counts as one
        if encoding is None:
            return None
        file.seek(len(encoding.mark))
        with io.TextIOWrapper(file, encoding.name, errors="replace") as text:
            while offset and (skipped := text.read(min(offset, _SKIP))):
                offset -= len(skipped)
            return text.read(count)


def listing(files: ReadableFiles, name: str, room: int) -> str:
    lines: list[str] = []
    room -= estimate_tokens(_MORE_FILES)
    for path in files.walk(name):
        line = files.name(path) + ("/" if path.is_dir() else "")
        if (room := room - estimate_tokens(f"{line}\n")) < 0:
            return "\n".join([*sorted(lines), _MORE_FILES])
        lines.append(line)
    return "\n".join(sorted(lines)) or "(The folder is empty.)"
