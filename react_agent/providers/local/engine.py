"""Start the engine, share it, and end it.

It gets a process of its own because llama.cpp aborts on some bad files, logs straight to file descriptors
and cannot be stopped in the middle of a batch. This way none of that touches the user's program.
"""

import json
import os
import re
import secrets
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
from react_agent.providers.local import prefix
from react_agent.providers.local.console import printable
from react_agent.providers.local.cores import available_cores
from react_agent.support.home import home


class Engine:
    """A running server. It ends when the last reference to it goes, or with the program."""

    def __init__(self, path: Path, context: int) -> None:
        self.key = secrets.token_urlsafe(32)
        self.cold = True
        self._prompts = home() / "models" / "prompts"
        self._identity = prefix.digest(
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
                self.context, self.parameters = self._describe()
            except BaseException:
                end()
                raise

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def warm_up(self, opening: Sequence[Message]) -> None:
        cold, self.cold = self.cold, False
        if cold:
            with self._client() as client:
                prefix.warm_up(client, self._prompts, self._identity, opening)

    def _client(self) -> httpx.Client:
        headers = {"authorization": f"Bearer {self.key}"}
        # This is plain HTTP on loopback, so it needs no proxy and no certificates.
        return httpx.Client(
            base_url=self.address, headers=headers, trust_env=False, verify=False, timeout=600
        )

    def _load(self, path: Path, context: int, log: IO[bytes]) -> str:
        assert self._process.stdin and self._process.stdout
        settings = {"path": str(path), "key": self.key, "context": context, "threads": available_cores()}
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

    def _describe(self) -> tuple[int, int]:
        """The tokens that one request may use, and the number of the model's parameters."""
        with self._client() as client:
            settings = client.get("/props").json()["default_generation_settings"]
            meta = client.get("/v1/models").json()["data"][0]["meta"]
        return settings["n_ctx"], meta["n_params"]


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
    with process:  # closes the pipes and waits
        process.kill()
