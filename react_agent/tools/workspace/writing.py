"""Changing a file in such a way that a failure leaves it as it was."""

import contextlib
import os
import shutil
import stat
import sys
import threading
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.atomic import replacing
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.encoding import bytes_to_append, bytes_to_replace
from react_agent.tools.workspace.folder import WorkingFolder, explaining
from react_agent.tools.workspace.names import binary_ending

_changing = threading.Lock()  # A change that fails is undone, and must not take another with it.


def needs_approval(filename: str, content: str, context: ToolContext, *, append: bool) -> bool:
    try:
        with explaining("write", filename):
            path, _ = _prepare(filename, content, context, append=append)
    except ToolError:
        return False  # The call will be refused, so there is nothing to approve.
    return path.exists() and str(path) not in access_of(context).created


def write(filename: str, content: str, context: ToolContext, *, append: bool) -> None:
    with _changing, explaining("write", filename):
        path, data = _prepare(filename, content, context, append=append)
        is_new = not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not append:
            _replace(path, data, keep_old=False)
        elif is_new or path.stat().st_nlink == 1:
            _append(path, data, is_new=is_new)
        else:  # Another hard link to the file may be outside the folder, and must not change.
            _replace(path, data, keep_old=True)
    if is_new:
        access_of(context).created.add(str(path))


def _prepare(
    filename: str, content: str, context: ToolContext, *, append: bool
) -> tuple[Path, bytes]:
    """The file to change and the bytes to put in it, or a refusal. Nothing is written."""
    path = WorkingFolder(context.workdir, access_of(context).store).file(filename)
    ending = binary_ending(filename) or binary_ending(path.name)
    if ending:
        raise ToolError(
            f"{ending} is a binary format, and this tool writes only text, "
            "so the file would not open. Nothing was written. "
            "Use a name that ends in .csv for a table, or in .md or .txt for text."
        )
    if path.exists() and not os.access(path, os.W_OK):  # Renaming over it would succeed.
        raise ToolError(f"{filename} is read-only. Write to another file.")
    for parent in path.parents:
        if parent.exists() and not parent.is_dir():
            raise ToolError(f"{parent.name} is a file, so it cannot be used as a folder.")
    data = bytes_to_append(path, content) if append else bytes_to_replace(path, content)
    return path, data


def _append(path: Path, data: bytes, *, is_new: bool) -> None:
    """Add to the file itself. A copy would lose what another program appends meanwhile."""
    with path.open("ab", buffering=0) as file:
        written = 0
        try:
            while written < len(data):
                written += file.write(data[written:])
            os.fsync(file.fileno())
        except OSError:
            if written:
                file.truncate(file.tell() - written)
            if is_new and not path.stat().st_size:
                path.unlink()
            raise


def _replace(path: Path, data: bytes, *, keep_old: bool) -> None:
    old = path.stat() if path.exists() else None
    # Even while it is written, the draft is open to nobody else whom the old file shut out.
    mode = stat.S_IMODE(old.st_mode) | 0o600 if old else 0o666
    with replacing(path, mode=mode) as draft:
        if keep_old:
            shutil.copyfile(path, draft)
        with draft.open("ab") as file:
            file.write(data)
        if old and sys.platform != "win32":
            with contextlib.suppress(OSError):  # Only root may give a file away.
                os.chown(draft, old.st_uid, old.st_gid)
