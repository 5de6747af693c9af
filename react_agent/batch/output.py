"""The output file. It is only ever replaced whole, and only if this batch wrote it."""

import contextlib
import hashlib
import json
import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from react_agent.batch.outcome import RowOutcome
from react_agent.batch.progress import ProgressFile, StoredRow
from react_agent.batch.writers import writer_for
from react_agent.errors import StoreError, UsageError
from react_agent.toolkit.schema import Schema, branches_of, properties_of

_OWN = tuple(RowOutcome(status="").cells(""))


class OutputFile:
    def __init__(self, path: Path) -> None:
        self._writer = writer_for(path)
        self.path = path.resolve()
        self.folder = self.path.with_name(f"{self.path.name}.progress")
        self.spare_journal = self.folder / "runs" / "runs.db"  # for an agent that has no store
        self._writing = threading.Lock()
        if not self.path.parent.is_dir():
            raise UsageError(
                f"There is no folder {self.path.parent} for the output. Create it first."
            )
        if self.path.exists() and not self.path.is_file():
            raise UsageError(f"{path} is not a file. Choose another output.")

    def fingerprint(self) -> str | None:
        """The file's hash, or None if it is missing or empty."""
        with self._explaining(), contextlib.suppress(FileNotFoundError):
            return _digest(self.path) if self.path.stat().st_size else None
        return None

    def check(self, written: Sequence[str | None]) -> str | None:
        """The file's fingerprint, which must be one of those that this batch has written."""
        if (found := self.fingerprint()) in (None, *written):
            return found
        if any(written):
            raise UsageError(
                f"{self.path} has been changed since this batch wrote it. Keep a copy if you need one, and "
                "pass --overwrite to write it again from the answers so far."
            )
        raise UsageError(
            f"{self.path} exists, and was not written by this batch. Choose another output, or pass "
            "--overwrite to replace it."
        )

    def keep_a_copy(self) -> None:
        with self._explaining():
            shutil.copyfile(self.path, self.folder / f"previous{self.path.suffix}")

    def write(self, progress: ProgressFile) -> None:
        """Write the rows that have an outcome, if there are any."""
        with self._writing, self._explaining():
            metadata = progress.metadata()
            columns, rows = _table(metadata["columns"], metadata["schema"] or {}, progress.rows())
            if not (first := next(rows, None)):
                return
            draft = self.folder / "draft"
            self._writer(draft, columns, chain([first], rows))
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if current := self.check(metadata["written"]):
                shutil.copymode(self.path, draft)
            # Both fingerprints are kept, since a kill may come before or after the renaming.
            progress.set_metadata(written=[current, _digest(draft)])
            draft.replace(self.path)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot write {self.path}: {error.strerror}. Close it if it is open, or free some space, "
                "and run the batch again. The answers so far are kept."
            ) from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table(
    columns: Sequence[str], schema: Schema, stored: Iterable[StoredRow]
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns and the rows: the input's cells, the fields of a typed answer, and the batch's own."""
    names = [name for each in branches_of(schema, schema) for name in properties_of(each)]
    fields = _renamed(names, "output_", _OWN)
    inputs = _renamed(columns, "input_", [*fields.values(), *_OWN])

    def cells(row: StoredRow) -> dict[str, Any]:
        assert row.outcome
        values = {}
        with contextlib.suppress(
            ValueError
        ):  # a worker of an older release knows no schemas: it gives prose
            if fields and isinstance(answer := json.loads(row.outcome.answer or "null"), dict):
                values = answer
        return (
            {inputs[name]: cell for name, cell in json.loads(row.cells).items()}
            | {column: values.get(name) for name, column in fields.items()}
            | row.outcome.cells(row.run_id)
        )

    return [*inputs.values(), *fields.values(), *_OWN], map(cells, stored)


def _renamed(columns: Sequence[str], prefix: str, taken: Iterable[str]) -> dict[str, str]:
    """A name that is taken gets the prefix: an input's own `answer` becomes `input_answer`."""
    names: dict[str, str] = {}
    lowered, used = {name.lower() for name in taken}, set(columns)
    for column in dict.fromkeys(columns):
        name = column
        while name.lower() in lowered or (name != column and name in used):
            name = prefix + name
        names[column] = name
        used.add(name)
    return names
