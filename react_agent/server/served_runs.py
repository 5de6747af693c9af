"""The runs that a server may show. The journal may hold the operator's own too.

In a file, they are those that a server in this folder began. All the servers on one PostgreSQL
database are one service, whatever their folders, and their runs belong to no folder.
"""

import hashlib
from dataclasses import replace
from typing import Any

from react_agent.drivers.config import Config
from react_agent.run.records import Replied, innermost
from react_agent.run.result import Result, Status, result_of
from react_agent.run.state import State
from react_agent.server.calls import begun_calls, details_of_steps
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.models import ServedModels
from react_agent.server.run_frames import result_body
from react_agent.store import sessions
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery
from react_agent.store.memories import served_owners
from react_agent.store.searching import excerpts

# A prefix goes before callers' names for sessions, to keep those apart from all others. Every
# prefix is as long as this, which is that of the servers on PostgreSQL.
_ANY_FOLDER = "served:0000000000000000:"
_ALL_CALLERS = "*"  # No session can have this name.


class ServedRuns:
    def __init__(self, journal: Journal, config: Config, models: ServedModels) -> None:
        self.journal = journal
        self.config = config
        self._models = models
        if journal.is_remote:
            self._served = RunQuery(is_served=True)
            self.prefix = _ANY_FOLDER
        else:
            folder = current_folder()
            self._served = RunQuery(is_served=True, served_in=folder)
            self.prefix = f"served:{hashlib.sha256(folder.encode()).hexdigest()[:16]}:"

    def recording(self, model: str, choices: dict[str, Any]) -> Journal:
        """The journal for a new run. It marks the run as served, with what its caller chose."""
        own = self.journal.options
        options = (own | {"model": model} if own else {}) | {"served": choices}
        if self.journal.is_remote:
            options["any_folder"] = True
        return self.journal.with_options(options)

    def latest(self, limit: int, *, lone: bool) -> list[ListedRun]:
        """A `lone` run has no session."""
        query = replace(self._served, has_session=False if lone else None, limit=limit)
        return self.journal.runs(query)

    def last_of_sessions(self, limit: int, before: int, search: str) -> list[ListedRun]:
        """The last run of each session whose questions and answers have the words of `search`."""
        query = replace(self._served, is_last_of_session=True, session_says=search or None)
        return self.journal.runs(replace(query, before=before, limit=limit))

    def summary_of_session(self, last: ListedRun, words: list[str]) -> JsonObject:
        """Its last run, its first question, and the places where it has these words."""
        session = str(last.conversation)
        first = self.journal.runs(RunQuery(session=session, oldest_first=True, limit=1))
        return self.summary_of(last) | {
            "title": (first[0] if first else last).question,
            "status": self._status_of_session(last),
            "matches": excerpts(self.journal.storage, session, words),
        }

    def _status_of_session(self, last: ListedRun) -> str:
        """That of its last run, unless that was stopped while an earlier one goes on."""
        status = self.journal.status(last)
        if status != Status.CANCELLED:
            return status
        unfinished = self.journal.runs(RunQuery(session=last.conversation, unfinished=True))
        is_running = any(self.journal.status(run) == Status.RUNNING for run in unfinished)
        return Status.RUNNING if is_running else status

    def briefly(self, turns: list[ListedRun]) -> list[JsonObject]:
        """Enough of a session's runs to tell which have changed, with no record read."""
        counts = sessions.record_counts(self.journal, str(turns[0].conversation))
        return [
            {"run_id": run.id, "status": self.journal.status(run), "version": counts[run.id]}
            for run in turns
            if run.id in counts  # It may have been deleted meanwhile.
        ]

    def of_session(self, session: str) -> list[ListedRun]:
        runs = self.journal.conversation(self.stored_name(session))
        if not runs:
            message = f"There is no session {session!r:.100} here. GET /sessions lists them."
            raise ApiError(404, "session_not_found", message)
        return runs

    def stored_name(self, session: str) -> str:
        """A session's name in the journal. One that was imported keeps the prefix that it had."""
        latest = self.journal.runs(replace(self._served, served_as=session, limit=1))
        return str(latest[0].conversation) if latest else self.prefix + session

    def owner_of_shared_memories(self) -> str:
        """Those that were imported keep their prefix too."""
        own = self.prefix + _ALL_CALLERS
        owners = served_owners(self.journal.storage, _ALL_CALLERS)
        seen = [each for each in owners if self.journal.is_remote or each.startswith(_ANY_FOLDER)]
        return seen[0] if seen and own not in owners else own

    def is_in_background(self, run_id: str) -> bool:
        """Whether the run is going on in the background of some server."""
        listed = self._listed(run_id)
        return bool(listed.background) and self.journal.status(listed) == Status.RUNNING

    def is_running(self, run_id: str) -> bool:
        return self.journal.status(self._listed(run_id)) == Status.RUNNING

    def find(self, run_id: str) -> tuple[JsonObject, Result]:
        return self.load(self._listed(run_id))

    def _listed(self, run_id: str) -> ListedRun:
        found = self.journal.runs(replace(self._served, run_id=run_id))
        if not found:
            message = f"There is no run {run_id!r:.40} here. Give its whole id."
            raise ApiError(404, "run_not_found", message)
        return found[0]

    def load(self, listed: ListedRun) -> tuple[JsonObject, Result]:
        """A run as callers read it, and as it is resumed."""
        status = self.journal.status(listed)
        run = self.journal.load(listed.id)
        result = result_of(run, listed.status)
        state = State(run.records)
        body = result_body(result, self.config)
        for step, more in zip(body["steps"], details_of_steps(self.config, run), strict=True):
            step.update(more)
        summary = self.summary_of(listed)
        replies = (each for each in map(innermost, run.records) if isinstance(each, Replied))
        details = {
            "version": len(run.records),
            "status": status if result.status is Status.RUNNING else result.status,
            "query": run.question,
            "history": run.history,
            "failure": listed.error,
            "failure_kind": listed.error_kind,
            "has_model": self._models.has(summary.get("model_name")),
            "was_shortened": any(reply.was_shortened for reply in replies),
            "thought": state.moves[-1].reading.thought if state.open else "",
            "begun": begun_calls(self.config, state),
        }
        return body | summary | details, result

    def summary_of(self, run: ListedRun) -> JsonObject:
        assert run.options
        return {
            "run_id": run.id,
            "session": run.conversation and run.conversation[len(_ANY_FOLDER) :],
            "query": run.question,
            "status": run.status,
            "created": int(run.started),
            **run.options["served"],
        }
