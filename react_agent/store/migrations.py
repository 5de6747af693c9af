"""The format of the journal's SQLite file. `postgres/schema.py` has the same tables."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import NamedTuple

from react_agent.store.lists import link_digest


class FileFormat(NamedTuple):
    """A file's version is how many migrations it has had, so only ever add one at the end."""

    noun: str  # what messages call the file
    application_id: int
    migrations: list[Sequence[str | Callable[[sqlite3.Connection], None]]]


def _add_digests_to_links(connection: sqlite3.Connection) -> None:
    digests: dict[int, str] = {}
    for number, previous, message in connection.execute(
        "SELECT links.number, previous, messages.digest "
        "FROM links JOIN messages ON messages.number = message ORDER BY links.number"
    ):
        digests[number] = link_digest(digests.get(previous, ""), message)
    connection.executemany(
        "UPDATE links SET digest = ? WHERE number = ?",
        ((digest, number) for number, digest in digests.items()),
    )


JOURNAL = FileFormat(
    "journal",
    0x52654163,  # "ReAc"
    [
        [
            """CREATE TABLE runs (
                number INTEGER PRIMARY KEY,
                id TEXT NOT NULL UNIQUE,
                question TEXT NOT NULL,
                history TEXT NOT NULL,
                status TEXT NOT NULL,
                error TEXT,
                started REAL NOT NULL,
                folder TEXT NOT NULL,
                options TEXT,
                conversation TEXT
            )""",
            "CREATE INDEX runs_by_conversation ON runs (conversation) "
            "WHERE conversation IS NOT NULL",
            """CREATE TABLE records (
                run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
                position INTEGER NOT NULL,
                record TEXT NOT NULL,
                wire TEXT,
                PRIMARY KEY (run, position)
            )""",
            """CREATE TABLE memories (
                number INTEGER PRIMARY KEY,
                text TEXT NOT NULL UNIQUE,
                saved REAL NOT NULL
            )""",
        ],
        # Format 2 keeps lists of messages as `lists.py` describes. A run's history is the JSON
        # in `history`, which only format 1 filled, followed by the list that ends at
        # `history_link`.
        [
            """CREATE TABLE messages (
                number INTEGER PRIMARY KEY,
                digest BLOB NOT NULL UNIQUE,
                text TEXT NOT NULL
            )""",
            """CREATE TABLE links (
                number INTEGER PRIMARY KEY,
                previous INTEGER REFERENCES links,
                message INTEGER NOT NULL REFERENCES messages,
                UNIQUE (previous, message)
            )""",
            "ALTER TABLE runs ADD COLUMN history_link INTEGER REFERENCES links",
            "ALTER TABLE records ADD COLUMN wire_link INTEGER REFERENCES links",
            "CREATE INDEX links_by_message ON links (message)",
            "CREATE INDEX runs_by_link ON runs (history_link) WHERE history_link IS NOT NULL",
            "CREATE INDEX records_by_link ON records (wire_link) WHERE wire_link IS NOT NULL",
        ],
        # In format 3 each memory belongs to a session, or to none. Records name their calls, which
        # end in any order, so an older release would pair results with the wrong calls.
        [
            "ALTER TABLE memories RENAME TO old_memories",
            """CREATE TABLE memories (
                number INTEGER PRIMARY KEY,
                text TEXT NOT NULL,
                saved REAL NOT NULL,
                session TEXT NOT NULL DEFAULT '',
                UNIQUE (session, text)
            )""",
            "INSERT INTO memories (number, text, saved) SELECT * FROM old_memories",
            "DROP TABLE old_memories",
        ],
        # Format 4 has kinds of record that an older release cannot read. It counts each run's
        # calls, so that a session's oldest turns need not be loaded.
        [
            "ALTER TABLE runs ADD COLUMN calls INTEGER NOT NULL DEFAULT 0",
            """UPDATE runs SET calls = (
                SELECT count(*) FROM records
                WHERE run = runs.id AND json_valid(record)
                AND json_extract(record, '$.type') = 'Observed'
            )""",
            "DROP INDEX runs_by_conversation",
            """CREATE INDEX runs_by_conversation ON runs (conversation, number, calls, status)
            WHERE conversation IS NOT NULL""",
        ],
        # Format 5 has a column for all that a query asks, so that no query reads JSON. `served_in`
        # is the folder whose servers may see a run, or '' for any. A served session's name begins
        # at its 25th character.
        [
            "ALTER TABLE links ADD COLUMN digest TEXT",
            _add_digests_to_links,
            "CREATE UNIQUE INDEX links_by_digest ON links (digest)",
            "ALTER TABLE runs ADD COLUMN served_in TEXT",
            "ALTER TABLE runs ADD COLUMN unattended INTEGER NOT NULL DEFAULT 0",
            "ALTER TABLE runs ADD COLUMN background TEXT",
            "ALTER TABLE runs ADD COLUMN reason TEXT",
            "ALTER TABLE records ADD COLUMN answer TEXT",
            """UPDATE runs SET
                served_in = CASE WHEN json_extract(options, '$.served') IS NOT NULL THEN folder END,
                unattended = json_extract(options, '$.unattended') IS NOT NULL
            WHERE json_valid(options)""",
            """UPDATE runs SET reason = (
                SELECT json_extract(record, '$.reason') FROM records
                WHERE run = runs.id AND json_valid(record) ORDER BY position DESC LIMIT 1
            ) WHERE status = 'gave_up'""",
            """UPDATE records SET answer = json_extract(record, '$.answer')
            WHERE json_valid(record) AND json_extract(record, '$.type') = 'Ended'""",
            """CREATE INDEX runs_by_served_name ON runs (substr(conversation, 25))
            WHERE served_in IS NOT NULL""",
            "CREATE INDEX runs_to_stop ON runs (background) WHERE background = 'stopping'",
            "CREATE INDEX memories_by_served_name ON memories (substr(session, 25))",
        ],
    ],
)
