"""The vectors of an index's passages: making them in the background, and comparing with them."""

import heapq
import itertools
import sqlite3
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from react_agent.providers.local.embedder import Embedder, Vectors
from react_agent.providers.local.search_model import search_embedder
from react_agent.support.search.indexing import Indexing
from react_agent.support.search.terms import normalized
from react_agent.tools.documents.index_file import IndexFile, subject
from react_agent.tools.documents.passages import sentence_groups

_PASSAGE = """SELECT passages.number, name, title, text
    FROM passages JOIN files ON file = files.number"""
_HAS_NO_VECTOR = """NOT is_rows
    AND NOT EXISTS (SELECT 1 FROM vectors WHERE passage = passages.number AND model = :model)"""
_NEAREST = 50  # passages, which are then ranked by their words too
_BLOCK = 100  # passages whose vectors are in memory at a time
_SCALE = 127  # A vector is stored as signed bytes.
_SHARE_OF_WHOLE = 0.3  # in a passage's similarity


class Embedding(Indexing):
    """A background job that gives each passage its vectors. A kill loses only the one in hand."""

    def __init__(self, database: IndexFile) -> None:
        self._database = database
        self.embedder: Embedder | None = None  # once it is on disk
        super().__init__(self._work)

    def _work(self, report: Callable[[int, int], None]) -> None:
        self.embedder = search_embedder()
        if not self.embedder:
            return
        values = {"model": self.embedder.identity, "after": 0}
        with self._database.transaction() as connection:
            count = f"SELECT count(*) FROM passages WHERE {_HAS_NO_VECTOR}"
            [total] = connection.execute(count, values).fetchone()
        if not total:
            return
        self.embedder.start()
        select = f"{_PASSAGE} WHERE passages.number > :after AND {_HAS_NO_VECTOR} ORDER BY 1"
        for done in itertools.count():
            report(done, total)
            with self._database.transaction() as connection:
                passage = connection.execute(f"{select} LIMIT 1", values).fetchone()
            if not passage:
                return
            self._store(passage["number"], self.embedder, _embed(self.embedder, passage))
            values["after"] = passage["number"]

    def _store(self, number: int, embedder: Embedder, data: bytes) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM vectors WHERE passage = ?", [number])
            # The passage is gone if its file has changed meanwhile.
            connection.execute(
                "INSERT INTO vectors SELECT number, ?, ? FROM passages WHERE number = ?",
                [embedder.identity, data, number],
            )


_jobs: dict[Path, Embedding] = {}
_starting = threading.Lock()


def embed_in_background(database: IndexFile) -> Embedding:
    """The index's job, which is started unless it is running."""
    with _starting:
        job = _jobs.get(database.path)
        if job is None or job.future.done():
            job = _jobs[database.path] = Embedding(database)
        return job


def similarities(
    database: IndexFile, embedder: Embedder, query: str, candidates: Collection[int]
) -> dict[int, float]:
    """How near in meaning the nearest passages are to the query, and the `candidates` too."""
    [asked] = embedder.embed([normalized(query)])
    found: dict[int, float] = {}
    nearest: list[tuple[float, int]] = []
    with database.transaction() as connection:
        stored = connection.execute(
            "SELECT passage, data FROM vectors WHERE model = ?", [embedder.identity]
        )
        while block := stored.fetchmany(_BLOCK):
            numbers, data = zip(*block, strict=True)
            scored = list(zip(_compare(asked, data), numbers, strict=True))
            found |= {number: score for score, number in scored if number in candidates}
            nearest = heapq.nlargest(_NEAREST, nearest + scored)
        # A table has too many rows to keep vectors for, so the few that matched get theirs now.
        select = f"{_PASSAGE} WHERE is_rows AND passages.number = ?"
        rows = [row for number in candidates for row in connection.execute(select, [number])]
    if nearest:
        for row in rows:
            [found[row["number"]]] = _compare(asked, [_embed(embedder, row)])
    return found | {number: score for score, number in nearest}


def _embed(embedder: Embedder, passage: sqlite3.Row) -> bytes:
    """The vector of the whole passage, and then one for each sentence or so, as they are stored.

    One vector for several topics is near none of them, and a sentence alone lacks its setting.
    """
    about = normalized(f"{subject(passage['name'])} {passage['title']}".strip())
    sentences = [f"{about}\n{normalized(text)}" for text in sentence_groups(passage["text"])]
    vectors = embedder.embed([normalized(passage["text"]), *sentences])
    scaled: Vectors = vectors * (_SCALE / np.abs(vectors).max(axis=1, keepdims=True))
    return scaled.round().astype(np.int8).tobytes()


def _compare(asked: Vectors, passages: Sequence[bytes]) -> list[float]:
    """Each passage's similarity: partly that of the whole, and mostly its nearest sentence's."""
    vectors = np.frombuffer(b"".join(passages), np.int8).reshape(-1, len(asked)).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    cosines = np.einsum("ij,j->i", vectors, asked) / lengths
    counts = [len(data) // len(asked) for data in passages]
    starts = np.cumsum(counts) - counts
    of_whole = cosines[starts]
    cosines[starts] = -1  # so that only sentences are left
    of_sentence = np.maximum.reduceat(cosines, starts)
    return list(map(float, _SHARE_OF_WHOLE * of_whole + (1 - _SHARE_OF_WHOLE) * of_sentence))
