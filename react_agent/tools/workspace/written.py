"""Finds a file that a run wrote, if it is still as the run left it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from react_agent.drivers.config import Config, SubAgent
from react_agent.errors import ToolError
from react_agent.support.written_file import WrittenFile
from react_agent.toolkit.tool import function_of
from react_agent.tools.workspace.folder import WorkingFolder


def name_of(config: Config, file: WrittenFile) -> str:
    """Its path within the working folder. A file outside that has only its own name."""
    path = Path(file.path)
    root = config.workdir or Path.cwd().resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def open_as_written(config: Config, file: WrittenFile) -> BinaryIO | None:
    """The file, open for reading, or None if it is no longer as the run left it."""
    if not _is_as_written(config, file):
        return None
    try:
        opened = Path(file.path).open("rb")  # noqa: SIM115
    except OSError:
        return None
    status = os.fstat(opened.fileno())  # It may have been replaced since the check above.
    if (status.st_size, status.st_mtime) != (file.size, file.modified):
        opened.close()
        return None
    return opened


def _is_as_written(config: Config, file: WrittenFile) -> bool:
    """Whether it is unchanged, and a file tool of this agent could reach it now.

    The run may have been recorded on another machine, and a link may have taken the file's place.
    """
    store = config.journal.path if config.journal else None
    for workdir in _workdirs(config, Path.cwd()):
        with contextlib.suppress(ToolError, OSError):
            real_path = WorkingFolder(workdir, store).file(file.path)
            return WrittenFile.at(real_path) == file
    return False


def _workdirs(config: Config, inherited: Path) -> Iterator[Path]:
    """The agent's working folder, and those of its sub-agents."""
    own = config.workdir or inherited
    yield own
    for function in map(function_of, config.tools):
        if isinstance(function, SubAgent):
            yield from _workdirs(function.config, own)
