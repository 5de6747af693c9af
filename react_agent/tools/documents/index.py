"""A folder's search index. Each file has its own transaction, so a kill loses at most one."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from react_agent.errors import StoreError, UsageError
from react_agent.store.database import Database
from react_agent.store.migrations import FileFormat
from react_agent.support.home import home
from react_agent.support.source import Source
from react_agent.support.text import well_formed
from react_agent.tools.documents.passages import (
    MOST_CHARACTERS,
    indexed_terms,
    passages_of,
    query_terms,
)
from react_agent.tools.workspace.folder import WorkingFolder
from react_agent.tools.workspace.readable import ReadableFiles
from react_agent.tools.workspace.reading import is_table

_FORMAT = FileFormat(
    "search index",
    0x52654978,  # "ReIx"
    [
        [
            "CREATE TABLE files (name BLOB PRIMARY KEY, version TEXT NOT NULL, problem TEXT)",
            """CREATE TABLE passages (
                number INTEGER PRIMARY KEY,
                file BLOB NOT NULL REFERENCES files ON DELETE CASCADE,
                page INTEGER,
                title TEXT NOT NULL,
                text TEXT NOT NULL
            )""",
            "CREATE INDEX passages_by_file ON passages (file)",
            "CREATE VIRTUAL TABLE terms USING fts5 (prose, cells, tokenize = 'porter unicode61')",
            """CREATE TRIGGER unindex AFTER DELETE ON passages
                BEGIN DELETE FROM terms WHERE rowid = old.number; END""",
        ]
    ],
)
_BEST = """SELECT file, page, title, text, -rank AS score FROM passages JOIN (
    SELECT rowid AS number, rank FROM terms WHERE terms MATCH ? ORDER BY rank LIMIT ?
) USING (number) ORDER BY rank"""
_RESULTS, _RESULTS_FROM_ROWS = 5, 2
_SHARE_OF_BEST = 0.25  # A passage that scores less is noise.
_MOST_MATCHES = (
    5_000  # that are scored. The commonest terms, which say the least, are left out beyond it.
)

_updating: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class _IndexFile(Database):
    def damaged(self, how: object) -> StoreError:
        for path in self.path.parent.glob(f"{self.path.name}*"):
            path.unlink(missing_ok=True)
        return StoreError(
            f"The search index was damaged ({how}), and will be made anew. Try again."
        )


class Index:
    """Folders searched together share an index, since scores from two cannot be compared."""

    def __init__(self, *folders: WorkingFolder) -> None:
        self._files = ReadableFiles(folders)
        roots = sorted(os.fsencode(folder.root) for folder in folders)
        name = hashlib.sha256(b"\0".join(roots)).hexdigest()[:16]
        self._database = _IndexFile(home() / ".indexes" / f"{name}.db", _FORMAT)

    def update(
        self, on_progress: Callable[[int, int], object] = lambda done, total: None
    ) -> dict[str, str]:
        """Read the new and changed files. Returns why any file cannot be searched, by name."""
        with _updating[self._database.path]:
            paths = {os.fsencode(self._files.name(path)): path for path in self._files.walk(".")}
            present = _versions(paths)
            with self._database.transaction(write=True) as connection:
                known = dict(connection.execute("SELECT name, version FROM files").fetchall())
                stale = [(name,) for name, version in known.items() if present.get(name) != version]
                connection.executemany("DELETE FROM files WHERE name = ?", stale)
            unread = [name for name, version in present.items() if known.get(name) != version]
            for done, name in enumerate(unread):
                on_progress(done, len(unread))
                self._add(name, paths[name], present[name])
        with self._database.transaction() as connection:
            problems = connection.execute("SELECT name, problem FROM files WHERE problem NOT NULL")
            return {_shown(name): problem for name, problem in problems}

    def search(self, query: str) -> list[Source]:
        """Rows of tables are ranked apart: they are many and alike, and would hide all else."""
        terms = query_terms(query) or indexed_terms(query[:100]).split()  # IT is a common word too.
        prose, rows = (
            self._best("prose", terms, _RESULTS),
            self._best("cells", terms, _RESULTS_FROM_ROWS),
        )
        least = _SHARE_OF_BEST * prose[0][0] if prose else 0
        ranked = sorted([*prose, *rows], key=lambda found: -found[0])
        return [passage for score, passage in ranked if score >= least][:_RESULTS]

    def _best(self, column: str, words: list[str], most: int) -> list[tuple[float, Source]]:
        terms, kept, matches = [f'{column}: "{word}"' for word in words], [], 0
        with self._database.transaction() as connection:
            some = f"SELECT 1 FROM terms WHERE terms MATCH ? LIMIT {_MOST_MATCHES}"
            count = f"SELECT count(*) FROM ({some})"
            counts = {term: connection.execute(count, (term,)).fetchone()[0] for term in terms}
            for term in sorted(filter(counts.get, terms), key=counts.__getitem__):
                if (matches := matches + counts[term]) <= _MOST_MATCHES:
                    kept.append(term)
            rows = connection.execute(_BEST, (" OR ".join(kept), most)).fetchall() if kept else []
        return [
            (score, Source(file=_shown(file), page=page, title=title, text=text))
            for file, page, title, text, score in rows
        ]

    def _add(self, name: bytes, path: Path, version: str) -> None:
        passages, problem = _read(path)
        about = _shown(name).rpartition(".")[0]
        with self._database.transaction(write=True) as connection:
            # Another process may have added it.
            connection.execute("DELETE FROM files WHERE name = ?", (name,))
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", (name, version, problem))
            for number, each in enumerate(passages):
                values = (name, each.page, well_formed(each.title), well_formed(each.text))
                row = connection.execute(
                    "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", values
                ).lastrowid
                # A sheet's first passage stands for all of it, with its name and its header.
                if number and is_table(_shown(name)) and each.title == passages[number - 1].title:
                    words = "", indexed_terms(each.text.partition("\n")[2])
                else:
                    words = indexed_terms(f"{about}; {each.title}; {each.text}"), ""
                connection.execute(
                    "INSERT INTO terms (rowid, prose, cells) VALUES (?, ?, ?)", (row, *words)
                )


def _versions(paths: dict[bytes, Path]) -> dict[bytes, str]:
    versions = {}
    for name, path in paths.items():
        with suppress(OSError):
            status = path.stat()
            if S_ISREG(status.st_mode) and not path.name.startswith("~$"):  # Office's lock file
                versions[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return versions


def _read(path: Path) -> tuple[list[Source], str | None]:
    passages: list[Source] = []
    size = 0
    try:
        for passage in passages_of(path):
            if (size := size + len(passage.text)) > MOST_CHARACTERS:
                raise UsageError(f"Only its first {MOST_CHARACTERS:,} characters are searched.")
            passages.append(passage)
    except OSError as error:
        return [], f"{error.strerror}."
    except UsageError as error:
        if isinstance(
            error.__context__, ImportError
        ):  # It is not the file's fault, so it is not recorded.
            raise error.__context__ from None
        return passages, well_formed(str(error))
    return passages, None


def _shown(name: bytes) -> str:
    return name.decode(errors="replace")
