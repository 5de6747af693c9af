"""The `runs` command lists, shows, exports and deletes the journal's runs."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from gettext import gettext as _
from typing import Any

import click

from react_agent.cli.options import json_option
from react_agent.cli.terminal import (
    as_json,
    describe_call,
    describe_usage,
    print_note,
    print_result,
)
from react_agent.cli.withheld import without_secrets
from react_agent.errors import UsageError
from react_agent.run.codec import to_data
from react_agent.run.records import InChild, Record
from react_agent.run.result import result_of
from react_agent.run.state import State
from react_agent.store import sessions
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import ListedRun, RunQuery
from react_agent.support.secrets import mask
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
        return print_result(as_json([_overview(run) for run in found]))
    for run in found:
        started, question = f"{_started(run):%Y-%m-%d %H:%M}", one_line(run.question, 60)
        print_result(f"{run.id}  {started}  {journal.status(run):14}  {question}")
    return print_note(f"{'From' if found else 'There are no runs in'} {journal.path}", "dim")


@runs.command()
@click.argument("run_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Print the exact prompts and the raw replies.")
@json_option
def show(run_id: str, raw: bool, json_output: bool) -> None:
    """Show a run's steps, or with --raw, what went to the model and came back."""
    journal = Journal()
    summary = journal.find(run_id)
    if json_output:
        print_result(as_json(_export(journal, summary), indent=2))
    else:
        print_result(
            "\n".join(_raw_lines(journal, summary) if raw else _step_lines(journal, summary))
        )


@runs.command()
@click.argument("run_ids", metavar="[ID]...", nargs=-1)
@json_option
def export(run_ids: tuple[str, ...], json_output: bool) -> None:
    """Print runs in full, as a JSON object a line. With no id, all of them."""
    journal = Journal()
    for summary in [journal.find(run_id) for run_id in run_ids] or reversed(
        journal.runs(RunQuery())
    ):
        print_result(as_json(_export(journal, summary)))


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
    for summary in chosen:
        journal.delete(summary.id)
        print_note(f"Deleted {summary.id}.")
    for name in {run.conversation for run in chosen if run.conversation}:
        if journal.conversation(name):
            print_note(
                "The recorded prompts of any later turns still hold what was said. To delete every turn: "
                f"react-agent runs delete --conversation {shlex.quote(name)}"
            )


def find_conversation(journal: Journal, name: str | None) -> list[ListedRun]:
    """The runs of a conversation, or else of this folder's latest, newest first."""
    chats_here = RunQuery(
        folder=current_folder(), has_session=True, without_options=("served",), limit=1
    )
    latest = next((run.conversation for run in journal.runs(chats_here)), None)
    session = latest if name is None else name
    found = [] if session is None else journal.conversation(session)
    if not found:
        fault = (
            _("No conversation has the id {}.")
            if name
            else _("No conversation began in this folder.")
        )
        raise UsageError(
            fault.format(mask(name or "")) + _(" `react-agent runs --json` shows their ids.")
        )
    return found


def _started(run: ListedRun) -> datetime:
    return datetime.fromtimestamp(run.started).astimezone()


def _overview(run: ListedRun) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "status": run.status,
        "question": run.question,
        "started": _started(run).isoformat(timespec="seconds"),
        "folder": run.folder,
        "conversation": run.conversation,
        "options": run.options and without_secrets(run.options),  # An older run may hold a key.
        "error": run.error,
    }


def _export(journal: Journal, summary: ListedRun) -> dict[str, Any]:
    run = journal.load(summary.id)
    details = {
        "question": run.question,
        "history": sessions.history_of(journal, run),
        "records": [to_data(record) for record in run.records],
        "exchanges": journal.traffic(run.id),
    }
    return _overview(summary) | result_of(run, summary.status).to_dict() | details


def _step_lines(journal: Journal, summary: ListedRun) -> Iterator[str]:
    run = journal.load(summary.id)
    result, state = result_of(run), State(run.records)
    yield f"Run {run.id}, {_started(summary):%Y-%m-%d %H:%M}: {journal.status(summary)}"
    if model := (summary.options or {}).get("model"):
        yield f"Model: {model}"
    if run.session:
        turns = [each.id for each in reversed(journal.conversation(run.session))]
        yield f"Conversation: {run.session}, turn {turns.index(run.id) + 1} of {len(turns)}"
    if state.down:
        yield f"Fell back from: {', '.join(state.down)}"
    yield describe_usage(result.usage)
    yield f"\nQuestion: {run.question}"
    yield from _call_lines(run.records)
    ending = {
        "Answer": result.answer,
        "Gave up": result.reason,
        "Best guess, not an answer": result.best_effort,
        "Needs approval": result.pending and describe_call(result.pending),
        "Error": summary.error,
    }
    yield from (f"\n{label}: {text}" for label, text in ending.items() if text)


def _call_lines(records: list[Record]) -> Iterator[str]:
    """The calls that ended, each with those of its sub-agents under it."""
    state = State()
    children: dict[int, dict[str, list[Record]]] = defaultdict(
        dict
    )  # by identity: old calls have no id
    for record in records:
        if isinstance(record, InChild):
            call = state.open[min(state.open) if record.position is None else record.position].call
            children[id(call)].setdefault(record.child, []).append(record.record)
        state.apply(record)
    for move in state.moves:
        if finished := [(call, seen) for call, seen in move.finished if not call.problem]:
            yield f"\nThought: {move.reading.thought}" if move.reading.thought else ""
        for call, seen in finished:
            yield f"Action{' (edited)' if call.edited else ''}: {call.tool} {as_json(call.args)}"
            for child in children[id(call)].values():
                yield from (
                    f"  [{call.tool}] {line.lstrip()}" for line in _call_lines(child) if line
                )
            yield f"Observation{'' if seen.outcome == 'ok' else f' ({seen.outcome})'}: {seen.text}"


def _raw_lines(journal: Journal, summary: ListedRun) -> Iterator[str]:
    for number, exchange in enumerate(journal.traffic(summary.id), 1):
        request, reply = exchange["request"], exchange["reply"]
        yield f"===== Request {number}"
        yield from (
            f"{key}: {as_json(value)}"
            for key, value in request.items()
            if value and key != "messages"
        )
        for message in request["messages"]:
            yield f"----- {message['role']}\n{message.get('content') or ''}"
            yield from (as_json(call) for call in message.get("tool_calls", ()))
        yield f"===== Reply {number} ({reply.get('error') or reply['finish'] or 'we hung up'})"
        if reply["reasoning"]:
            yield f"----- reasoning\n{reply['reasoning']}\n----- text"
        yield reply["text"]
        yield from (as_json(call) for call in reply["calls"])
