"""The SQLite file that holds a search index. It is only a cache of the files' text."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from react_agent.errors import StoreError
from react_agent.store.database import Database
from react_agent.store.migrations import FileFormat
from react_agent.support.home import home
from react_agent.support.language import say
from react_agent.support.search.words import NameTable, WordTable

# A passage is in one of the first two, under its number. A file is in the third.
PROSE = WordTable("prose_words")
ROWS = WordTable("row_words")
NAMES = NameTable("name_words")

_TABLES = [
    *(f"DROP TABLE IF EXISTS {table}" for table in ("passages", "files", "terms")),
    """CREATE TABLE files (
        number INTEGER PRIMARY KEY,
        name BLOB NOT NULL UNIQUE,
        version TEXT NOT NULL,
        problem TEXT
    )""",
    # A number is never used again, so a vector that comes late cannot go to another passage.
    """CREATE TABLE passages (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
        is_rows INTEGER NOT NULL,
        page INTEGER,
        title TEXT NOT NULL,
        text TEXT NOT NULL
    )""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE INDEX prose_passages ON passages (number) WHERE NOT is_rows",
    """CREATE TABLE vectors (
        passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
        model TEXT NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (passage, model)
    )""",
    *(table.definition for table in (PROSE, ROWS, NAMES)),
    """CREATE TRIGGER forget_passage AFTER DELETE ON passages BEGIN
        DELETE FROM prose_words WHERE rowid = old.number;
        DELETE FROM row_words WHERE rowid = old.number;
    END""",
    """CREATE TRIGGER forget_file AFTER DELETE ON files BEGIN
        DELETE FROM name_words WHERE rowid = old.number;
    END""",
]
# Nothing is carried over from the first format: the files are read again.
_FORMAT = FileFormat("search index", int.from_bytes(b"ReIx"), [[], _TABLES])


class IndexFile(Database):
    def __init__(self, folders: Iterable[Path]) -> None:
        name = hashlib.sha256(b"\0".join(sorted(map(os.fsencode, folders)))).hexdigest()[:16]
        super().__init__(home() / ".indexes" / f"{name}.db", _FORMAT)

    def damaged(self, how: object) -> StoreError:
        for path in self.path.parent.glob(f"{self.path.name}*"):
            path.unlink(missing_ok=True)
        return StoreError(
            say("The search index was damaged ({}), and will be made anew. Try again.", how)
        )

    def _open(self) -> sqlite3.Connection:
        connection = super()._open()
        # No write waits for the disk. What a power cut loses is read again.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection


def shown_name(name: bytes) -> str:
    return name.decode(errors="replace")


def subject(name: bytes) -> str:
    """What a file's name says that it is about: all but the extension."""
    return shown_name(name).removesuffix(Path(shown_name(name)).suffix)
