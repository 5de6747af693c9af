"""Changing a file in such a way that a failure leaves it as it was."""

import contextlib
import os
import re
import shutil
import sys
import threading
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.files import detect_file
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.folder import WorkingFolder, explaining
from react_agent.tools.workspace.names import binary_ending

_LINE_END = "\r\n|\r|\n"
_BLOCK = 1 << 20
_changing = threading.Lock()  # A change that fails is undone, and must not take another with it.


def needs_approval(filename: str, content: str, context: ToolContext, *, append: bool) -> bool:
    try:
        with explaining("write", filename):
            path, _ = _prepare(filename, content, context, append)
    except ToolError:
        return False  # The call will be refused, so there is nothing to approve.
    return path.exists() and str(path) not in access_of(context).created


def write(filename: str, content: str, context: ToolContext, *, append: bool) -> None:
    with _changing, explaining("write", filename):
        path, data = _prepare(filename, content, context, append)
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


def _prepare(filename: str, content: str, context: ToolContext, append: bool) -> tuple[Path, bytes]:
    """The file to change and the bytes to put in it, or a refusal. Nothing is written."""
    path = WorkingFolder(context.workdir, access_of(context).store).file(filename)
    if ending := binary_ending(filename) or binary_ending(path.name):
        raise ToolError(
            f"{ending} is a binary format, and this tool writes only text, so the file would not open. "
            "Nothing was written. "
            "Use a name that ends in .csv for a table, or in .md or .txt for text."
        )
    if path.exists() and not os.access(path, os.W_OK):  # Renaming over it would succeed.
        raise ToolError(f"{filename} is read-only. Write to another file.")
    if blocker := next(
        (each for each in path.parents if each.exists() and not each.is_dir()), None
    ):
        raise ToolError(f"{blocker.name} is a file, so it cannot be used as a folder.")
    return path, _encode_like(path, content) if append and path.exists() else _encode(
        content, "utf-8"
    )


def _encode_like(path: Path, content: str) -> bytes:
    """The content in the encoding, and with the line ends, that the file already has."""
    with path.open("rb") as file:
        encoding = detect_file(file, within=path.stat().st_size)
    if encoding is None:
        raise ToolError(f"{path.name} is a binary file, so text cannot be added to it.")
    try:
        with path.open(encoding=encoding.name, newline="") as text:
            line_end = re.search(_LINE_END, text.readline(_BLOCK))
            while text.read(_BLOCK):  # This checks that the whole file is in the encoding.
                pass
    except UnicodeError:
        raise ToolError(
            f"{path.name} is not valid {encoding.name.upper()} throughout, so adding text could corrupt it. "
            "Nothing was written. Write a new file."
        ) from None
    if line_end:
        content = re.sub(_LINE_END, line_end[0], content)
    # GB18030 reads GBK, but would write sequences that programs which expect GBK cannot read.
    return _encode(content, "gbk" if encoding.name == "gb18030" else encoding.name)


def _encode(content: str, encoding: str) -> bytes:
    try:
        return content.encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {encoding.upper()}, cannot hold {content[error.start]!r}. "
            "Nothing was written. Leave that character out, or write a new file."
        ) from None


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
    # The tempfile module is not used, because its mode would make every new file private.
    temporary = path.with_name(f".react-agent-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                if sys.platform != "win32":
                    with contextlib.suppress(OSError):  # Only root may give a file away.
                        os.chown(temporary, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, temporary)
            if keep_old:
                with path.open("rb") as old:
                    shutil.copyfileobj(old, file)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
