"""Changing a file in such a way that a failure leaves it as it was."""

import contextlib
import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.atomic import replacing
from react_agent.support.written_file import WrittenFile
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.changes import Change
from react_agent.tools.workspace.folder import WorkingFolder, explaining

_changing = threading.Lock()  # A change that fails is undone, and must not take another with it.

_Prepare = Callable[..., Change]  # takes the working folder, the file's name and the tool's texts


def needs_approval(prepare: _Prepare, filename: str, context: ToolContext, **texts: str) -> bool:
    try:
        with explaining("write", filename):
            path = prepare(_folder_of(context), filename, **texts).path
    except ToolError:
        return False  # The call will be refused, so there is nothing to approve.
    return path.exists() and str(path) not in access_of(context).created


def write(prepare: _Prepare, filename: str, context: ToolContext, **texts: str) -> None:
    with _changing, explaining("write", filename):
        change = prepare(_folder_of(context), filename, **texts)
        path = change.path
        is_new = not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not change.is_addition:
            _replace(path, change.data, keep_old=False)
        elif is_new or path.stat().st_nlink == 1:
            _append(path, change.data, is_new=is_new)
        else:  # Another hard link to the file may be outside the folder, and must not change.
            _replace(path, change.data, keep_old=True)
        access_of(context).written.append(WrittenFile.at(path))
    if is_new:
        access_of(context).created.add(str(path))


def _folder_of(context: ToolContext) -> WorkingFolder:
    return WorkingFolder(context.workdir, access_of(context).store)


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
