"""The format of the journal."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Schema:
    """A file's version is the number of migrations that it has had, so only ever add one at the end."""

    noun: str  # what messages call the file
    application_id: int
    migrations: list[list[str]]


JOURNAL = Schema(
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
            "CREATE INDEX runs_by_conversation ON runs (conversation) WHERE conversation IS NOT NULL",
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
    ],
)
