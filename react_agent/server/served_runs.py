"""The runs and sessions that callers can come back to: in the journal, or if there is none, in memory."""

from dataclasses import asdict

from react_agent.drivers.config import Hosting
from react_agent.run.result import Result, Status, result_of, run_of, tool_call_of
from react_agent.run.state import State
from react_agent.server.errors import ApiError
from react_agent.server.json_body import JsonObject
from react_agent.server.models import ServedModels
from react_agent.server.run_frames import result_body
from react_agent.store import sessions
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.journal import Journal, ListedRun, served_prefix


class ServedRuns:
    """Shows only what a server began in this folder: the journal may also hold the operator's own runs.

    Every method but `hosting` blocks.
    """

    def __init__(self, journal: Journal | None, models: ServedModels) -> None:
        self._journal, self._models = journal or InMemoryJournal(), models

    def hosting(self, model_name: str | None, temperature: float | None) -> Hosting:
        """Return what makes a run use a caller's choices, and record them."""
        name = self._models.find(model_name, param="model_name")
        model = self._models[name]
        journal = self._journal.serving(model.name, {"model_name": name, "temperature": temperature})
        return Hosting(model=model, temperature=temperature, journal=journal)

    def recent(self, limit: int, lone: bool) -> list[JsonObject]:
        return [_listed(run) for run in self._journal.served(limit, lone=lone)]

    def find(self, run_id: str) -> tuple[JsonObject, Result]:
        """Return a run as callers read it, and as it is resumed."""
        if not (run := self._journal.find_served(run_id)):
            raise ApiError(404, "run_not_found", f"There is no run {run_id!r:.40} here. Give its whole id.")
        return self._read(run)

    def sessions(self, limit: int, before: int, search: str) -> JsonObject:
        found = self._journal.served_sessions(limit + 1, before, search)
        listed = [
            _listed(last) | {"title": first.question, "status": self._journal.status(last)}
            for first, last in found[:limit]
        ]
        return {"sessions": listed, "next": found[limit - 1][1].number if found[limit:] else None}

    def read_session(self, name: str) -> list[JsonObject]:
        return [self._read(run)[0] for run in reversed(self._runs_of(name))]

    def delete_session(self, name: str) -> None:
        self._runs_of(name)
        sessions.delete(self._journal, served_prefix() + name)

    def _runs_of(self, name: str) -> list[ListedRun]:
        if not (runs := self._journal.conversation(served_prefix() + name)):
            message = f"There is no session {name!r:.100} here. GET /sessions lists them."
            raise ApiError(404, "session_not_found", message)
        return runs

    def _read(self, listed: ListedRun) -> tuple[JsonObject, Result]:
        status, result = self._journal.status(listed), result_of(self._journal.load(listed.id), listed.status)
        run = run_of(result)
        state = State(run.records)
        details = {
            "status": status if result.status is Status.RUNNING else result.status,
            "query": run.question,
            "history": run.history,
            "failure": listed.error,
            "thought": state.turns[-1].reading.thought if state.open else "",
            "begun": [asdict(tool_call_of(each.call)) for each in state.open.values() if each.started],
        }
        return result_body(result) | _listed(listed) | details, result


def _listed(run: ListedRun) -> JsonObject:
    assert run.options
    return {
        "run_id": run.id,
        "session": run.conversation and run.conversation.removeprefix(served_prefix()),
        "query": run.question,
        "status": run.status,
        "created": int(run.started),
        **run.options["served"],
    }
