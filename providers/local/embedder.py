"""Turns texts into vectors on this machine. Texts that mean much the same get near vectors."""

import threading
from collections.abc import Sequence
from pathlib import Path

import httpx
import numpy as np
from numpy.typing import NDArray

from react_agent.errors import UnavailableError
from react_agent.providers.local.engine import Engine
from react_agent.providers.local.files import digest
from react_agent.providers.local.purpose import Purpose
from react_agent.support.language import phrase
from react_agent.support.text import one_line

Vectors = NDArray[np.float32]

_CONTEXT = 2048  # tokens
_ADDED_TOKENS = 8  # room for those that mark a text's start and end


class Embedder:
    """An embedding model's file. Its engine starts at first use, and again if it has died."""

    def __init__(self, path: Path) -> None:
        self._path = path
        status = path.stat()
        # Vectors can be compared only if they came from embedders with the same identity.
        self.identity = digest([path.resolve(), status.st_size, status.st_mtime_ns])
        self._lock = threading.Lock()
        self._engine: Engine | None = None

    def start(self) -> None:
        self._running()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text. Only the start of a very long text counts."""
        engine = self._running()
        most_bytes = min(engine.context, _CONTEXT) - _ADDED_TOKENS  # No token is less than a byte.
        starts = [
            text.encode(errors="replace")[:most_bytes].decode(errors="ignore") or " "
            for text in texts
        ]
        failed = phrase("{} gave no vectors", self._path.name)
        try:
            with engine.client() as client:
                response = client.post("/v1/embeddings", json={"input": starts})
        except httpx.HTTPError as error:
            raise UnavailableError(phrase("{}: {}", failed, error)) from error
        if not response.is_success:
            raise UnavailableError(
                phrase(
                    "{}. Check that it is an embedding model. {}", failed, one_line(response.text)
                )
            )
        return np.array([each["embedding"] for each in response.json()["data"]], np.float32)

    def _running(self) -> Engine:
        with self._lock:
            if self._engine is None or not self._engine.alive:
                self._engine = Engine(self._path, _CONTEXT, Purpose.EMBEDDING)
            return self._engine
