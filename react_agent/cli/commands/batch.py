"""The `batch` command answers a file of questions."""

import time
import warnings
from contextlib import closing
from dataclasses import asdict
from gettext import gettext as _
from typing import Any

import click
from click.core import ParameterSource

from react_agent.batch import Batch, Summary
from react_agent.batch.batch import add_setting
from react_agent.cli.agent_options import AgentOptions, without_none
from react_agent.cli.building import build_agent
from react_agent.cli.cluster import cluster_options, refuse_workers_options, take_cluster
from react_agent.cli.defaults import with_defaults
from react_agent.cli.exits import ExitStatus
from react_agent.cli.help import Command, Heading, argument, option
from react_agent.cli.log import show_log
from react_agent.cli.meter import Meter
from react_agent.cli.options import (
    agent_options,
    grace_option,
    json_option,
    pace_options,
    schema_option,
)
from react_agent.cli.recorded import journal_for
from react_agent.cli.store_option import store_flag, store_option
from react_agent.cli.terminal import (
    as_json,
    print_note,
    print_result,
    stdout_to_stderr,
)
from react_agent.cli.usage import describe_tokens
from react_agent.errors import AgentError, UsageError
from react_agent.support.resources import allow_many_files

# The options that go to `Batch`. The others describe the agent.
_BATCH_OPTIONS = (
    *("column", "sheet", "encoding", "output_schema", "overwrite", "restart"),
    *("concurrency", "rpm", "tpm", "grace"),
)


@click.command(cls=Command)
@argument("source", metavar="IN")
@option(
    Heading.FILES,
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="The file to write the answers to: .jsonl, .csv or .xlsx.",
)
@option(
    Heading.FILES,
    "--column",
    metavar="NAME",
    help="The column that holds the questions. "
    "The default is the one called question, query or 问题.",
)
@option(
    Heading.FILES,
    "--sheet",
    metavar="NAME",
    help="The sheet that holds the questions, if IN is a workbook.",
)
@option(
    Heading.FILES,
    "--encoding",
    metavar="NAME",
    help="The encoding of IN, such as big5. UTF-8, UTF-16 and GBK are detected.",
)
@schema_option
@pace_options
@grace_option
@option(
    Heading.FILES,
    "--overwrite",
    is_flag=True,
    help="Replace OUT even if this batch did not write it, or it has been edited since.",
)
@option(
    Heading.FILES,
    "--restart",
    is_flag=True,
    help="Discard the answers so far, and ask every row again.",
)
@agent_options
@store_option
@option(
    Heading.JOURNAL,
    "--no-store",
    is_flag=True,
    help="Do not record the runs in the journal. The batch can still be continued.",
)
@json_option
@cluster_options
def batch(source: str, output: str, json_output: bool, **given: Any) -> int:
    """Answer a file of questions.

    IN is plain text, CSV, TSV, JSON Lines or xlsx. If the batch is stopped, the same command does
    what is left. The exit status is 0 only if every row was answered.
    """
    show_log()
    # It warns of styles and other parts of a workbook that are not read.
    warnings.filterwarnings("ignore", module="openpyxl")
    cluster = take_cluster(given)
    if cluster:
        refuse_workers_options(_for_workers(given))
    chosen = {name: given.pop(name) for name in _BATCH_OPTIONS}
    no_store = given.pop("no_store")
    meter = Meter()

    def show(summary: Summary) -> None:
        meter.show(summary.done, summary.rows, _counts(summary))

    job = Batch(source, output, approve=given["yes"] or None, on_progress=show, **chosen)
    again = _("The same command without --restart") if chosen["restart"] else _("The same command")
    allow_many_files()
    try:
        with stdout_to_stderr(), closing(meter):
            if cluster:
                summary = job.run(cluster)
            else:
                summary = _run_here(job, AgentOptions(**given), no_store=no_store)
    except (AgentError, KeyboardInterrupt) as error:
        if meter.latest and not isinstance(error, UsageError):
            meanwhile = _(" The workers finish the rows that they have.") if cluster else ""
            print_note(
                _("Stopped at {}.{} {} does what is left.").format(meter.latest, meanwhile, again),
                "yellow",
            )
        raise
    tokens = describe_tokens(summary.tokens, summary.cached_tokens)
    totals = _("{}; {}; {:,.1f} s.").format(
        _counts(summary), tokens, time.monotonic() - meter.start
    )
    colour = "green" if summary.answered == summary.rows else "yellow"
    print_note(_("{} Wrote {}.").format(totals, output), colour)
    _advise(summary, again)
    where = f" --temporal {cluster.address}" if cluster else store_flag()
    if summary.needs_approval and not no_store:
        print_note(_("For a single one: react-agent resume RUN_ID --approve{}").format(where))
    if summary.needs_input:
        _advise_on_questions(again, where, no_store=no_store)
    if json_output:
        print_result(as_json(asdict(summary)))
    return _exit_status(summary)


def _for_workers(given: dict[str, Any]) -> dict[str, Any]:
    """The options that have no effect here if the rows are answered on a cluster."""
    used_here = {*_BATCH_OPTIONS, "yes"} - {"rpm", "tpm"}
    unused = {name: value for name, value in given.items() if name not in used_here}
    # --grace has a default, so its value does not tell whether it was given.
    grace_source = click.get_current_context().get_parameter_source("grace")
    return unused | {"grace": grace_source is ParameterSource.COMMANDLINE}


def _run_here(job: Batch, options: AgentOptions, *, no_store: bool) -> Summary:
    options = with_defaults(options)
    add_setting(job, "docs", ", ".join(sorted(set(without_none(options.docs)))))
    journal = None if no_store else journal_for(options, attended=False)
    return job.run(build_agent(options, journal, attended=False))


def _counts(summary: Summary) -> str:
    others = {
        _(", {:,} gave up"): summary.gave_up,
        _(", {:,} waiting for approval"): summary.needs_approval,
        _(", {:,} waiting for a reply"): summary.needs_input,
        _(", {:,} failed"): summary.failed,
        _(", {:,} skipped"): summary.skipped,
    }
    rest = "".join(words.format(count) for words, count in others.items() if count)
    return (
        _("{:,} of {:,} rows: {:,} answered").format(summary.done, summary.rows, summary.answered)
        + rest
    )


def _advise(summary: Summary, again: str) -> None:
    if summary.earlier:
        print_note(
            _(
                "{:,} had been done earlier, and were not asked again. --restart asks every row."
            ).format(summary.earlier)
        )
    if summary.failed or summary.skipped:
        retry = _(" {} retries failed rows.").format(again) if summary.failed else ""
        print_note(_("The reason column says what went wrong.{}").format(retry))
    if summary.needs_approval:
        print_note(_("{}, with --yes, approves every call.").format(again))


def _advise_on_questions(again: str, where: str, *, no_store: bool) -> None:
    print_note(_("The reason column has each question that the model asked."))
    if no_store:
        print_note(
            _("Add the answer to that row of the input. {} then asks it afresh.").format(again)
        )
    else:
        print_note(_("To answer one: react-agent resume RUN_ID --reply TEXT{}").format(where))
        print_note(_("{} then collects the outcome.").format(again))


def _exit_status(summary: Summary) -> ExitStatus:
    if summary.failed:
        return ExitStatus.SERVICE_ERROR
    if summary.needs_approval or summary.needs_input:
        return ExitStatus.NEEDS_APPROVAL
    return ExitStatus.GAVE_UP if summary.gave_up or summary.skipped else ExitStatus.ANSWERED
