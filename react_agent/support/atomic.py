"""Writes a file so that a reader, or a crash, sees either the old one or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, *, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes its place if the block ends without an error.

    An existing file keeps its permissions, within `mode`. A new one gets `mode`, less the umask.
    """
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp{path.suffix[:20]}")
    os.close(os.open(draft, os.O_CREAT | os.O_EXCL, mode))
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(path.stat().st_mode & (mode | 0o111))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
