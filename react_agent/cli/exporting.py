"""Recorded runs as the JSON that the `runs` command prints."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from react_agent.cli.run_text import started_at
from react_agent.cli.withheld import without_secrets
from react_agent.run.codec import to_data
from react_agent.run.records import Run
from react_agent.run.result import result_of
from react_agent.store import sessions
from react_agent.store.archive.packing import Packer, all_memories
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun, RunQuery

Line = dict[str, Any]

_PAGE = 200  # runs that are listed at once


def overview(run: ListedRun) -> Line:
    return {
        "run_id": run.id,
        "status": run.status,
        "question": run.question,
        "started": started_at(run).isoformat(timespec="seconds"),
        "folder": run.folder,
        "conversation": run.conversation,
        "options": run.options and without_secrets(run.options),  # An older run may hold a key.
        "error": run.error,
    }


def in_full(journal: Journal, listed: ListedRun) -> Line:
    run = journal.load(listed.id)
    return _own_fields(listed, run) | _spelled_out(journal, run)


def lines_of_runs(journal: Journal, runs: list[ListedRun]) -> Iterator[Line]:
    """Each of these lines stands alone."""
    for listed in runs:
        run = journal.load(listed.id)
        earlier = RunQuery(session=run.session, before=listed.number)
        turn = len(journal.runs(earlier)) + 1 if run.session else 1
        stored, _ = Packer(journal).pack(listed, run, turn)
        yield _own_fields(listed, run) | _spelled_out(journal, run) | {"stored": stored}


def lines_of_journal(journal: Journal) -> Iterator[Line]:
    """A line for each run, oldest first. The last has the memories too."""
    last: Line | None = None
    for line in _lines_of_all_runs(journal):
        if last:
            yield last | {"more": True}
        last = line
    memories = all_memories(journal)
    if last or memories:
        yield (last or {}) | {"memories": memories}


def _lines_of_all_runs(journal: Journal) -> Iterator[Line]:
    """Only a short conversation is spelled out, or each turn would repeat all those before it."""
    packer = Packer(journal)
    turns: Counter[str | None] = Counter()
    query = RunQuery(oldest_first=True, limit=_PAGE)
    while page := journal.runs(query):
        for listed in page:
            for run in journal.load_each([listed.id]):  # It may have been deleted meanwhile.
                turns[run.session] += 1
                stored, is_short = packer.pack(
                    listed, run, turns[run.session] if run.session else 1
                )
                spelled_out = _spelled_out(journal, run) if is_short else {}
                yield _own_fields(listed, run) | spelled_out | {"stored": stored}
        query = replace(query, after=page[-1].number)


def _own_fields(listed: ListedRun, run: Run) -> Line:
    details = {"question": run.question, "records": [to_data(record) for record in run.records]}
    return overview(listed) | result_of(run, listed.status).to_dict() | details


def _spelled_out(journal: Journal, run: Run) -> Line:
    return {"history": sessions.history_of(journal, run), "exchanges": journal.traffic(run.id)}
