"""Keeps the runs that callers can come back to: in the journal, or if there is none, in memory."""

import time
from dataclasses import asdict, dataclass, replace

from react_agent.drivers.config import Hosting
from react_agent.run.result import Result, Status, result_of, run_of
from react_agent.server.errors import ApiError
from react_agent.server.responses import AgentCall
from react_agent.store.journal import Journal, ListedRun

_MAX_IN_MEMORY = 1000


@dataclass(frozen=True)
class ModelChoice:
    """A caller chose these for a run. The journal stores the fields by name."""

    model_name: str
    temperature: float | None


@dataclass(frozen=True)
class RunOverview:
    run_id: str
    query: str  # A long question is cut short.
    status: str
    created: int
    choice: ModelChoice
    failure: str | None = None


class RecordedRuns:
    """Only runs that a server began can be seen: the journal may also hold the operator's own."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def recent(self, limit: int) -> list[RunOverview]:
        """List the latest runs, newest first. This blocks, as does `find`."""
        return [_overview(summary, summary.status) for summary in self._journal.served(limit)]

    def find(self, run_id: str) -> tuple[RunOverview, Result]:
        if not (summary := self._journal.find_served(run_id)):
            raise _not_found(run_id)
        status, run = self._journal.status(summary), self._journal.load(run_id)
        result = result_of(run, summary.status)
        return _overview(summary, status if result.status is Status.RUNNING else result.status), result

    async def track(
        self, call: AgentCall[Result], choice: ModelChoice, resumed: Result | None, *, hosting: Hosting
    ) -> Result:
        """Make the call that begins a run, or continues `resumed`, so that the run can be found later."""
        assert hosting.model
        journal = None if resumed else self._journal.serving(hosting.model.name, asdict(choice))
        return await call(hosting=replace(hosting, journal=journal))


class InMemoryRuns:
    """Has the methods of `RecordedRuns`, for a server with no journal."""

    def __init__(self) -> None:
        self._runs: dict[str, tuple[RunOverview, Result]] = {}

    def recent(self, limit: int) -> list[RunOverview]:
        return [overview for overview, _ in list(self._runs.values())[::-1][:limit]]

    def find(self, run_id: str) -> tuple[RunOverview, Result]:
        if not (found := self._runs.get(run_id)):
            raise _not_found(run_id)
        return found

    async def track(
        self, call: AgentCall[Result], choice: ModelChoice, resumed: Result | None, *, hosting: Hosting
    ) -> Result:
        created = int(time.time())
        if resumed:
            overview, current = self.find(resumed.run_id)
            if current is not resumed or resumed.status is Status.RUNNING:
                raise ApiError(409, "run_busy", "Another request has taken this run up. Read it again.")
            created = overview.created
            self._keep(replace(resumed, status=Status.RUNNING, pending=None), choice, created)
        try:
            result = await call(hosting=hosting)
        except BaseException:
            if resumed:  # How far it got is unknown, so resuming it again could repeat a call.
                self._runs.pop(resumed.run_id, None)
            raise
        self._keep(result, choice, created)
        return result

    def _keep(self, result: Result, choice: ModelChoice, created: int) -> None:
        overview = RunOverview(result.run_id, run_of(result).question[:2000], result.status, created, choice)
        self._runs[result.run_id] = overview, result
        if len(self._runs) > _MAX_IN_MEMORY:  # Forget the oldest run that has ended, or else the oldest.
            ended = (key for key, (_, each) in self._runs.items() if each.answer or each.reason)
            del self._runs[next(ended, next(iter(self._runs)))]


ServedRuns = RecordedRuns | InMemoryRuns


def _overview(summary: ListedRun, status: str) -> RunOverview:
    assert summary.options
    choice = ModelChoice(**summary.options["served"])
    return RunOverview(summary.id, summary.question, status, int(summary.started), choice, summary.error)


def _not_found(run_id: str) -> ApiError:
    return ApiError(404, "run_not_found", f"There is no run {run_id!r:.40} here. Give its whole id.")
