"""The runs that a server in this folder began. The journal may hold the operator's own too."""

import hashlib
from dataclasses import replace
from typing import Any

from react_agent.drivers.config import Config
from react_agent.run.result import Result, Status, result_of
from react_agent.run.state import State
from react_agent.server.calls import begun_calls, details_of_steps
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.run_frames import result_body
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery


class ServedRuns:
    def __init__(self, journal: Journal, config: Config) -> None:
        self.journal = journal
        self.config = config
        folder = current_folder()
        self._served = RunQuery(folder=folder, with_option="served")
        # It goes before callers' names for sessions, to keep those apart from all others.
        self.prefix = f"served:{hashlib.sha256(folder.encode()).hexdigest()[:16]}:"

    def recording(self, model: str, choices: dict[str, Any]) -> Journal:
        """The journal for a new run. It marks the run as served, with what its caller chose."""
        own = self.journal.options
        return self.journal.with_options(
            (own | {"model": model} if own else {}) | {"served": choices}
        )

    def latest(self, limit: int, *, lone: bool) -> list[ListedRun]:
        """A `lone` run has no session."""
        query = replace(self._served, has_session=False if lone else None, limit=limit)
        return self.journal.runs(query)

    def last_of_sessions(self, limit: int, before: int, search: str) -> list[ListedRun]:
        """The last run of each session in which a question or an answer has `search`."""
        query = replace(self._served, is_last_of_session=True, session_says=search)
        return self.journal.runs(replace(query, before=before, limit=limit))

    def title_of(self, run: ListedRun) -> str:
        """The first question of its session."""
        first = self.journal.runs(RunQuery(session=run.conversation, oldest_first=True, limit=1))
        return (first[0] if first else run).question

    def of_session(self, session: str) -> list[ListedRun]:
        runs = self.journal.conversation(self.prefix + session)
        if not runs:
            message = f"There is no session {session!r:.100} here. GET /sessions lists them."
            raise ApiError(404, "session_not_found", message)
        return runs

    def find(self, run_id: str) -> tuple[JsonObject, Result]:
        found = self.journal.runs(replace(self._served, run_id=run_id))
        if not found:
            message = f"There is no run {run_id!r:.40} here. Give its whole id."
            raise ApiError(404, "run_not_found", message)
        return self.load(found[0])

    def load(self, listed: ListedRun) -> tuple[JsonObject, Result]:
        """A run as callers read it, and as it is resumed."""
        status = self.journal.status(listed)
        run = self.journal.load(listed.id)
        result = result_of(run, listed.status)
        state = State(run.records)
        body = result_body(result, self.config)
        for step, more in zip(body["steps"], details_of_steps(self.config, run), strict=True):
            step.update(more)
        details = {
            "status": status if result.status is Status.RUNNING else result.status,
            "query": run.question,
            "history": run.history,
            "failure": listed.error,
            "thought": state.moves[-1].reading.thought if state.open else "",
            "begun": begun_calls(self.config, state),
        }
        return body | self.summary_of(listed) | details, result

    def summary_of(self, run: ListedRun) -> JsonObject:
        assert run.options
        return {
            "run_id": run.id,
            "session": run.conversation and run.conversation.removeprefix(self.prefix),
            "query": run.question,
            "status": run.status,
            "created": int(run.started),
            **run.options["served"],
        }
