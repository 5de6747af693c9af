"""The `batch` command."""

import time
import warnings
from contextlib import closing
from dataclasses import asdict
from typing import Any

import click
from click.core import ParameterSource

from react_agent.batch import Batch, Summary
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.commands.worker import cluster_options, refuse_workers_options, take_cluster
from react_agent.cli.exits import ExitStatus
from react_agent.cli.log import show_log
from react_agent.cli.meter import Meter
from react_agent.cli.options import (
    NONE,
    agent_options,
    grace_option,
    json_option,
    pace_options,
    schema_option,
)
from react_agent.cli.terminal import (
    as_json,
    describe_tokens,
    print_note,
    print_result,
    stdout_to_stderr,
)
from react_agent.errors import AgentError, UsageError
from react_agent.support.resources import allow_many_files


@click.command()
@click.argument("source", metavar="IN")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .jsonl, .csv or .xlsx file.")
@click.option("--column", metavar="NAME", help="The column of questions [question, query or 问题].")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="Such as big5. UTF-8, UTF-16 and GBK need none.")
@schema_option
@pace_options
@grace_option
@click.option("--overwrite", is_flag=True, help="Replace OUT even if it holds something else.")
@click.option("--restart", is_flag=True, help="Forget the answers so far, and ask every row again.")
@agent_options
@click.option("--no-store", is_flag=True, help="Keep the runs out of the journal.")
@json_option
@cluster_options
def batch(source: str, output: str, json_output: bool, **given: Any) -> int:
    """Answer a file of questions: plain text, CSV, TSV, JSON Lines or xlsx.

    If it is stopped, the same command does what is left. It exits with 0 only if every row was answered.
    """
    show_log()
    warnings.filterwarnings(
        "ignore", module="openpyxl"
    )  # about styles and other parts that are not read
    cluster = take_cluster(given)
    own = (
        "column",
        "sheet",
        "encoding",
        "output_schema",
        "concurrency",
        "overwrite",
        "restart",
        "grace",
    )
    chosen = {name: given.pop(name) for name in own}
    if cluster:
        has_grace = (
            click.get_current_context().get_parameter_source("grace") is ParameterSource.COMMANDLINE
        )
        refuse_workers_options(given | {"yes": False, "grace": has_grace})
    chosen |= {name: given.pop(name) for name in ("rpm", "tpm")}
    no_store, meter = given.pop("no_store"), Meter()

    def show(summary: Summary) -> None:
        meter.show(summary.done, summary.rows, _counts(summary))

    job = Batch(source, output, approve=given["yes"] or None, on_progress=show, **chosen)
    again = "The same command without --restart" if chosen["restart"] else "The same command"
    allow_many_files()
    try:
        with stdout_to_stderr(), closing(meter):
            if cluster:
                summary = job.run(cluster)
            else:
                options = AgentOptions(**given).with_defaults()
                job._more_setup["docs"] = ", ".join(sorted(set(options.docs) - {NONE}))
                journal = None if no_store else options.journal(attended=False)
                summary = job.run(options.agent(journal, attended=False))
    except (AgentError, KeyboardInterrupt) as error:
        if meter.latest and not isinstance(error, UsageError):
            meanwhile = " The workers finish the rows that they have." if cluster else ""
            print_note(
                f"Stopped at {meter.latest}.{meanwhile} {again} does what is left.", "yellow"
            )
        raise
    tokens = describe_tokens(summary.tokens, summary.cached_tokens)
    totals = f"{_counts(summary)}; {tokens}; {time.monotonic() - meter.start:,.1f} s."
    print_note(
        f"{totals} Wrote {output}.", "green" if summary.answered == summary.rows else "yellow"
    )
    _advise(
        summary, again, None if no_store else f" --temporal {cluster.address}" if cluster else ""
    )
    if json_output:
        print_result(as_json(asdict(summary)))
    return _exit_status(summary)


def _counts(summary: Summary) -> str:
    others = {
        "gave up": summary.gave_up,
        "waiting for approval": summary.needs_approval,
        "failed": summary.failed,
        "skipped": summary.skipped,
    }
    rest = "".join(f", {count:,} {name}" for name, count in others.items() if count)
    return f"{summary.done:,} of {summary.rows:,} rows: {summary.answered:,} answered{rest}"


def _advise(summary: Summary, again: str, resume_options: str | None) -> None:
    if summary.earlier:
        print_note(
            f"{summary.earlier:,} had been done earlier, and were not asked again. --restart asks every row."
        )
    if summary.failed or summary.skipped:
        retry = f" {again} retries failed rows." if summary.failed else ""
        print_note(f"The reason column says what went wrong.{retry}")
    if summary.needs_approval:
        print_note(f"{again}, with --yes, approves every call.")
        if resume_options is not None:
            print_note(f"For a single one: react-agent resume RUN_ID --approve{resume_options}")


def _exit_status(summary: Summary) -> ExitStatus:
    if summary.failed:
        return ExitStatus.SERVICE_ERROR
    if summary.needs_approval:
        return ExitStatus.NEEDS_APPROVAL
    return ExitStatus.GAVE_UP if summary.gave_up or summary.skipped else ExitStatus.ANSWERED
