"""A batch's rows and outcomes, on disk, so that memory stays flat and a kill loses nothing."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from react_agent.batch.outcome import RowOutcome, Summary
from react_agent.batch.reading.table import Row
from react_agent.errors import UsageError
from react_agent.run.codec import dumps
from react_agent.run.history import checked_question
from react_agent.store.database import Database
from react_agent.store.migrations import FileFormat
from react_agent.support.language import phrase
from react_agent.support.text import well_formed

_SCHEMA = FileFormat(
    "progress file",
    0x52654261,  # "ReBa"
    [
        [
            "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
            # A row's key is its question's digest and a count of earlier rows with that question,
            # so rows may be added or moved.
            """CREATE TABLE rows (
                position INTEGER PRIMARY KEY,
                digest BLOB NOT NULL,
                copy INTEGER NOT NULL,
                question TEXT NOT NULL,
                cells TEXT NOT NULL,
                UNIQUE (digest, copy)
            )""",
            """CREATE TABLE outcomes (
                digest BLOB NOT NULL,
                copy INTEGER NOT NULL,
                status TEXT NOT NULL,
                answer TEXT,
                reason TEXT,
                prompt_tokens INTEGER NOT NULL,
                completion_tokens INTEGER NOT NULL,
                UNIQUE (digest, copy)
            )""",
        ],
        ["ALTER TABLE outcomes ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0"],
    ],
)
_OUTCOME = ("status", "answer", "reason", "prompt_tokens", "completion_tokens", "cached_tokens")
_ENDED = "status IN ('answered', 'gave_up', 'skipped')"
_JOINED = "rows LEFT JOIN outcomes USING (digest, copy)"
_ORPHAN = "NOT EXISTS (SELECT 1 FROM rows WHERE digest = outcomes.digest AND copy = outcomes.copy)"
_PAGE = 200  # rows


class StoredRow(NamedTuple):
    key: tuple[bytes, int]
    run_id: str
    question: str
    cells: str  # JSON
    outcome: RowOutcome | None  # None until the row has been attempted


class ProgressFile(Database):
    """Beside the rows and their outcomes, it holds this metadata:

    columns   the input's
    digest    of the questions with which the batch began
    salt      which makes the run ids of a restarted batch new
    scope     see `RowExecutor`, as for `setup`
    places    each `records_location` that an attempt has used
    schema    of the answers
    written   the fingerprints that the output may have
    finished  whether every row had an outcome when the last attempt ended
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA)

    def metadata(self) -> dict[str, Any]:
        with self.transaction() as connection:
            facts = connection.execute("SELECT * FROM facts")
            return {name: json.loads(value) for name, value in facts}

    def set_metadata(self, **values: Any) -> None:
        with self.transaction(write=True) as connection:
            _set_metadata(connection, values)

    def load(self, rows: Iterable[Row], *, afresh: bool, may_drop: bool, **metadata: Any) -> None:
        """Replace the rows in one transaction, and mark those that cannot be asked as skipped.

        `afresh` forgets every outcome. `may_drop` allows answered rows to have left the input.
        """
        columns: dict[str, None] = {}
        all_questions = hashlib.sha256()
        with self.transaction(write=True) as connection:
            connection.execute("DELETE FROM rows")
            connection.execute("DELETE FROM outcomes WHERE ? OR status = 'skipped'", (afresh,))
            for position, row in enumerate(rows):
                digest = _insert_row(connection, position, row)
                all_questions.update(digest)
                columns.update(dict.fromkeys(row.cells))
            drop = f"DELETE FROM outcomes WHERE {_ORPHAN} AND status = 'answered'"
            dropped = connection.execute(drop).rowcount
            if dropped and not may_drop:
                raise UsageError(
                    phrase(
                        "The output holds answers to questions that are not in this input "
                        "({:,} of them). Choose another output, or pass --overwrite to drop "
                        "those.",
                        dropped,
                    )
                )
            metadata["columns"] = list(columns)
            if afresh:
                metadata["digest"] = all_questions.hexdigest()
            _set_metadata(connection, metadata)

    def save(self, row: StoredRow, outcome: RowOutcome) -> None:
        fields = asdict(outcome) | outcome.cells(row.run_id)
        values = [*row.key, *(fields[name] for name in _OUTCOME)]
        with self.transaction(write=True) as connection:
            connection.execute(
                "INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values
            )

    def summary(self) -> Summary:
        """Count all the rows, and by status those that need no further attempt."""
        query = f"""
            SELECT status, count(*) AS count, {_ENDED} AS has_ended,
                total(prompt_tokens + completion_tokens) AS tokens, total(cached_tokens) AS cached
            FROM {_JOINED} GROUP BY status
        """
        with self.transaction() as connection:
            groups = connection.execute(query).fetchall()
        ended = [group for group in groups if group["has_ended"]]
        counts = {group["status"]: group["count"] for group in ended}
        return Summary(
            rows=sum(group["count"] for group in groups),
            earlier=counts.get("answered", 0) + counts.get("gave_up", 0),
            tokens=int(sum(group["tokens"] for group in ended)),
            cached_tokens=int(sum(group["cached"] for group in ended)),
            **counts,
        )

    def unfinished(self) -> Iterator[StoredRow]:
        """New rows come first, so that one that always fails cannot hold them up."""
        with self.transaction() as connection:
            [latest] = connection.execute("SELECT coalesce(max(rowid), 0) FROM outcomes").fetchone()
        yield from self.rows("status IS NULL")
        # Outcomes after the latest are this attempt's, and their rows are not asked again.
        yield from self.rows(f"NOT {_ENDED} AND outcomes.rowid <= {latest}")

    def rows(self, where: str = "status IS NOT NULL") -> Iterator[StoredRow]:
        """The rows in input order: by default, those that have been attempted.

        They are read in pages, so that no transaction stays open.
        """
        seed = self._seed()
        query = f"""
            SELECT * FROM {_JOINED} WHERE position > ? AND ({where})
            ORDER BY position LIMIT {_PAGE}
        """
        position = -1
        while True:
            with self.transaction() as connection:
                page = connection.execute(query, (position,)).fetchall()
            if not page:
                return
            yield from (_stored_row(row, seed) for row in page)
            position = page[-1]["position"]

    def _seed(self) -> str:
        """What all the run ids of this batch are made from."""
        metadata = self.metadata()
        parts = [metadata["digest"], metadata["salt"], metadata["scope"]]
        # With another schema, a cluster must not hand back the answers that it has.
        if metadata["schema"] is not None:
            parts.append(metadata["schema"])
        return dumps(parts)


def _set_metadata(connection: sqlite3.Connection, values: dict[str, Any]) -> None:
    facts = [(name, dumps(value)) for name, value in values.items()]
    connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts)


def _insert_row(connection: sqlite3.Connection, position: int, row: Row) -> bytes:
    """Returns the digest of its question."""
    question = well_formed(row.question)
    digest = hashlib.sha256(question.encode()).digest()[:16]
    connection.execute(
        "INSERT INTO rows SELECT ?, ?, coalesce(max(copy) + 1, 0), ?, ? FROM rows WHERE digest = ?",
        (position, digest, question, dumps(row.cells), digest),
    )
    problem = row.problem or _problem_of(question)
    if problem:
        connection.execute(
            "INSERT OR IGNORE INTO outcomes "
            "SELECT digest, copy, 'skipped', NULL, ?, 0, 0, 0 FROM rows WHERE position = ?",
            (problem, position),
        )
    return digest


def _stored_row(row: sqlite3.Row, seed: str) -> StoredRow:
    outcome = {name: row[name] for name in _OUTCOME}
    return StoredRow(
        key=(row["digest"], row["copy"]),
        run_id=_run_id(seed, row["digest"], row["copy"]),
        question=row["question"],
        cells=row["cells"],
        outcome=RowOutcome(**outcome) if row["status"] else None,
    )


def _run_id(seed: str, digest: bytes, copy: int) -> str:
    """The id starts with a letter, or a spreadsheet would take some for numbers."""
    return "b" + hashlib.sha256(f"{seed} {digest.hex()} {copy}".encode()).hexdigest()[:19]


def _problem_of(question: str) -> str | None:
    try:
        checked_question(question)
    except UsageError as error:
        return str(error)
    return None
