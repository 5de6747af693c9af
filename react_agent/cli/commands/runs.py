"""The `runs` command lists, shows, exports, imports and deletes the journal's runs."""

import json
import shlex
import sys
from gettext import gettext as _

import click

from react_agent.cli.exporting import in_full, lines_of_journal, lines_of_runs, overview
from react_agent.cli.help import Group, Heading, argument, option
from react_agent.cli.options import LocalPath, json_option
from react_agent.cli.recorded import find_conversation
from react_agent.cli.run_text import raw_lines, started_at, step_lines
from react_agent.cli.store_option import chosen_journal, store_flag, store_option
from react_agent.cli.terminal import (
    as_json,
    is_terminal,
    print_note,
    print_result,
)
from react_agent.errors import UsageError
from react_agent.store import sessions
from react_agent.store.listing import RunQuery
from react_agent.support.columns import padded
from react_agent.support.language import localized, phrase, system_reason
from react_agent.support.text import one_line

_limit_option = option(
    Heading.OUTPUT,
    "-n",
    "--limit",
    type=click.IntRange(0),
    default=20,
    metavar="N",
    help="How many runs to list, newest first. Give 0 for all.",
)


@click.group(cls=Group, invoke_without_command=True)
@_limit_option
@json_option
@store_option
@click.pass_context
def runs(context: click.Context, limit: int, json_output: bool) -> None:
    """List, show, export, import or delete recorded runs.

    With no command, it lists them. The first few characters of an ID are enough.
    """
    if not context.invoked_subcommand:
        context.invoke(list_runs, limit=limit, json_output=json_output)
    else:  # The options may come before the subcommand too.
        context.default_map = {
            context.invoked_subcommand: {"limit": limit, "json_output": json_output}
        }


@runs.command("list")
@_limit_option
@json_option
@store_option
def list_runs(limit: int, json_output: bool) -> None:
    """List the latest runs."""
    journal = chosen_journal()
    found = journal.runs(RunQuery(limit=limit))
    if json_output:
        print_result(as_json([overview(run) for run in found]))
        return
    for run in found:
        started = f"{started_at(run):%Y-%m-%d %H:%M}"
        status = padded(_(journal.status(run)), 14)
        print_result(f"{run.id}  {started}  {status}  {one_line(run.question, 60)}")
    where = journal.location
    print_note(
        _("From {}").format(where) if found else _("There are no runs in {}").format(where), "dim"
    )


@runs.command()
@argument("run_id", metavar="ID")
@option(Heading.OUTPUT, "--raw", is_flag=True, help="Show the exact prompts and the raw replies.")
@json_option
@store_option
def show(run_id: str, raw: bool, json_output: bool) -> None:
    """Show the steps of a run."""
    journal = chosen_journal()
    listed = journal.find(run_id)
    if json_output:
        print_result(as_json(in_full(journal, listed), indent=2))
    else:
        lines = raw_lines(journal, listed) if raw else step_lines(journal, listed)
        print_result("\n".join(lines))


@runs.command()
@argument("run_ids", metavar="[ID]...", nargs=-1)
@json_option
@store_option
def export(run_ids: tuple[str, ...], json_output: bool) -> None:
    """Print runs in full, as one JSON object on each line.

    With no ID, it prints every run and the memories.
    """
    journal = chosen_journal()
    named = [journal.find(run_id) for run_id in run_ids]
    # An import could only guess at any other encoding, so there all but ASCII is escaped.
    is_unicode = str(sys.stdout.encoding).lower().startswith("utf")
    is_empty = True
    for line in lines_of_runs(journal, named) if named else lines_of_journal(journal):
        print_result(json.dumps(line, ensure_ascii=not is_unicode))
        is_empty = False
    if is_empty:
        print_note(_("There are no runs in {}").format(journal.location), "dim")


@runs.command("import")
@argument("file", type=LocalPath(dir_okay=False, allow_dash=True), default="-")
@store_option
def import_runs(file: str) -> None:
    """Add exported runs to the journal.

    FILE holds what `runs export` printed. With no FILE, that is read from a pipe.
    """
    from react_agent.store.archive.importing import import_file

    if file == "-" and is_terminal(sys.stdin):
        raise UsageError(_("Name the file that `react-agent runs export` wrote, or pipe that in."))
    journal = chosen_journal()
    name = _("the input") if file == "-" else file
    try:
        with click.open_file(file, "rb") as source:
            report = import_file(journal, source, name)
    except OSError as error:
        raise UsageError(phrase("Cannot read {}: {}.", name, system_reason(error))) from None
    for warning in report.warnings:
        print_note(localized(warning), "yellow")
    print_note(
        _(
            "Runs: {:,} added, {:,} brought up to date, {:,} there already. Memories: {:,}. In {}"
        ).format(report.added, report.updated, report.kept, report.memories, journal.location)
    )


@runs.command()
@argument("run_ids", metavar="[ID]...", nargs=-1)
@option(
    Heading.JOURNAL,
    "--conversation",
    metavar="ID",
    help="Delete every turn of this chat or session.",
)
@store_option
def delete(run_ids: tuple[str, ...], conversation: str | None) -> None:
    """Delete runs permanently."""
    if bool(run_ids) == bool(conversation):
        raise UsageError(_("Give either the ids of runs, or --conversation ID."))
    journal = chosen_journal()
    if conversation:
        turns = find_conversation(journal, conversation)
        sessions.delete(journal, str(turns[0].conversation))
        print_note(_("Deleted {}.").format(", ".join(run.id for run in turns)))
    chosen = [journal.find(run_id) for run_id in run_ids]
    for listed in chosen:
        journal.delete(listed.id)
        print_note(_("Deleted {}.").format(listed.id))
    for name in {run.conversation for run in chosen if run.conversation}:
        if journal.conversation(name):
            print_note(
                _(
                    "The recorded prompts of any later turns still hold what was said. "
                    "To delete every turn: react-agent runs delete --conversation {}{}"
                ).format(shlex.quote(name), store_flag())
            )
