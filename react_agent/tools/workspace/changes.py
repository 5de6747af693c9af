"""Works out what a file tool would write, or why it refuses to. Nothing is written here."""

import os
from dataclasses import dataclass
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.workspace.encoding import (
    bytes_once_edited,
    bytes_to_append,
    bytes_to_replace,
)
from react_agent.tools.workspace.folder import WorkingFolder
from react_agent.tools.workspace.names import binary_ending
from react_agent.tools.workspace.readable import ReadableFiles


@dataclass(frozen=True)
class Change:
    path: Path
    data: bytes
    is_addition: bool = False  # The data goes after what the file holds, and not in its place.


def overwriting(folder: WorkingFolder, filename: str, content: str) -> Change:
    path = _writable(folder, filename)
    return Change(path, bytes_to_replace(path, content))


def appending(folder: WorkingFolder, filename: str, content: str) -> Change:
    path = _writable(folder, filename)
    return Change(path, bytes_to_append(path, content), is_addition=True)


def editing(folder: WorkingFolder, filename: str, old: str, new: str) -> Change:
    path = ReadableFiles([folder]).existing(_writable(folder, filename))
    return Change(path, bytes_once_edited(path, old, new))


def _writable(folder: WorkingFolder, filename: str) -> Path:
    path = folder.file(filename)
    ending = binary_ending(filename) or binary_ending(path.name)
    if ending:
        raise ToolError(
            say(
                "{} is a binary format, and this tool writes only text, "
                "so the file would not open. Nothing was written. "
                "Use a name that ends in .csv for a table, or in .md or .txt for text.",
                ending,
            )
        )
    check_writable(path, filename)
    return path


def check_writable(path: Path, filename: str) -> None:
    if path.exists() and not os.access(path, os.W_OK):  # Renaming over it would succeed.
        raise ToolError(say("{} is read-only. Write to another file.", filename))
    for parent in path.parents:
        if parent.exists() and not parent.is_dir():
            raise ToolError(say("{} is a file, so it cannot be used as a folder.", parent.name))
