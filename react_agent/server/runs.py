"""The runs that callers can come back to: in the journal, or with none, in memory."""

import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace

from react_agent.run.result import Result, Status, result_of, run_of
from react_agent.server.failures import Failure
from react_agent.store.journal import Journal, ListedRun

_MOST_REMEMBERED = 1000


@dataclass(frozen=True)
class Choices:
    """What a caller chose for a run. The journal stores these by name."""

    model_name: str
    temperature: float | None


@dataclass(frozen=True)
class Heading:
    run_id: str
    query: str  # its start
    status: str
    created: int
    choices: Choices
    failure: str | None = None


class Runs(ABC):
    @abstractmethod
    def recent(self, most: int) -> list[Heading]:
        """Newest first. May block."""

    @abstractmethod
    def find(self, run_id: str) -> tuple[Heading, Result]:
        """May block."""

    def journal_for(self, model: str, choices: Choices) -> Journal | None:
        """The journal in which to begin a new run."""
        return None

    def take(self, result: Result) -> None:  # noqa: B027
        """This run is about to go on."""

    def put(self, result: Result, choices: Choices) -> None:  # noqa: B027
        """This run has ended, or waits."""

    def lose(self, run_id: str) -> None:  # noqa: B027
        """This run was cut short."""


class RecordedRuns(Runs):
    """Only runs that a server began can be seen: the journal may also hold the operator's own."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def recent(self, most: int) -> list[Heading]:
        return [_heading(summary, summary.status) for summary in self._journal.served(most)]

    def find(self, run_id: str) -> tuple[Heading, Result]:
        if not (summary := self._journal.find_served(run_id)):
            raise _unknown(run_id)
        status, run = self._journal.status(summary), self._journal.load(run_id)
        result = result_of(run, summary.status)
        return _heading(summary, status if result.status is Status.RUNNING else result.status), result

    def journal_for(self, model: str, choices: Choices) -> Journal:
        return self._journal.serving(model, asdict(choices))


class RememberedRuns(Runs):
    def __init__(self) -> None:
        self._runs: dict[str, tuple[Heading, Result]] = {}

    def recent(self, most: int) -> list[Heading]:
        return [heading for heading, _ in list(self._runs.values())[::-1][:most]]

    def find(self, run_id: str) -> tuple[Heading, Result]:
        if not (found := self._runs.get(run_id)):
            raise _unknown(run_id)
        return found

    def take(self, result: Result) -> None:
        heading, current = self.find(result.run_id)
        if current is not result or result.status is Status.RUNNING:
            raise Failure(409, "run_busy", "Another request has taken this run up. Read it again.")
        running = replace(result, status=Status.RUNNING, pending=None)
        self._runs[result.run_id] = replace(heading, status=Status.RUNNING), running

    def put(self, result: Result, choices: Choices) -> None:
        earlier = self._runs.get(result.run_id)
        created = earlier[0].created if earlier else int(time.time())
        heading = Heading(result.run_id, run_of(result).question[:2000], result.status, created, choices)
        self._runs[result.run_id] = heading, result
        if len(self._runs) > _MOST_REMEMBERED:
            ended = (key for key, (_, each) in self._runs.items() if each.answer or each.reason)
            del self._runs[next(ended, next(iter(self._runs)))]

    def lose(self, run_id: str) -> None:
        # How far it got is unknown, so going on again could repeat a call.
        self._runs.pop(run_id, None)


def _heading(summary: ListedRun, status: str) -> Heading:
    assert summary.options
    choices = Choices(**summary.options["served"])
    return Heading(summary.id, summary.question, status, int(summary.started), choices, summary.error)


def _unknown(run_id: str) -> Failure:
    return Failure(404, "run_not_found", f"There is no run {run_id!r:.40} on this server. Give its whole id.")
