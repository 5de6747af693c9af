"""Keeps the text of documents that were slow to read, where only its owner can read it."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from react_agent.support.atomic import replacing
from react_agent.support.home import home

_MOST_BYTES = 200_000_000
_MOST_ENTRIES = 5000
_MOST_SECONDS_UNUSED = 30 * 24 * 3600


def load(key: str) -> Any:
    """What was stored under the key, or None."""
    path = _path(key)
    try:
        os.utime(path)
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def store(key: str, value: object) -> None:
    path = _path(key)
    with suppress(OSError):  # A full or read-only disk only makes the next reading slower.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path, mode=0o600) as draft:
            draft.write_text(json.dumps(value, ensure_ascii=False), "utf-8")
        _evict(path.parent)


def _path(key: str) -> Path:
    # The dot keeps the file tools out.
    return home() / ".documents" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"


def _evict(folder: Path) -> None:
    """Delete the least recently used entries that are beyond the limits."""
    entries = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime)
    size = 0
    for count, entry in enumerate(entries, 1):
        size += entry.stat().st_size
        is_stale = time.time() - entry.stat().st_mtime > _MOST_SECONDS_UNUSED
        if is_stale or size > _MOST_BYTES or count > _MOST_ENTRIES:
            Path(entry).unlink(missing_ok=True)
