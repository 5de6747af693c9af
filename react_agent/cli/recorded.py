"""Stores the options with each run, and reads them back to resume or continue it."""

from collections.abc import Iterable
from dataclasses import fields, replace
from gettext import gettext as _
from typing import Any

from react_agent.cli.agent_options import NONE, AgentOptions
from react_agent.cli.defaults import switched_to, with_tools_and_workdir
from react_agent.cli.saved import listed
from react_agent.cli.service_options import WITH_OPENAPI
from react_agent.cli.store_option import chosen_journal
from react_agent.cli.withheld import record_of, restored
from react_agent.errors import UsageError
from react_agent.providers.key_scope import same_provider
from react_agent.run.records import Run
from react_agent.run.state import State
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery
from react_agent.support.secrets import mask

_NEVER_RECORDED = ("yes", "trust_mcp", "trust_mcp_reads", "trust_openapi", "trace", "trace_content")


def journal_for(options: AgentOptions, *, attended: bool = True) -> Journal:
    """Open the command's journal, which will record these options with each new run.

    Secrets, blanket approvals and tracing are left out.
    """
    given = options.given()
    kept = {name: value for name, value in given.items() if name not in _NEVER_RECORDED}
    record = record_of(kept | {"model": options.to_model().name})
    if not attended:
        record["unattended"] = True
    journal = chosen_journal().with_options(record)
    if journal.is_remote:
        journal.check()  # A wrong password should show before any model is loaded.
    return journal


def with_recorded(options: AgentOptions, run: ListedRun) -> AgentOptions:
    """Take each option that was not given from a recorded run, not from what is saved."""
    given = options.given()
    record = dict(run.options or {})
    model = options.model or record.get("model")
    if not model:
        raise UsageError(
            _(
                "Run {} was started from Python. Resume it there, or give its -m and -t here."
            ).format(run.id)
        )
    if not same_provider(model, record.get("model", model)):
        # The old provider's secrets will not be used, so the user need not give them again.
        record["withheld"] = set(record.get("withheld", ())) - {"base_url", "extra_body"}
    if _is_other_service(options, record):
        record = {name: value for name, value in record.items() if name not in WITH_OPENAPI}
        record["withheld"] = set(record.get("withheld", ())) - set(WITH_OPENAPI)
    record = restored(record, given)
    record["docs"] = listed(record.get("docs", []))  # An older run has one, as text.

    names = {each.name for each in fields(AgentOptions)}
    past = AgentOptions(**{name: value for name, value in record.items() if name in names})
    past = switched_to(past, model)
    given["model_options"] = past.model_options | options.model_options
    given["files"] = list(dict.fromkeys([*past.files, *options.files]))
    return with_tools_and_workdir(replace(past, **given))


def _is_other_service(options: AgentOptions, record: dict[str, Any]) -> bool:
    """An --openapi that was withheld is taken to be given again, unless it is `none`."""
    documents = list(options.openapi)
    return documents == [NONE] or documents not in ([], record.get("openapi", documents))


def with_written_files(options: AgentOptions, turns: Iterable[Run]) -> AgentOptions:
    """With --docs or -f, the files that these earlier turns made can be read too."""
    if not (options.docs or options.files):
        return options
    created = {path for run in turns for path in State(run.records).created}
    return replace(options, written=sorted({*options.written, *created}))


def find_conversation(journal: Journal, name: str | None) -> list[ListedRun]:
    """The runs of a conversation, or else of this folder's latest, newest first."""
    session = _latest_conversation(journal) if name is None else name
    turns = [] if session is None else journal.conversation(session)
    if turns:
        return turns
    if name:
        fault = _("No conversation has the id {}.").format(mask(name))
    else:
        fault = _("No conversation began in this folder.")
    raise UsageError(fault + _(" `react-agent runs --json` shows their ids."))


def _latest_conversation(journal: Journal) -> str | None:
    query = RunQuery(folder=current_folder(), has_session=True, is_served=False, limit=1)
    runs = journal.runs(query)
    return runs[0].conversation if runs else None
