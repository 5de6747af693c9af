"""A batch's rows and their outcomes, on disk, so that memory stays flat and a kill loses nothing."""

import hashlib
import json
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
from react_agent.support.text import well_formed

_SCHEMA = FileFormat(
    "progress file",
    0x52654261,  # "ReBa"
    [
        [
            "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
            # A row is known by its question and which copy of it this is, so rows may be added or moved.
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
_SET_METADATA = "INSERT OR REPLACE INTO facts VALUES (?, ?)"
_PAGE = 200  # rows


class StoredRow(NamedTuple):
    key: tuple[bytes, int]
    run_id: str
    question: str
    cells: str  # JSON
    outcome: RowOutcome | None  # None until the row has been attempted


class ProgressFile(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, _SCHEMA)

    def metadata(self) -> dict[str, Any]:
        with self.transaction() as connection:
            return {
                name: json.loads(value) for name, value in connection.execute("SELECT * FROM facts")
            }

    def set_metadata(self, **values: Any) -> None:
        with self.transaction(write=True) as connection:
            connection.executemany(
                _SET_METADATA, [(name, dumps(value)) for name, value in values.items()]
            )

    def load(self, rows: Iterable[Row], *, afresh: bool, may_drop: bool, **metadata: Any) -> None:
        """Replace the rows in one transaction, and mark those that cannot be asked as skipped.

        `afresh` forgets every outcome, and `may_drop` allows for answered rows that have left the input.
        """
        columns: dict[str, None] = {}
        whole = hashlib.sha256()
        with self.transaction(write=True) as connection:
            connection.execute("DELETE FROM rows")
            connection.execute("DELETE FROM outcomes WHERE ? OR status = 'skipped'", (afresh,))
            for position, row in enumerate(rows):
                question = well_formed(row.question)
                whole.update(digest := hashlib.sha256(question.encode()).digest()[:16])
                columns.update(dict.fromkeys(row.cells))
                connection.execute(
                    "INSERT INTO rows SELECT ?, ?, coalesce(max(copy) + 1, 0), ?, ? "
                    "FROM rows WHERE digest = ?",
                    (position, digest, question, dumps(row.cells), digest),
                )
                if problem := row.problem or _problem_of(question):
                    connection.execute(
                        "INSERT OR IGNORE INTO outcomes "
                        "SELECT digest, copy, 'skipped', NULL, ?, 0, 0, 0 FROM rows WHERE position = ?",
                        (problem, position),
                    )
            dropped = connection.execute(
                f"DELETE FROM outcomes WHERE {_ORPHAN} AND status = 'answered'"
            )
            if (gone := dropped.rowcount) and not may_drop:
                raise UsageError(
                    f"The output holds answers to questions that are not in this input ({gone:,} of them). "
                    "Choose another output, or pass --overwrite to drop those."
                )
            metadata |= {"columns": list(columns)} | (
                {"digest": whole.hexdigest()} if afresh else {}
            )
            connection.executemany(
                _SET_METADATA, [(name, dumps(value)) for name, value in metadata.items()]
            )

    def save(self, row: StoredRow, outcome: RowOutcome) -> None:
        values = (*row.key, *map((asdict(outcome) | outcome.cells(row.run_id)).get, _OUTCOME))
        with self.transaction(write=True) as connection:
            connection.execute(
                "INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values
            )

    def summary(self) -> Summary:
        """Count all the rows, and by status those that need no further attempt."""
        query = (
            f"SELECT status, count(*) AS count, {_ENDED} AS has_ended, total(cached_tokens) AS cached, "
            f"total(prompt_tokens + completion_tokens) AS tokens FROM {_JOINED} GROUP BY status"
        )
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
            latest = connection.execute("SELECT coalesce(max(rowid), 0) FROM outcomes").fetchone()[
                0
            ]
        yield from self.rows("status IS NULL")
        yield from self.rows(f"NOT {_ENDED} AND outcomes.rowid <= {latest}")

    def rows(self, where: str = "status IS NOT NULL") -> Iterator[StoredRow]:
        """By default, those attempted. They come in input order, in pages, so no transaction stays open."""
        metadata, position = self.metadata(), -1
        # With another schema, a cluster must not hand back the answers that it has.
        typed = [] if metadata["schema"] is None else [metadata["schema"]]
        seed = dumps([metadata[name] for name in ("digest", "salt", "scope")] + typed)
        query = f"SELECT * FROM {_JOINED} WHERE position > ? AND ({where}) ORDER BY position LIMIT {_PAGE}"
        while True:
            with self.transaction() as connection:
                page = connection.execute(query, (position,)).fetchall()
            if not page:
                return
            for row in page:
                position, key = row["position"], (row["digest"], row["copy"])
                outcome = (
                    RowOutcome(**{name: row[name] for name in _OUTCOME}) if row["status"] else None
                )
                yield StoredRow(key, _run_id(seed, *key), row["question"], row["cells"], outcome)


def _run_id(seed: str, digest: bytes, copy: int) -> str:
    """The id starts with a letter, or a spreadsheet would take some for numbers."""
    return "b" + hashlib.sha256(f"{seed} {digest.hex()} {copy}".encode()).hexdigest()[:19]


def _problem_of(question: str) -> str | None:
    try:
        checked_question(question)
    except UsageError as error:
        return str(error)
    return None
