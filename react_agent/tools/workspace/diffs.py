"""What a call of a file tool would change, for the person who is asked to approve it."""

import inspect
from collections.abc import Mapping
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.errors import ToolError
from react_agent.toolkit.tool import Tool, function_of
from react_agent.tools.workspace.changes import Change, appending, editing, overwriting
from react_agent.tools.workspace.encoding import LARGEST_LOADED, encoding_of
from react_agent.tools.workspace.folder import WorkingFolder, explaining
from react_agent.tools.workspace.line_ends import as_shown
from react_agent.tools.workspace.tools import append_to_file, edit_file, write_to_file
from react_agent.tools.workspace.unified_diff import unified_diff


def diff_of(tool: Tool, args: Mapping[str, Any], workdir: Path) -> str | None:
    """A unified diff of bounded size. It is None for other tools, and for a call that would fail.

    A line that starts with a backslash is a note, such as how much is left out. The text is the
    file's and the model's own, so escape it before showing it.
    """
    function = inspect.unwrap(function_of(tool))
    folder = WorkingFolder(workdir, store=None)
    try:
        with explaining("read", ""):
            change = _change_by(function, args, folder)
            return _diff(change, folder.name(change.path)) if change else None
    except ToolError:
        return None


def _change_by(function: object, args: Mapping[str, Any], folder: WorkingFolder) -> Change | None:
    match args:
        case {"filename": str(name), "old": str(old), "new": str(new)}:
            if function is function_of(edit_file):
                return editing(folder, name, old, new)
        case {"filename": str(name), "content": str(content)}:
            if function is function_of(write_to_file):
                return overwriting(folder, name, content)
            if function is function_of(append_to_file):
                return appending(folder, name, content)
    return None


def _diff(change: Change, name: str) -> str:
    exists = change.path.exists()
    encoding = encoding_of(change.path) if exists else None
    codec = encoding.name if encoding else "utf-8"
    size = change.path.stat().st_size if exists else 0
    before = ""
    notes = []
    if encoding and size <= LARGEST_LOADED:
        before = change.path.read_bytes().decode(codec, "replace")
    elif size and change.is_addition:
        notes.append(_("This is added after the file's {} bytes, which are not shown."))
    elif size:
        notes.append(_("This replaces the file's {} bytes, which are not shown."))
    after = change.data.decode(codec)
    if change.is_addition:
        after = before + after

    header = [f"--- {name if exists else '/dev/null'}", f"+++ {name}"]
    header += [f"\\ {note.format(size)}" for note in notes]
    return "\n".join(header + unified_diff(_as_read(before), _as_read(after)))


def _as_read(text: str) -> str:
    return as_shown(text.removeprefix("\ufeff"))
