"""The run that `-c` follows up on."""

from dataclasses import dataclass, replace
from gettext import gettext as _

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.limits import is_at_limit
from react_agent.cli.recorded import with_recorded, with_written_files
from react_agent.cli.store_option import chosen_journal
from react_agent.errors import UsageError
from react_agent.run.history import Message
from react_agent.run.result import Result, Status, own_messages, result_of, run_of
from react_agent.store import sessions
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery

_PAGE = 50  # runs that are listed at once


@dataclass(frozen=True)
class LastRun:
    journal: Journal
    listed: ListedRun
    result: Result

    def takes(self, text: str) -> bool:
        """Whether this run itself goes on. Otherwise the text begins a new turn after it."""
        is_asking = self.result.status is Status.NEEDS_INPUT
        return is_asking or (is_at_limit(self.result) and not text.strip())

    def options(self, given: AgentOptions) -> AgentOptions:
        """Its own options, where none are given."""
        return with_written_files(with_recorded(given, self.listed), [run_of(self.result)])

    def conversation(self) -> list[Message]:
        run = run_of(self.result)
        return [*sessions.history_of(self.journal, run), *own_messages(run)]

    def off_record(self) -> Result:
        """A copy that can be resumed with no journal."""
        run = run_of(self.result)
        return result_of(replace(run, history=sessions.history_of(self.journal, run), session=None))


def last_run() -> LastRun:
    """This folder's latest run that was answered, asked a question or hit a limit."""
    journal = chosen_journal()
    query = RunQuery(
        folder=current_folder(),
        has_options=True,
        is_served=False,
        is_attended=True,
        limit=_PAGE,
    )
    while page := journal.runs(query):
        for listed in page:
            if listed.status not in (Status.ANSWERED, Status.NEEDS_INPUT, Status.GAVE_UP):
                continue
            result = result_of(journal.load(listed.id))
            if listed.status is not Status.GAVE_UP or is_at_limit(result):
                return LastRun(journal, listed, result)
        query = replace(query, before=page[-1].number)
    raise UsageError(_("Nothing has been answered in this folder yet, so leave out -c."))
