"""A file as a tool left it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class WrittenFile:
    """Its size and its time tell whether something else has changed it since."""

    path: str  # absolute, and through no link
    size: int
    modified: float

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        return cls(str(path), status.st_size, status.st_mtime)
