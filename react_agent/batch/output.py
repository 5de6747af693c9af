"""The output file. It is only ever replaced whole, and only if this batch wrote it."""

import contextlib
import hashlib
import json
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
from react_agent.support.atomic import replacing
from react_agent.support.language import phrase, system_reason
from react_agent.toolkit.schema import Schema, branches_of, properties_of

_OWN_COLUMNS = tuple(RowOutcome(status="").cells(""))


class OutputFile:
    def __init__(self, path: Path) -> None:
        self._writer = writer_for(path)
        self.path = path.resolve()
        self.folder = self.path.with_name(f"{self.path.name}.progress")
        self.spare_journal = self.folder / "runs" / "runs.db"  # for an agent that has no store
        self._writing = threading.Lock()
        if not self.path.parent.is_dir():
            raise UsageError(
                phrase("There is no folder {} for the output. Create it first.", self.path.parent)
            )
        if self.path.exists() and not self.path.is_file():
            raise UsageError(phrase("{} is not a file. Choose another output.", path))

    def fingerprint(self) -> str | None:
        """The file's hash, or None if it is missing or empty."""
        with self._explaining(), contextlib.suppress(FileNotFoundError):
            return _digest(self.path) if self.path.stat().st_size else None
        return None

    def check(self, written: Sequence[str | None]) -> str | None:
        """The file's fingerprint, which must be one of those that this batch has written."""
        found = self.fingerprint()
        if found in (None, *written):
            return found
        if any(written):
            raise UsageError(
                phrase(
                    "{} has been changed since this batch wrote it. "
                    "Keep a copy if you need one, and pass --overwrite to write it again from "
                    "the answers so far.",
                    self.path,
                )
            )
        raise UsageError(
            phrase(
                "{} exists, and was not written by this batch. "
                "Choose another output, or pass --overwrite to replace it.",
                self.path,
            )
        )

    def keep_a_copy(self) -> None:
        with self._explaining():
            shutil.copyfile(self.path, self.folder / f"previous{self.path.suffix}")

    def write(self, progress: ProgressFile) -> None:
        """Write the rows that have an outcome, if there are any."""
        with self._writing, self._explaining():
            metadata = progress.metadata()
            columns, rows = _table(metadata["columns"], metadata["schema"] or {}, progress.rows())
            first = next(rows, None)
            if not first:
                return
            with replacing(self.path) as draft:
                self._writer(draft, columns, chain([first], rows))
                current = self.check(metadata["written"])
                # Both fingerprints are kept, since a kill may come before or after the renaming.
                progress.set_metadata(written=[current, _digest(draft)])

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                phrase(
                    "Cannot write {}: {}. Close it if it is open, or free some space, and run "
                    "the batch again. The answers so far are kept.",
                    self.path,
                    system_reason(error),
                )
            ) from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table(
    columns: Sequence[str], schema: Schema, stored: Iterable[StoredRow]
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns and the rows: the input's cells, a typed answer's fields, and the batch's own."""
    names = [name for each in branches_of(schema, schema) for name in properties_of(each)]
    fields = _renamed(names, "output_", _OWN_COLUMNS)
    inputs = _renamed(columns, "input_", [*fields.values(), *_OWN_COLUMNS])

    def cells(row: StoredRow) -> dict[str, Any]:
        assert row.outcome
        answer = row.outcome.answer or ""
        is_object = fields and answer.startswith("{")  # A schema may allow other values too.
        values = json.loads(answer) if is_object else {}
        return (
            {inputs[name]: cell for name, cell in json.loads(row.cells).items()}
            | {column: values.get(name) for name, column in fields.items()}
            | row.outcome.cells(row.run_id)
        )

    return [*inputs.values(), *fields.values(), *_OWN_COLUMNS], map(cells, stored)


def _renamed(columns: Sequence[str], prefix: str, taken: Iterable[str]) -> dict[str, str]:
    """A name that is taken gets the prefix: an input's own `answer` becomes `input_answer`."""
    names: dict[str, str] = {}
    lowered = {name.lower() for name in taken}
    used = set(columns)
    for column in dict.fromkeys(columns):
        name = column
        while name.lower() in lowered or (name != column and name in used):
            name = prefix + name
        names[column] = name
        used.add(name)
    return names
