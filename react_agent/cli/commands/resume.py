"""The `resume` command carries on with a recorded run, or with one on a cluster."""

import contextlib
import os
from gettext import gettext as _
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.approval import parse_arguments
from react_agent.cli.building import build_agent
from react_agent.cli.cluster import cluster_options, refuse_workers_options, take_cluster
from react_agent.cli.display import show_run
from react_agent.cli.environment import reload_env_file
from react_agent.cli.exits import ExitStatus
from react_agent.cli.help import Command, Heading, argument, option
from react_agent.cli.limits import limits_in
from react_agent.cli.log import show_log
from react_agent.cli.options import agent_options, json_option
from react_agent.cli.questions import show_question
from react_agent.cli.recorded import with_recorded
from react_agent.cli.store_option import chosen_journal, store_option
from react_agent.cli.terminal import as_json, print_note, print_result
from react_agent.drivers.approval import Edit, Refuse, Verdict
from react_agent.errors import UsageError
from react_agent.run.result import Result, Status, result_of
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery

if TYPE_CHECKING:
    from react_agent.temporal import Cluster


@click.command(cls=Command)
@argument("run_id", metavar="[ID]", required=False)
@option(
    Heading.DECISION,
    "--approve/--refuse",
    default=None,
    help="Approve or refuse the tool call that the run is waiting on.",
)
@option(
    Heading.DECISION, "--reason", metavar="TEXT", help="Refuse the call, and tell the model why."
)
@option(
    Heading.DECISION,
    "--edit",
    metavar="JSON",
    help="Run the call with these arguments, in place of the model's.",
)
@option(
    Heading.DECISION,
    "--reply",
    metavar="TEXT",
    help="Answer the question that the model has asked you.",
)
@agent_options
@json_option
@store_option
@cluster_options
def resume(
    run_id: str | None,
    approve: bool | None,
    reason: str | None,
    edit: str | None,
    reply: str | None,
    json_output: bool,
    **given: Any,
) -> int:
    """Continue a run that was stopped or is waiting.

    With no ID, it is the latest unfinished run that was started in this folder. The run keeps its
    model and tools, unless you give others. A run that reached a limit continues if you give a
    higher one.
    """
    verdict = _verdict(approve, reason, edit)
    flag = _flag_of(verdict)
    if reply is not None and verdict is not None:
        raise UsageError(
            _("--reply answers a question, and {} decides a call. Choose one.").format(flag)
        )
    if reply is not None and not reply.strip():
        raise UsageError(_("The reply is empty. Give some text, or --refuse to decline to answer."))
    cluster = take_cluster(given)
    if cluster:
        if isinstance(verdict, Edit | Refuse):
            raise UsageError(
                _("A run on Temporal takes no {}. Give only --approve or --refuse.").format(flag)
            )
        refuse_workers_options(given)
        return _resume_remote(cluster, run_id, approve, reply, json_output)
    journal = chosen_journal()
    options = AgentOptions(**given)
    if run_id is not None:
        run = journal.find(run_id)
    elif verdict is None and reply is None:
        run = _latest(journal, options)
    else:
        run = journal.latest_unfinished(current_folder())
    _check_fits(result_of(journal.load(run.id)), verdict, reply)
    # The run's modules, relative paths and .env are in its folder.
    with contextlib.suppress(OSError):
        if not Path.cwd().samefile(run.folder):
            os.chdir(run.folder)
            reload_env_file()
    agent = build_agent(with_recorded(options, run), journal)
    # As options of the run, the limits are recorded, and so hold when it is next resumed.
    stream = agent.resume_stream(
        run.id, approve=verdict, reply=reply, model=agent.models, limits=limits_in(options)
    )
    result = show_run(agent, stream, resumable=True, json_output=json_output)
    return ExitStatus[result.status.name]


def _latest(journal: Journal, options: AgentOptions) -> ListedRun:
    """A run that hit a limit counts if a limit is given, or if there is no other to go on with."""
    folder = current_folder()
    has_unfinished = journal.runs(RunQuery(unfinished=True, folder=folder, limit=1))
    may_be_at_limit = limits_in(options) is not None or not has_unfinished
    return journal.latest_unfinished(folder, or_at_limit=may_be_at_limit)


def _check_fits(run: Result, verdict: Verdict | None, reply: str | None) -> None:
    """Refuse a verdict or a reply that is not what the run is waiting for."""
    flag = _flag_of(verdict)
    is_asking = run.status is Status.NEEDS_INPUT
    if reply is not None and not is_asking:
        raise UsageError(
            _("Run {} is not waiting for a reply. Resume it without --reply.").format(run.run_id)
        )
    if verdict is not None and not run.pending:
        raise UsageError(
            _("Run {} is not waiting for approval. Resume it without {}.").format(run.run_id, flag)
        )
    if is_asking and flag in ("--approve", "--edit"):
        raise UsageError(
            _(
                "Run {} has asked a question, which {} does not answer. "
                "Give --reply TEXT, or --refuse."
            ).format(run.run_id, flag)
        )


def _verdict(approve: bool | None, reason: str | None, edit: str | None) -> Verdict | None:
    runs_call = approve or edit is not None
    refuses_call = approve is False or reason is not None
    if runs_call and refuses_call:
        raise UsageError(
            _("--approve and --edit run the call, and --refuse and --reason do not. Choose one.")
        )
    if edit is not None:
        return Edit(parse_arguments(edit))
    return approve if reason is None else Refuse(reason)


def _flag_of(verdict: Verdict | None) -> str:
    if isinstance(verdict, Edit):
        return "--edit"
    if isinstance(verdict, Refuse):
        return "--reason"
    return "--approve" if verdict else "--refuse"


def _resume_remote(
    cluster: "Cluster",
    run_id: str | None,
    approve: bool | None,
    reply: str | None,
    json_output: bool,
) -> int:
    from react_agent.drivers.background import BackgroundTask
    from react_agent.temporal.submitter import Submitter

    if not run_id:
        raise UsageError(
            _("Give the whole id of the run, from the run_id column of the batch's output.")
        )
    show_log()
    outcome = BackgroundTask(Submitter(cluster, approve).resume(run_id, reply)).result()
    if json_output:
        print_result(as_json(outcome.cells(run_id)))
    if outcome.status == Status.FAILED:
        raise outcome.exception()
    if outcome.status == Status.NEEDS_APPROVAL:
        print_note(
            _("Needs approval: {}\nTo go on, add --approve or --refuse.").format(outcome.reason),
            "yellow",
        )
    elif outcome.status == Status.NEEDS_INPUT:
        show_question(outcome.reason or "")
        print_note(_("To go on, add --reply TEXT."), "yellow")
    elif outcome.answer is None:
        print_note(_("Gave up ({}).").format(outcome.reason), "red")
    elif not json_output:
        print_result(outcome.answer)
    return ExitStatus[Status(outcome.status).name]
