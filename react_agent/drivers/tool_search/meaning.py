"""The vectors of tools' descriptions. They are made in the background, and kept on disk."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from react_agent.providers.local.embedder import Embedder, Vectors
from react_agent.providers.local.search_model import search_embedder
from react_agent.store.database import Database
from react_agent.store.migrations import FileFormat
from react_agent.support.home import home
from react_agent.support.search.indexing import MOST_SECONDS_FOR_MEANING, Indexing
from react_agent.support.search.terms import normalized
from react_agent.support.text import head

_FORMAT = FileFormat(
    "index of tools",
    int.from_bytes(b"ReTx"),
    [["CREATE TABLE vectors (digest BLOB PRIMARY KEY, data BLOB NOT NULL)"]],
)
_MOST_TOKENS = 80  # of a description. Its start says what a tool is for, and the rest costs time.
_QUERY_TOKENS = 400
_AT_ONCE = 4  # texts


class Meanings:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._lock = threading.Lock()
        self._embedder: Embedder | None = None
        self._job: Indexing | None = None
        self._vectors: dict[int, Vectors] = {}  # by the text's number

    def similarities(self, query: str, seconds: float, *, must_wait: bool) -> dict[int, float]:
        """How near each text that has its vector is to the query. With no model there are none."""
        embedder = search_embedder()
        if not embedder:
            return {}
        job, vectors = self._under_way(embedder)
        job.wait(min(seconds, MOST_SECONDS_FOR_MEANING), even_in_vain=must_wait)
        if job.future.done():
            job.future.result()
        ready = vectors.copy()
        if not ready:
            return {}
        [asked] = embedder.embed([normalized(head(query, _QUERY_TOKENS))])
        return dict(zip(ready, map(float, np.stack(list(ready.values())) @ asked), strict=True))

    def _under_way(self, embedder: Embedder) -> tuple[Indexing, dict[int, Vectors]]:
        """The job for this model, which is started again if it has failed, and what it fills."""
        with self._lock:
            job = self._job
            has_failed = job and job.future.done() and job.future.exception()
            if not job or has_failed or embedder is not self._embedder:
                vectors: dict[int, Vectors] = {}
                job = Indexing(lambda report: _embed(self._texts, embedder, vectors, report))
                self._job = job
                self._embedder = embedder
                self._vectors = vectors
            return job, self._vectors


def _embed(
    texts: Sequence[str],
    embedder: Embedder,
    vectors: dict[int, Vectors],
    report: Callable[[int, int], None],
) -> None:
    """Fill `vectors`, from the disk if some earlier program has made them."""
    starts = [normalized(head(text, _MOST_TOKENS)) for text in texts]
    digests = [hashlib.sha256(f"{embedder.identity} {text}".encode()).digest() for text in starts]
    with closing(Database(home() / ".indexes" / "tools.db", _FORMAT)) as database:
        with database.transaction() as connection:
            for number, digest in enumerate(digests):
                for (data,) in connection.execute(
                    "SELECT data FROM vectors WHERE digest = ?", [digest]
                ):
                    vectors[number] = np.frombuffer(data, np.float32)
        missing = [number for number in range(len(texts)) if number not in vectors]
        embedder.start()
        for done in range(0, len(missing), _AT_ONCE):
            report(done, len(missing))
            numbers = missing[done : done + _AT_ONCE]
            made = dict(zip(numbers, embedder.embed([starts[n] for n in numbers]), strict=True))
            rows = [(digests[number], vector.tobytes()) for number, vector in made.items()]
            with database.transaction(write=True) as connection:
                connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            vectors.update(made)
