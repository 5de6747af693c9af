"""The routes that read or delete what is stored. Their docstrings are shown at /docs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Query, Response

from react_agent.run.result import run_of
from react_agent.run.state import State
from react_agent.server.attachment import attachment
from react_agent.server.encoding import json_response
from react_agent.server.errors import ApiError
from react_agent.server.served_runs import ServedRuns
from react_agent.store import sessions
from react_agent.store.searching import words_in
from react_agent.tools.workspace.written import open_as_written

_LAST = 2**63 - 1  # The journal has no higher number.
_Limit = Annotated[int, Query(ge=1, le=1000)]


@dataclass(frozen=True, eq=False)
class Reading:
    runs: ServedRuns

    def list_runs(self, limit: _Limit = 50, lone: bool = False) -> Response:
        """List the latest served runs, newest first. With `lone`, only those with no session."""
        latest = self.runs.latest(limit, lone=lone)
        return json_response({"runs": [self.runs.summary_of(run) for run in latest]})

    def read_run(self, run_id: str) -> Response:
        """Read a run as it stands, with the call that it is waiting on, if any."""
        run, _ = self.runs.find(run_id)
        return json_response(run)

    def download_file(self, run_id: str, number: int) -> Response:
        """Download one of a run's `files`, by its place in that list, counted from 1."""
        _, result = self.runs.find(run_id)
        files = list(State(run_of(result).records).written.values())
        if not 1 <= number <= len(files):
            message = f"Run {run_id} has no such file. Use a `url` from its `files`."
            raise ApiError(404, "file_not_found", message)
        file = files[number - 1]
        name = Path(file.path).name
        opened = open_as_written(self.runs.config, file)
        if opened is None:
            message = (
                f"{name} has been changed or removed since this run wrote it, or is on another "
                "machine. If a later run changed it, download it from that run."
            )
            raise ApiError(410, "file_changed", message)
        return attachment(opened, name, file.size)

    def list_sessions(
        self,
        limit: _Limit = 50,
        before: Annotated[int, Query(ge=1, le=_LAST)] = _LAST,
        search: str = "",
    ) -> Response:
        """List sessions, the latest used first. For the next page, give `next` as `before`.

        With `search`, only those whose questions and answers have all its words, in any order.
        """
        words = words_in(search)
        found = self.runs.last_of_sessions(limit + 1, before, search)
        page = found[:limit]
        listed = [self.runs.summary_of_session(last, words) for last in page]
        following = page[-1].number if len(found) > limit else None
        return json_response({"sessions": listed, "words": words, "next": following})

    def read_session(self, session: str, brief: bool = False) -> Response:
        """Read a session's runs, oldest first. With `brief`, only enough to see which changed."""
        listed = self.runs.of_session(session)[::-1]
        runs = self.runs.briefly(listed) if brief else [self.runs.load(run)[0] for run in listed]
        return json_response({"session": session, "runs": runs})

    def delete_session(self, session: str) -> None:
        """Delete a session's runs and its own memories."""
        latest, *_ = self.runs.of_session(session)
        sessions.delete(self.runs.journal, str(latest.conversation))
