"""Changing a file in one step, so that a reader or a crash finds all of the change or none of it."""

import contextlib
import os
import re
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.files import Encoding, detect_file
from react_agent.toolkit.context import ToolContext
from react_agent.tools.workspace.folder import WorkingFolder, explaining

# A function that takes a path and the content, and gives the file's new bytes or refuses. It writes nothing.
Planner = Callable[[Path, str], Iterable[bytes]]

_LINE_END = "\r\n|\r|\n"
_BLOCK = 1 << 20
_changing = threading.Lock()  # Two appends at once would each copy the old file, and one would be lost.


@dataclass(frozen=True)
class FileChange:
    plan: Planner
    filename: str
    content: str
    context: ToolContext

    def needs_approval(self) -> bool:
        try:
            with explaining("write", self.filename):
                path = self._target()
                self.plan(path, self.content)
        except ToolError:
            return False  # The call will be refused, so there is nothing to approve.
        return path.exists() and str(path) not in self.context._created

    def make(self) -> None:
        with _changing, explaining("write", self.filename):
            path = self._target()
            is_new = not path.exists()
            _replace(path, self.plan(path, self.content))
        if is_new:
            self.context._created.add(str(path))

    def _target(self) -> Path:
        path = WorkingFolder(self.context).file(self.filename)
        if path.exists() and not os.access(path, os.W_OK):  # Renaming over it would succeed.
            raise ToolError(f"{self.filename} is read-only. Write to another file.")
        if blocker := next((each for each in path.parents if each.exists() and not each.is_dir()), None):
            raise ToolError(f"{blocker.name} is a file, so it cannot be used as a folder.")
        return path


def plan_write(path: Path, content: str) -> Iterable[bytes]:
    return [_encode(content, "utf-8")]


def plan_append(path: Path, content: str) -> Iterable[bytes]:
    if not path.exists():
        return plan_write(path, content)
    with path.open("rb") as file:
        encoding = detect_file(file, within=path.stat().st_size)
    if encoding is None:
        raise ToolError(f"{path.name} is a binary file, so text cannot be added to it.")
    try:
        line_end = _first_line_end(path, encoding)
    except UnicodeError:
        raise ToolError(
            f"{path.name} is not valid {encoding.name.upper()} throughout, so adding text could corrupt it. "
            "Nothing was written. Write a new file."
        ) from None
    if line_end:
        content = re.sub(_LINE_END, line_end, content)
    # GB18030 reads GBK, but would write sequences that programs which expect GBK cannot read.
    return _followed_by(path, _encode(content, "gbk" if encoding.name == "gb18030" else encoding.name))


def _first_line_end(path: Path, encoding: Encoding) -> str | None:
    """The line end that the file uses. Raises UnicodeError if any part of the file is not in the encoding."""
    with path.open(encoding=encoding.name, newline="") as text:
        found = re.search(_LINE_END, text.readline(_BLOCK))
        while text.read(_BLOCK):
            pass
    return found[0] if found else None


def _followed_by(path: Path, more: bytes) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            yield block
    yield more


def _encode(content: str, encoding: str) -> bytes:
    try:
        return content.encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {encoding.upper()}, cannot hold {content[error.start]!r}. "
            "Nothing was written. Leave that character out, or write a new file."
        ) from None


def _replace(path: Path, blocks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The tempfile module is not used, because its mode would make every new file private.
    temporary = path.with_name(f".react-agent-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                _copy_access(path.stat(), temporary)
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # Only root may give a file away.
            os.chown(path, old.st_uid, old.st_gid)
    path.chmod(stat.S_IMODE(old.st_mode))
