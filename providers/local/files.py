"""Model files: picking one by name, and writing them so that an interrupted one never looks whole."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from react_agent.errors import UsageError
from react_agent.providers.local.console import notice, readable

_SPLIT = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
_QUANT = re.compile(
    r"(?<![a-z\d])(i?q\d(?:_[a-z\d]{1,3})*|b?fp?(?:16|32))(?![a-z\d])", re.IGNORECASE
)
# These are prefixes of quantisations' names, with the best balance of size and quality first.
_PREFERRED = (
    "q4_k_m",
    "q4_k",
    "q4_0",
    "iq4",
    "q4",
    "q5_k_m",
    "q5",
    "q6",
    "q8",
    "q3",
    "iq3",
    "f",
    "bf",
)
UNFINISHED = ".download"  # the folder that holds a download until it has been checked


def parts(name: str) -> list[str]:
    """All the files of the model that `name` belongs to. The engine is given the first."""
    if not (split := _SPLIT.search(name)):
        return [name]
    return [
        _SPLIT.sub(f"-{part:05}-of-{split[2]}", name)
        for part in range(1, max(1, int(split[2])) + 1)
    ]


def models(names: Iterable[str]) -> list[str]:
    """The first file of each model that is all there. An `mmproj` file is a vision add-on, not a model."""
    present = {
        name for name in names if name.lower().endswith(".gguf") and "mmproj" not in name.lower()
    }
    return sorted(
        name for name in present if name == parts(name)[0] and present.issuperset(parts(name))
    )


def choose(candidates: Iterable[str], wanted: str = "") -> str | None:
    """The best of some `models`. `wanted` narrows them to a file's name or a quantisation."""
    if wanted:
        candidates = [
            name for name in candidates if wanted in parts(name) or wanted.lower() == _quant(name)
        ]
    return min(candidates, key=_rank, default=None)


def family(name: str) -> str:
    """A file's name without its quantisation and part number, which is the same for all of one model."""
    return _QUANT.sub("", _SPLIT.sub("", name)).lower()


def _quant(name: str) -> str:
    found: list[str] = _QUANT.findall(name)
    return found[-1].lower() if found else ""


def _rank(name: str) -> tuple[int, int, str]:
    ranks = (rank for rank, start in enumerate(_PREFERRED) if _quant(name).startswith(start))
    return next(ranks, len(_PREFERRED)), len(name), name


def digest(value: object) -> str:
    """A short stand-in for a value in a file's name."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def locked(folder: Path) -> AbstractContextManager[object]:
    """Make `folder`, and keep other threads and processes from writing in it during a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        notice("Waiting for another process that is fetching this model.")
        return lock.acquire()


def publish(partial: Path, path: Path) -> None:
    """Give a finished file its real name, once it would survive a power cut."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def need_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise UsageError(
            f"The model needs {readable(size)} in {folder}, which has {readable(free)} free. "
            "Make room, or set REACT_AGENT_HOME to a folder on another disk."
        )
