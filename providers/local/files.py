"""Model files: picking one by name, and looking after the folders that hold them."""

import hashlib
import re
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from react_agent.errors import UsageError
from react_agent.providers.local.console import notice, readable
from react_agent.support.language import phrase

_SPLIT = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
_QUANT = re.compile(
    r"""
    (?<![a-z\d])
    ( i?q\d (?:_[a-z\d]{1,3})*  # Q4_K_M or IQ3_XS
    | b?fp? (?:16|32)           # BF16 or F32
    )
    (?![a-z\d])
    """,
    re.IGNORECASE | re.VERBOSE,
)
# These are prefixes of quantisations' names, with the best balance of size and quality first.
_FOUR_BIT = ("q4_k_m", "q4_k", "q4_0", "iq4", "q4")
_PREFERRED = (*_FOUR_BIT, "q5_k_m", "q5", "q6", "q8", "q3", "iq3", "f", "bf")
UNFINISHED = ".download"  # the folder that holds a download until it has been checked


def parts(name: str) -> list[str]:
    """All the files of the model that `name` belongs to. The engine is given the first."""
    split = _SPLIT.search(name)
    if not split:
        return [name]
    total = split[2]
    numbers = range(1, max(1, int(total)) + 1)
    return [_SPLIT.sub(f"-{number:05}-of-{total}", name) for number in numbers]


def models(names: Iterable[str]) -> list[str]:
    """The first file of each model that has all its parts."""
    present = set(filter(_is_model_file, names))
    return sorted(
        name for name in present if name == parts(name)[0] and present.issuperset(parts(name))
    )


def _is_model_file(name: str) -> bool:
    """An `mmproj` file is a vision add-on. A hidden file or folder holds unfinished work."""
    is_hidden = any(step.startswith(".") for step in name.split("/"))
    return name.lower().endswith(".gguf") and "mmproj" not in name.lower() and not is_hidden


def choose(candidates: Iterable[str], wanted: str = "") -> str | None:
    """The best of some `models`. `wanted` narrows them to a file's name or a quantisation."""
    if wanted:
        candidates = [
            name for name in candidates if wanted in parts(name) or wanted.lower() == _quant(name)
        ]
    return min(candidates, key=_rank, default=None)


def family(name: str) -> str:
    """A file's name less its quantisation and part number. All of one model's files share it."""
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
    """Make `folder`, and keep other threads and processes out of it during a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        notice("Waiting for another process that is fetching this model.")
        return lock.acquire()


def remove_drafts(path: Path) -> None:
    """Delete the hidden drafts of such files that killed processes left beside `path`."""
    for draft in path.parent.glob(f".*{path.suffix}"):
        draft.unlink(missing_ok=True)


def need_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise UsageError(
            phrase(
                "The model needs {} in {}, which has {} free. "
                "Make room, or set REACT_AGENT_HOME to a folder on another disk.",
                readable(size),
                folder,
                readable(free),
            )
        )
