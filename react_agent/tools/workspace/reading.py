"""Reading files and listing folders, in pieces that fit the `room` (in tokens) of a tool's result."""

import io
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.files import detect_file
from react_agent.support.text import estimate_tokens, head
from react_agent.tools.workspace.folder import WorkingFolder

_MORE_TEXT = "\n[The file goes on. Read more with offset={}.]"
_MORE_FILES = "[There are more. Name a folder to list it.]"
_SKIP = 1 << 20  # characters at a time


def page(path: Path, offset: int, room: int) -> str:
    """One page of a file's text. `offset` counts characters, so it cannot fall inside one."""
    if offset < 0:
        raise ToolError("offset cannot be negative. Use 0 to read from the start.")
    text = _characters(path, offset, 4 * room)
    if not text and offset:
        raise ToolError(f"The file ends before offset {offset}. Use 0 to read from the start.")
    if estimate_tokens(text) <= room:
        return text or "(The file is empty.)"
    text = head(text, room - estimate_tokens(_MORE_TEXT.format(offset + len(text))))
    if (line_end := text.rfind("\n") + 1) > len(text) // 2:  # so as not to split a word or a number
        text = text[:line_end]
    return text + _MORE_TEXT.format(offset + len(text))


def _characters(path: Path, offset: int, count: int) -> str:
    with path.open("rb") as file:
        encoding = detect_file(file, within=2 * (offset + count))  # CRLF is two bytes, and counts as one
        if encoding is None:
            raise ToolError(f"{path.name} is a binary file of {path.stat().st_size} bytes, not text.")
        file.seek(len(encoding.mark))
        with io.TextIOWrapper(file, encoding.name, errors="replace") as text:
            while offset and (skipped := text.read(min(offset, _SKIP))):
                offset -= len(skipped)
            return text.read(count)


def listing(folder: WorkingFolder, name: str, room: int) -> str:
    top = folder.existing(folder.resolve(name))
    lines: list[str] = []
    room -= estimate_tokens(_MORE_FILES)
    for path in folder.walk(top) if top.is_dir() else [top]:
        line = folder.name(path) + ("/" if path.is_dir() else "")
        if (room := room - estimate_tokens(f"{line}\n")) < 0:
            return "\n".join([*sorted(lines), _MORE_FILES])
        lines.append(line)
    return "\n".join(sorted(lines)) or "(The folder is empty.)"
