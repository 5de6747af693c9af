"""`batch`."""

import time
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from react_agent.batch import Batch, Summary
from react_agent.cli.cluster import cluster_options, refuse_workers_options, take_cluster
from react_agent.cli.meter import Meter, counts
from react_agent.cli.options import Options, agent_options, json_option, pace_options
from react_agent.cli.terminal import ExitStatus, as_json, put, say, show_log, stdout_to_stderr
from react_agent.errors import AgentError
from react_agent.store.database import default_path
from react_agent.store.journal import Journal


@click.command()
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=click.Path(path_type=Path),
    help="A .jsonl, .csv or .xlsx file.",
)
@click.option("--column", metavar="NAME", help="The column of questions [question, query or 问题].")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@pace_options
@click.option("--overwrite", is_flag=True, help="Replace OUT even if it holds something else.")
@click.option("--restart", is_flag=True, help="Forget the answers so far, and ask every row again.")
@agent_options
@click.option("--no-store", is_flag=True, help="Keep the runs out of the journal.")
@json_option
@cluster_options
def batch(source: Path, output: Path, json_output: bool, **given: Any) -> int:
    """Answer a file of questions: plain text, CSV, TSV, JSON Lines or xlsx.

    If it is stopped, the same command does what is left. It exits with 0 only if every row was answered.
    """
    show_log()
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other parts that are not read
    cluster = take_cluster(given)
    chosen = {name: given.pop(name) for name in ("column", "sheet", "concurrency", "overwrite", "restart")}
    if cluster:
        refuse_workers_options(given | {"yes": False})
    chosen |= {name: given.pop(name) for name in ("rpm", "tpm")}
    no_store, meter = given.pop("no_store"), Meter()
    job = Batch(source, output, approve=given["yes"] or None, on_progress=meter.show, **chosen)
    try:
        with stdout_to_stderr(), meter:
            if cluster:
                summary = job.run(cluster)
            else:
                options = Options(**given).settled()
                journal = None if no_store else Journal(default_path(), options=options.to_record())
                summary = job.run(options.agent(journal, attended=False))
    except (AgentError, KeyboardInterrupt):
        if meter.latest:
            say(f"Stopped at {counts(meter.latest)}. The same command does what is left.", "yellow")
        raise
    _sum_up(summary, output, time.monotonic() - meter.start)
    if json_output:
        put(as_json(asdict(summary)))
    return _exit_status(summary)


def _sum_up(summary: Summary, output: Path, seconds: float) -> None:
    is_whole = summary.answered == summary.rows
    say(
        f"{counts(summary)}; {summary.tokens:,} tokens; {seconds:,.1f} s. Wrote {output}.",
        "green" if is_whole else "yellow",
    )
    if summary.earlier:
        say(
            f"{summary.earlier:,} had been done earlier, and were not asked again. --restart asks every row.",
            "dim",
        )
    if summary.failed:
        say("The reason column says why a row failed. The same command tries those again.", "dim")
    if summary.needs_approval:
        say(
            "To approve every waiting call, add --yes. `react-agent resume RUN_ID` takes them one by one.",
            "dim",
        )


def _exit_status(summary: Summary) -> ExitStatus:
    if summary.failed:
        return ExitStatus.SERVICE_ERROR
    if summary.needs_approval:
        return ExitStatus.NEEDS_APPROVAL
    return ExitStatus.GAVE_UP if summary.gave_up else ExitStatus.ANSWERED
