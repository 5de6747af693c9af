"""Adds an export's runs and memories to a journal. Each run goes in whole, or not at all."""

import tempfile
from dataclasses import dataclass, field
from typing import IO

from react_agent.run.result import Status
from react_agent.store.archive.checked_file import CheckedFile
from react_agent.store.archive.lines import ExportedRun, ListPart
from react_agent.store.journal import Journal
from react_agent.store.listing import RunQuery
from react_agent.store.lists import is_stored, save_list
from react_agent.store.memories import add_memory
from react_agent.store.open_run import NO_WIRE, Wire, add_record, add_run, set_status
from react_agent.store.storage import Connection, Lock
from react_agent.support.language import phrase


@dataclass
class Report:
    added: int = 0
    updated: int = 0  # runs that had gone further in the export
    kept: int = 0  # runs that the journal had already
    memories: int = 0
    warnings: list[str] = field(default_factory=list)


def import_file(journal: Journal, source: IO[bytes], name: str) -> Report:
    """Nothing is changed unless the whole file is sound. `name` is what messages call it."""
    journal.check()  # A wrong password should show before a long pipe has been read.
    with tempfile.TemporaryFile() as spool:
        file = CheckedFile(journal, spool, name)
        file.read(source)
        importer = _Importer(journal, file)
        for exported in file.runs():
            importer.take(exported)
    with journal.storage.transaction(write=True, alone=True) as connection:
        for memory in file.memories:
            add_memory(connection, memory.owner, memory.text, memory.saved)
    return importer.report


class _Importer:
    def __init__(self, journal: Journal, file: CheckedFile) -> None:
        self.report = Report(memories=len(file.memories), warnings=file.warnings)
        self._journal = journal
        self._file = file
        # When each session's last turn started, before this import added to it.
        self._last_started: dict[str, float] = {}

    def take(self, exported: ExportedRun) -> None:
        run = exported.run
        is_new = not self._journal.has(run.id)
        if not is_new and len(self._journal.records_from(run.id, 0)) >= len(run.records):
            self.report.kept += 1
            return
        with self._journal.locking(run.id, is_new=is_new) as lock:
            if is_new:
                self._add(exported, lock)
            else:
                self._update(exported, lock)
        lock.release(delete_file=exported.status in (Status.ANSWERED, Status.GAVE_UP))

    def _add(self, exported: ExportedRun, lock: Lock) -> None:
        run = exported.run
        last = self._journal.runs(RunQuery(session=run.session, limit=1)) if run.session else []
        history = exported.own_history
        # What the line spells out is the session's earlier turns, if the journal has those.
        if not (history.after or history.messages or last):
            history = ListPart(messages=run.history)
        with self._journal.storage.transaction(write=True, alone=True, holding=lock) as connection:
            add_run(
                connection,
                run,
                history_link=self._save_list(connection, history),
                started=exported.started,
                folder=exported.folder,
                options=exported.options,
            )
            self._add_records(connection, exported, 0)
            if run.session:
                started = self._last_started.setdefault(run.session, last[0].started if last else 0)
                if exported.started < started:
                    _move_back(connection, exported)
        self.report.added += 1

    def _update(self, exported: ExportedRun, lock: Lock) -> None:
        run = exported.run
        stored = self._journal.load(run.id).records
        if stored != run.records[: len(stored)]:
            self.report.kept += 1
            self.report.warnings.append(
                phrase(
                    "Run {} has gone on differently in this journal, and is left as it is.", run.id
                )
            )
            return
        with self._journal.storage.transaction(write=True, alone=True, holding=lock) as connection:
            self._add_records(connection, exported, len(stored))
        self.report.updated += 1

    def _add_records(self, connection: Connection, exported: ExportedRun, start: int) -> None:
        run = exported.run
        requests = {request.record: request for request in exported.requests}
        for position, record in enumerate(run.records[start:], start):
            wire: Wire = NO_WIRE
            request = requests.get(position)
            if request:
                wire = request.wire(), self._save_list(connection, request.then)
            add_record(connection, run.id, position, record, wire)
        set_status(connection, run.id, exported.status, exported.error, exported.error_kind)

    def _save_list(self, connection: Connection, part: ListPart) -> int | None:
        """Its beginning may be in the line of a run that was not imported, and is taken from it."""
        messages = part.messages
        while part.after and not is_stored(connection, part.after):
            part = self._file.list_ending_at(part.after)
            messages = part.messages + messages
        return save_list(connection, messages, part.after)


def _move_back(connection: Connection, exported: ExportedRun) -> None:
    """Put a session's newly added run before those of its turns that started later."""
    sql = (
        "SELECT id, number FROM runs WHERE conversation = ? AND (started > ? OR id = ?) ORDER BY 2"
    )
    run = exported.run
    rows = list(connection.execute(sql, (run.session, exported.started, run.id)))
    in_order = [run.id, *(row["id"] for row in rows if row["id"] != run.id)]
    for row in rows:  # No two may have one number, even for a moment.
        connection.execute("UPDATE runs SET number = -number WHERE id = ?", (row["id"],))
    for run_id, row in zip(in_order, rows, strict=True):
        connection.execute("UPDATE runs SET number = ? WHERE id = ?", (row["number"], run_id))
