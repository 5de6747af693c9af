"""The `runs` command lists, shows, exports and deletes the journal's runs."""

import shlex
from typing import Any

import click

from react_agent.cli.options import json_option
from react_agent.cli.recorded import find_conversation
from react_agent.cli.run_text import raw_lines, started_at, step_lines
from react_agent.cli.terminal import (
    as_json,
    print_note,
    print_result,
)
from react_agent.cli.withheld import without_secrets
from react_agent.errors import UsageError
from react_agent.run.codec import to_data
from react_agent.run.result import result_of
from react_agent.store import sessions
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun, RunQuery
from react_agent.support.text import one_line

_limit_option = click.option(
    "-n",
    "--limit",
    type=click.IntRange(0),
    default=20,
    help="How many, newest first; 0 for all [20].",
)


@click.group(invoke_without_command=True)
@_limit_option
@json_option
@click.pass_context
def runs(context: click.Context, limit: int, json_output: bool) -> None:
    """List, show, export or delete recorded runs. An id may be cut short."""
    if not context.invoked_subcommand:
        context.invoke(list_runs, limit=limit, json_output=json_output)
    else:  # The options may come before the subcommand too.
        context.default_map = {
            context.invoked_subcommand: {"limit": limit, "json_output": json_output}
        }


@runs.command("list")
@_limit_option
@json_option
def list_runs(limit: int, json_output: bool) -> None:
    """List runs."""
    journal = Journal()
    found = journal.runs(RunQuery(limit=limit))
    if json_output:
        print_result(as_json([_overview(run) for run in found]))
        return
    for run in found:
        started = f"{started_at(run):%Y-%m-%d %H:%M}"
        print_result(f"{run.id}  {started}  {journal.status(run):14}  {one_line(run.question, 60)}")
    print_note(f"From {journal.path}" if found else f"There are no runs in {journal.path}", "dim")


@runs.command()
@click.argument("run_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Print the exact prompts and the raw replies.")
@json_option
def show(run_id: str, raw: bool, json_output: bool) -> None:
    """Show a run's steps, or with --raw, what went to the model and came back."""
    journal = Journal()
    listed = journal.find(run_id)
    if json_output:
        print_result(as_json(_export(journal, listed), indent=2))
    else:
        lines = raw_lines(journal, listed) if raw else step_lines(journal, listed)
        print_result("\n".join(lines))


@runs.command()
@click.argument("run_ids", metavar="[ID]...", nargs=-1)
@json_option
def export(run_ids: tuple[str, ...], json_output: bool) -> None:
    """Print runs in full, as a JSON object a line. With no id, all of them."""
    journal = Journal()
    named = [journal.find(run_id) for run_id in run_ids]
    for listed in named or reversed(journal.runs(RunQuery())):
        print_result(as_json(_export(journal, listed)))


@runs.command()
@click.argument("run_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--conversation", metavar="ID", help="Every turn of this chat or session, in place of ids."
)
def delete(run_ids: tuple[str, ...], conversation: str | None) -> None:
    """Delete runs, for good."""
    if bool(run_ids) == bool(conversation):
        raise UsageError("Give either the ids of runs, or --conversation ID.")
    journal = Journal()
    if conversation:
        turns = find_conversation(journal, conversation)
        sessions.delete(journal, str(turns[0].conversation))
        print_note(f"Deleted {', '.join(run.id for run in turns)}.")
    chosen = [journal.find(run_id) for run_id in run_ids]
    for listed in chosen:
        journal.delete(listed.id)
        print_note(f"Deleted {listed.id}.")
    for name in {run.conversation for run in chosen if run.conversation}:
        if journal.conversation(name):
            print_note(
                "The recorded prompts of any later turns still hold what was said. "
                f"To delete every turn: react-agent runs delete --conversation {shlex.quote(name)}"
            )


def _overview(run: ListedRun) -> dict[str, Any]:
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


def _export(journal: Journal, listed: ListedRun) -> dict[str, Any]:
    run = journal.load(listed.id)
    details = {
        "question": run.question,
        "history": sessions.history_of(journal, run),
        "records": [to_data(record) for record in run.records],
        "exchanges": journal.traffic(run.id),
    }
    return _overview(listed) | result_of(run, listed.status).to_dict() | details
