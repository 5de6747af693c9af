"""Keeps large tables, once read, in private database files, so that the next query is quick."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Database

from react_agent.support.atomic import replacing
from react_agent.support.language import spoken
from react_agent.tools.tables.grid import literal
from react_agent.tools.tables.loading import Contents, contents_from, load

_SMALLEST = 100_000  # bytes. A smaller file is read again each time.
_MOST_BYTES = 1 << 30
_MOST_FILES = 200


def attach(
    database: Database, path: Path, place: str, *, schema: str, folder: Path, scratch: Path
) -> Contents:
    """Make a file's tables readable in `schema`. `folder` is the cache."""
    cells = scratch / "cells.csv"
    before = path.stat()
    entry = folder / f"{_key(path, place)}.duckdb" if before.st_size >= _SMALLEST else None
    if entry:
        with suppress(OSError, duckdb.Error):
            os.utime(entry)  # The entries that were used last are kept longest.
            database.execute(f"ATTACH {literal(str(entry))} AS {schema} (READ_ONLY)")
            [(data,)] = database.execute(f"FROM {schema}.contents").fetchall()
            return contents_from(json.loads(data))
    draft = scratch / f"{schema}.duckdb"
    database.execute(f"DETACH DATABASE IF EXISTS {schema}")
    database.execute(f"ATTACH {literal(str(draft)) if entry else literal(':memory:')} AS {schema}")
    contents = load(database, path, place, schema, cells)
    database.execute(
        "DROP VIEW IF EXISTS once; DROP VIEW IF EXISTS filled; "
        "DROP TABLE IF EXISTS unmerged; DROP TABLE grid"
    )
    cells.unlink(missing_ok=True)
    if entry:
        data = literal(json.dumps(asdict(contents)))
        database.execute(f"CREATE TABLE {schema}.contents AS SELECT {data}; DETACH {schema}")
        after = path.stat()
        if (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size):
            with suppress(OSError):  # A full or read-only disk costs only time.
                _keep(draft, entry)
        database.execute(f"ATTACH {literal(str(draft))} AS {schema} (READ_ONLY)")
    return contents


def _key(path: Path, place: str) -> str:
    """It changes with the file's bytes, the code that reads them, and the language of the notes."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([place, spoken(), duckdb.__version__]).encode())
    package = Path(__file__).parents[2]
    for source in sorted(package.glob("*/tables/*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _keep(draft: Path, entry: Path) -> None:
    entry.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    entry.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(entry, mode=0o600) as copy:
        shutil.copyfile(draft, copy)
    newest_first = sorted(entry.parent.iterdir(), key=lambda each: -each.stat().st_mtime)
    size = 0
    for count, each in enumerate(newest_first, 1):
        size += each.stat().st_size
        if size > _MOST_BYTES or count > _MOST_FILES:
            each.unlink()
