"""Start the engine, share it, and end it.

It gets a process of its own because llama.cpp aborts on some bad files, logs straight to file descriptors
and cannot be stopped in the middle of a batch. This way none of that touches the user's program.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO

import httpx

from react_agent.errors import UsageError
from react_agent.providers.backend import Message
from react_agent.providers.local.console import printable
from react_agent.providers.local.files import digest
from react_agent.support.home import home

_KEPT_CACHES = 3  # Each file takes up to a few hundred MB.
_LONGEST_OPENING = (
    10_000  # Reading more characters would take too long outside the run's time limit.
)


class Engine:
    """A running server. It ends when the last reference to it goes, or with the program."""

    def __init__(self, path: Path, context: int) -> None:
        self.key = secrets.token_urlsafe(32)
        self.cold = True
        self._prompts = home() / "models" / "prompts"
        self._identity = digest(
            [path.resolve(), path.stat().st_mtime_ns, context, version("xllamacpp")]
        )
        with suppress(OSError):
            self._prompts.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("server.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                # Ctrl-C is for the program, which may carry on with the model afterwards.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            end = weakref.finalize(self, _end, self._process)
            try:
                self.address = self._load(path, context, log)
                with self._client() as client:
                    self.context: int = client.get("/props").json()["default_generation_settings"][
                        "n_ctx"
                    ]
                    self.parameters: int = client.get("/v1/models").json()["data"][0]["meta"][
                        "n_params"
                    ]
            except BaseException:
                end()
                raise

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def warm_up(self, opening: Sequence[Message]) -> None:
        """Restore the opening's KV cache from disk, or compute and save it. A failure only costs time."""
        cold, self.cold = self.cold, False
        if not cold or not opening or len(str(opening)) > _LONGEST_OPENING:
            return
        cache = self._prompts / f"{self._identity}-{digest(list(opening))}.kv"
        with self._client() as client, suppress(OSError, httpx.HTTPError):
            saved = sorted(self._prompts.glob("*.kv"), key=lambda path: -path.stat().st_mtime)
            if cache in saved and _slot_action(client, "restore", cache):
                cache.touch()
                return
            # Openings for other tools start with the same examples, which then need not be read again.
            if other := next(
                (path for path in saved if path.name.startswith(self._identity)), None
            ):
                _slot_action(client, "restore", other)
            question = [] if opening[-1]["role"] == "user" else [{"role": "user", "content": "?"}]
            probe = {"messages": [*opening, *question], "max_tokens": 1}
            client.post("/v1/chat/completions", json=probe).raise_for_status()
            _save_cache(client, cache)
            for old in [path for path in saved if path != cache][_KEPT_CACHES - 1 :]:
                old.unlink()

    def _client(self) -> httpx.Client:
        headers = {"authorization": f"Bearer {self.key}"}
        # This is plain HTTP on loopback, so it needs no proxy and no certificates.
        return httpx.Client(
            base_url=self.address, headers=headers, trust_env=False, verify=False, timeout=600
        )

    def _load(self, path: Path, context: int, log: IO[bytes]) -> str:
        assert self._process.stdin and self._process.stdout
        settings = {
            "path": str(path),
            "key": self.key,
            "context": context,
            "threads": available_cores(),
        }
        settings["prompts"] = f"{self._prompts}{os.sep}"
        with suppress(BrokenPipeError):  # The engine has died already, and its log says why.
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")
        if address := self._process.stdout.readline().decode().strip():
            return address
        status = self._process.wait()
        log.seek(0)
        line = log.readline(400).decode(errors="replace").strip()
        cause = re.sub(r"^[\d.]+ E \w+: ", "", line) or f"the engine ended with status {status}"
        raise UsageError(
            f"Cannot load {path} ({printable(cause)}). If the file is truncated or damaged, delete it and "
            "download it again. If memory is short, choose a smaller model or `context`."
        )


_engines = weakref.WeakValueDictionary[tuple[Path, int, int], Engine]()
_starting = threading.Lock()


def shared_engine(path: Path, context: int) -> Engine:
    """The engine for this file and context, started unless one is running."""
    key = path.resolve(), path.stat().st_mtime_ns, context
    with _starting:
        engine = _engines.get(key)
        if engine is None or not engine.alive:
            engine = _engines[key] = Engine(path, context)
        return engine


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:  # Leaving the block closes the pipes and waits.
        process.kill()


def _save_cache(client: httpx.Client, path: Path) -> None:
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        if shutil.disk_usage(path.parent).free > 4 * 2**30 and _slot_action(
            client, "save", partial
        ):
            partial.replace(path)
            for stale in path.parent.glob("*.partial"):  # A killed process left these.
                stale.unlink()
    finally:
        partial.unlink(missing_ok=True)


def _slot_action(client: httpx.Client, action: str, path: Path) -> bool:
    return client.post(
        "/slots/0", params={"action": action}, json={"filename": path.name}
    ).is_success


def available_cores(root: Path = Path("/")) -> int:
    """The cores that this process may use, within its container's share. More threads slow the engine."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for folder in _cgroups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroup v2, then v1
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(
                    int, " ".join((folder / name).read_text() for name in names).split()
                )
                if quota > 0:
                    cores = min(cores, quota // period)
    return max(1, cores)


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's groups and all those above them, since each can set a limit."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            yield from (
                root / "sys/fs/cgroup" / controllers / path for path in (group, *group.parents)
            )
