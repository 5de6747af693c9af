"""The working folder, and what a model may reach in it."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from react_agent.errors import ToolError, UsageError, install_advice
from react_agent.store.database import default_path
from react_agent.support.language import say, system_reason

_JOURNAL_SUFFIXES = ("", "-wal", "-shm", "-journal", "-locks")


class WorkingFolder:
    def __init__(self, path: Path, store: Path | None) -> None:
        self.root = _real(path)
        self._roots = (self.root, path.absolute())
        # The default journal holds memories and other runs, even if this run is stored elsewhere.
        journals = [_real(each) for each in (store, default_path()) if each]
        self._private = [
            Path(f"{each}{suffix}") for each in journals for suffix in _JOURNAL_SUFFIXES
        ]
        self._private_starts = tuple(f"{each}{os.sep}".casefold() for each in self._private)

    def resolve(self, name: str) -> Path:
        """The real path of a name, which need not exist. One that is out of bounds is refused."""
        if "\0" in name:
            raise ToolError(say("A file's name cannot hold a null character."))
        if not os.path.lexists(self.root / name):
            name = name.strip()
        starts_at_home = Path(name).parts[:1] == ("~",)
        named = self.root / (Path(name).expanduser() if starts_at_home else name)
        path = _real(named)
        # At a loop of links realpath gives up, and leaves the links after it unresolved.
        if not path.is_relative_to(self.root) or _real(path) != path:
            raise ToolError(
                say(
                    "{} is outside the working folder. Use a name inside it, such as notes.txt.",
                    name,
                )
            )
        if self._is_hidden(path) or self._is_hidden(named):
            raise ToolError(
                say(
                    "{} is hidden. Files and folders whose names start with a dot are refused.",
                    name,
                )
            )
        if self._is_private(path):
            raise ToolError(
                say("{} is part of the agent's journal, which tools may not use.", name)
            )
        return path

    def file(self, name: str) -> Path:
        """Like `resolve`, but only for a regular or new file, since opening a FIFO could hang."""
        if not name.strip():
            raise ToolError(say("Give the file's name, such as notes.txt."))
        path = self.resolve(name)
        if path.is_dir() or name.endswith(("/", os.sep)):
            raise ToolError(say("{} is a folder. Give the name of a file.", name))
        if os.path.lexists(path) and not path.is_file():
            raise ToolError(say("{} is not a regular file.", name))
        return path

    def walk(self, top: Path) -> Iterator[Path]:
        """What may be reached below `top`, shallowest first. Links to folders are not followed."""
        waiting = deque(sorted(top.iterdir()))
        while waiting:
            path = waiting.popleft()
            with contextlib.suppress(ToolError, OSError):
                if path.is_symlink():  # Nothing else can lead elsewhere, and resolving is slow.
                    if self.resolve(str(path)).exists():
                        yield path
                elif not (path.name.startswith(".") or self._is_private(path)):
                    yield path
                    if path.is_dir():
                        waiting += sorted(path.iterdir())

    def name(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :]) or "."  # relative_to is slow

    def _is_hidden(self, path: Path) -> bool:
        for root in self._roots:
            if path.is_relative_to(root):
                parts = path.relative_to(root).parts
                return any(part.startswith(".") and part != ".." for part in parts)
        return False

    def _is_private(self, path: Path) -> bool:
        """Whether this is a journal's file or a hard link to one. Some file systems ignore case."""
        if f"{path}{os.sep}".casefold().startswith(self._private_starts):
            return True
        if not path.is_file() or path.stat().st_nlink <= 1:
            return False
        return any(private.exists() and private.samefile(path) for private in self._private)


@contextlib.contextmanager
def explaining(verb: str, name: str) -> Iterator[None]:
    """Turn a failure into a `ToolError` such as "Cannot read a.txt: Permission denied"."""
    cannot = say("Cannot {} {}", say(verb), name[:200])
    try:
        yield
    except OSError as error:
        raise ToolError(say("{}: {}.", cannot, system_reason(error))) from None
    except UsageError as error:
        raise ToolError(say("{}. {}", cannot, say(str(error)))) from None
    except ModuleNotFoundError:
        raise ToolError(say("{}. {}", cannot, say(install_advice("documents")))) from None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises at a loop of links before Python 3.13
