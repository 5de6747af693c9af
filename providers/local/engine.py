"""Start the engine, share it, and end it.

It gets a process of its own because llama.cpp aborts on some bad files, logs straight to file
descriptors and cannot be stopped in the middle of a batch. None of that touches the user's program.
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
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO

import httpx

from react_agent.errors import UsageError
from react_agent.providers.backend import Message
from react_agent.providers.local.console import printable
from react_agent.providers.local.cores import available_cores
from react_agent.providers.local.files import digest, remove_drafts
from react_agent.providers.local.purpose import Purpose
from react_agent.support.atomic import replacing
from react_agent.support.home import home
from react_agent.support.language import phrase

_KEPT_CACHES = 3  # Each file takes up to a few hundred MB.
_FREE_BYTES_TO_SAVE = 4 * 2**30
# Warming up is outside the run's time limit, and more characters than this would take too long.
_LONGEST_OPENING = 10_000


class Engine:
    """A running server. It ends when the last reference to it goes, or with the program."""

    def __init__(self, path: Path, context: int, purpose: Purpose = Purpose.CHAT) -> None:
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
                process_group=0,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            end = weakref.finalize(self, _end, self._process)
            try:
                self.address = self._load(path, context, purpose, log)
                with self.client() as client:
                    properties = client.get("/props").json()
                    [model, *_] = client.get("/v1/models").json()["data"]
                self.context: int = properties["default_generation_settings"]["n_ctx"]
                self.parameters: int = model["meta"]["n_params"]
            except BaseException:
                end()
                raise

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def warm_up(self, opening: Sequence[Message]) -> None:
        """Restore the opening's KV cache, or compute and save it. A failure only costs time."""
        was_cold = self.cold
        self.cold = False
        if not was_cold or not opening or len(str(opening)) > _LONGEST_OPENING:
            return
        cache = self._prompts / f"{self._identity}-{digest(list(opening))}.kv"
        with self.client() as client, suppress(OSError, httpx.HTTPError):
            newest_first = sorted(self._prompts.glob("[!.]*.kv"), key=_modified, reverse=True)
            if cache in newest_first and _try_to_restore(client, cache):
                cache.touch()
                return
            # Openings for other tools start with the same examples, which need not be read again.
            same_model = [path for path in newest_first if path.name.startswith(self._identity)]
            if same_model:
                _try_to_restore(client, same_model[0])
            question = [] if opening[-1]["role"] == "user" else [{"role": "user", "content": "?"}]
            probe = {"messages": [*opening, *question], "max_tokens": 1}
            client.post("/v1/chat/completions", json=probe).raise_for_status()
            others = [path for path in newest_first if path != cache]
            for old in others[_KEPT_CACHES - 1 :]:
                old.unlink()
            _save_cache(client, cache)

    def client(self) -> httpx.Client:
        headers = {"authorization": f"Bearer {self.key}"}
        # This is plain HTTP on loopback, so it needs no proxy and no certificates.
        return httpx.Client(
            base_url=self.address, headers=headers, trust_env=False, verify=False, timeout=600
        )

    def _load(self, path: Path, context: int, purpose: Purpose, log: IO[bytes]) -> str:
        assert self._process.stdin and self._process.stdout
        settings = {
            "path": str(path),
            "purpose": purpose,
            "key": self.key,
            "context": context,
            "threads": available_cores(),
            "prompts": f"{self._prompts}{os.sep}",
        }
        with suppress(BrokenPipeError):  # The engine has died already, and its log says why.
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")
        address = self._process.stdout.readline().decode().strip()
        if address:
            return address
        status = self._process.wait()
        log.seek(0)
        line = log.readline(400).decode(errors="replace").strip()
        logged = printable(re.sub(r"^[\d.]+ E \w+: ", "", line))
        cause = logged or phrase("the engine ended with status {}", status)
        raise UsageError(
            phrase(
                "Cannot load {} ({}). If the file is truncated or damaged, delete it and "
                "download it again. If memory is short, choose a smaller model or `context`.",
                path,
                cause,
            )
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


def _modified(path: Path) -> float:
    return path.stat().st_mtime


def _try_to_restore(client: httpx.Client, path: Path) -> bool:
    return client.post("/slots/0?action=restore", json={"filename": path.name}).is_success


def _save_cache(client: httpx.Client, path: Path) -> None:
    if shutil.disk_usage(path.parent).free <= _FREE_BYTES_TO_SAVE:
        return
    with replacing(path) as draft:
        client.post("/slots/0?action=save", json={"filename": draft.name}).raise_for_status()
    remove_drafts(path)
