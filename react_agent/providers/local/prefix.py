"""Keep the engine's KV cache of a prompt's opening on disk. On a CPU, computing it is most of the wait."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import httpx

from react_agent.providers.backend import Message

_KEEP = 3  # files, of up to a few hundred MB each
_LONGEST = 6000  # characters. Reading more here would take too long outside the run's time limit


def warm_up(client: httpx.Client, folder: Path, model: str, opening: Sequence[Message]) -> None:
    """Restore this opening's cache, or compute and save it. A failure costs only time, and is ignored."""
    if not opening or len(str(opening)) > _LONGEST:
        return
    cache = folder / f"{model}-{digest(opening)}.kv"
    with contextlib.suppress(OSError, httpx.HTTPError):
        saved = sorted(folder.glob("*.kv"), key=lambda path: -path.stat().st_mtime)
        if cache in saved and _slot_action(client, "restore", cache):
            cache.touch()
            return
        probe = {"messages": [*opening, {"role": "user", "content": "?"}], "max_tokens": 1}
        client.post("/v1/chat/completions", json=probe).raise_for_status()
        _save(client, cache)
        for old in [path for path in saved if path != cache][_KEEP - 1 :]:
            old.unlink()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def _save(client: httpx.Client, path: Path) -> None:
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        if shutil.disk_usage(path.parent).free > 4 * 2**30 and _slot_action(client, "save", partial):
            for stale in set(path.parent.glob("*.partial")) - {partial}:  # A killed process left these.
                stale.unlink()
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _slot_action(client: httpx.Client, action: str, path: Path) -> bool:
    return client.post("/slots/0", params={"action": action}, json={"filename": path.name}).is_success
