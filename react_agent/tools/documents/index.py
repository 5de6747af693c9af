"""A folder's search index: keeping it up to date with the files, and finding passages in it."""

import heapq
import json
import os
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from react_agent.errors import UsageError
from react_agent.providers.local.embedder import Embedder
from react_agent.support.language import say, speaking
from react_agent.support.search.ranking import ranked
from react_agent.support.search.words import WordTable, searched_terms
from react_agent.support.source import Source
from react_agent.support.text import well_formed
from react_agent.support.threads import in_thread
from react_agent.tools.documents.formats import readers_version
from react_agent.tools.documents.formats.problems import TOO_LONG
from react_agent.tools.documents.index_file import (
    NAMES,
    PROSE,
    ROWS,
    IndexFile,
    shown_name,
    subject,
)
from react_agent.tools.documents.meaning import Embedding, embed_in_background, similarities
from react_agent.tools.documents.passages import MOST_CHARACTERS, passages_of
from react_agent.tools.workspace.folder import WorkingFolder
from react_agent.tools.workspace.readable import ReadableFiles
from react_agent.tools.workspace.reading import is_table

_RESULTS = 5
_PROSE_CANDIDATES = 50
_ROW_CANDIDATES = 2  # A table's rows are many and alike, and would hide all else.
_WEIGHT_OF_NAME = 5  # beside that of a passage's own words
_READ_AHEAD = 2  # files that are being read while another is stored

_updating: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class _Contents(NamedTuple):
    passages: list[Source]
    problem: str | None  # why all or part of the file cannot be searched


class Index:
    """Folders searched together share an index, since scores from two cannot be compared."""

    def __init__(self, *folders: WorkingFolder) -> None:
        self._files = ReadableFiles(folders)
        self._database = IndexFile(folder.root for folder in folders)

    def update(
        self, on_progress: Callable[[int, int], object] = lambda done, total: None
    ) -> dict[str, str]:
        """Read the new and changed files. Returns why any file cannot be searched, by name.

        Each file has its own transaction, so a kill loses only those in hand.
        """
        with _updating[self._database.path]:
            paths = {os.fsencode(self._files.name(path)): path for path in self._files.walk(".")}
            present = _versions(paths)
            with self._database.transaction(write=True) as connection:
                known = dict(connection.execute("SELECT name, version FROM files").fetchall())
                stale = [(name,) for name, version in known.items() if present.get(name) != version]
                connection.executemany("DELETE FROM files WHERE name = ?", stale)
            unread = [name for name, version in present.items() if known.get(name) != version]
            readings = _read_ahead(paths[name] for name in unread)
            for done, name in enumerate(unread):
                on_progress(done, len(unread))
                self._add(name, present[name], next(readings))
        with self._database.transaction() as connection:
            problems = connection.execute("SELECT name, problem FROM files WHERE problem NOT NULL")
            return {shown_name(name): problem for name, problem in problems}

    def embed(self) -> Embedding:
        """Make the passages searchable by meaning, in the background, if there is a model."""
        return embed_in_background(self._database)

    def search(self, query: str, embedder: Embedder | None = None) -> list[Source]:
        """The best passages by their words and, with an embedder, by their meaning too."""
        terms = searched_terms(query)
        with self._database.transaction() as connection:
            names = NAMES.scores(connection, terms)
            by_words = _best_by_words(connection, PROSE, terms, names, _PROSE_CANDIDATES)
            by_words |= _best_by_words(connection, ROWS, terms, names, _ROW_CANDIDATES)
        by_meaning = similarities(self._database, embedder, query, by_words) if embedder else {}
        select = """SELECT name, page, title, text FROM passages JOIN files ON file = files.number
            WHERE passages.number = ?"""
        with self._database.transaction() as connection:
            return [
                Source(file=shown_name(name), page=page, title=title, text=text)
                for number in ranked(by_words, by_meaning, _RESULTS)
                for name, page, title, text in connection.execute(select, [number])
            ]

    def _add(self, name: bytes, version: str, contents: _Contents) -> None:
        about = subject(name)
        has_rows = is_table(shown_name(name))
        prose: list[tuple[int, str]] = []
        rows: list[tuple[int, str]] = []
        with self._database.transaction(write=True) as connection:
            # Another process may have added it.
            connection.execute("DELETE FROM files WHERE name = ?", [name])
            file = _insert(connection, "files", name, version, contents.problem)
            previous_title = None
            for passage in contents.passages:
                title = well_formed(passage.title)
                text = well_formed(passage.text)
                # A table's first passage stands for all of it, with its name and its header.
                is_rows = has_rows and title == previous_title
                previous_title = title
                number = _insert(connection, "passages", file, is_rows, passage.page, title, text)
                if is_rows:
                    _header, _, cells = text.partition("\n")
                    rows.append((number, cells))
                else:
                    prose.append((number, f"{about}; {title}; {text}"))
            NAMES.add(connection, [(file, about)])
            PROSE.add(connection, prose)
            ROWS.add(connection, rows)


def _insert(connection: sqlite3.Connection, table: str, *values: object) -> int:
    """Add a row, and return its number."""
    cursor = connection.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values)
    assert cursor.lastrowid
    return cursor.lastrowid


def _best_by_words(
    connection: sqlite3.Connection,
    table: WordTable,
    terms: list[str],
    names: dict[int, float],
    most: int,
) -> dict[int, float]:
    """The best passages' scores, each with that of its file's name."""
    scores = table.scores(connection, terms)
    if names:
        select = "SELECT number, file FROM json_each(?) JOIN passages ON number = value"
        for number, file in connection.execute(select, [json.dumps(list(scores))]):
            # By its square, a name counts when it is much of the query, and not by a stray word.
            scores[number] += _WEIGHT_OF_NAME * names.get(file, 0) ** 2
    return {number: scores[number] for number in heapq.nlargest(most, scores, scores.__getitem__)}


def _versions(paths: dict[bytes, Path]) -> dict[bytes, str]:
    """A file is read again when it changes, or when its reader does, as once OCR is installed."""
    readers = readers_version()
    versions = {}
    for name, path in paths.items():
        with suppress(OSError):
            status = path.stat()
            if S_ISREG(status.st_mode) and not path.name.startswith("~$"):  # Office's lock file
                times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
                versions[name] = f"{readers} {status.st_size} {times}"
    return versions


def _read_ahead(paths: Iterator[Path]) -> Iterator[_Contents]:
    """Each file's contents, in order."""
    readings: deque[Future[_Contents]] = deque(
        in_thread(_read, path) for path in islice(paths, _READ_AHEAD)
    )
    while readings:
        contents = readings.popleft().result()
        readings.extend(in_thread(_read, path) for path in islice(paths, 1))
        yield contents


@speaking("en")  # Runs in any language share the index. A problem is translated when it is shown.
def _read(path: Path) -> _Contents:
    passages: list[Source] = []
    size = 0
    try:
        for passage in passages_of(path):
            size += len(passage.text)
            if size > MOST_CHARACTERS:
                raise UsageError(say(TOO_LONG, MOST_CHARACTERS))
            passages.append(passage)
    except OSError as error:
        return _Contents([], f"{error.strerror}.")
    except UsageError as error:
        # A missing library is not the file's fault, so it is not recorded.
        if isinstance(error.__context__, ImportError):
            raise error.__context__ from None
        return _Contents(passages, well_formed(str(error)))
    return _Contents(passages, None)
