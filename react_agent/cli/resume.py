"""The `resume` command carries on with a recorded run, or with one on a cluster."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.cluster import cluster_options, refuse_workers_options, take_cluster
from react_agent.cli.display import show_run
from react_agent.cli.environment import load_env_file
from react_agent.cli.exits import ExitStatus
from react_agent.cli.log import show_log
from react_agent.cli.options import agent_options, json_option
from react_agent.cli.terminal import as_json, print_note, print_result
from react_agent.errors import UsageError
from react_agent.run.result import Status
from react_agent.store.database import default_path
from react_agent.store.journal import Journal

if TYPE_CHECKING:
    from react_agent.temporal import Cluster


@click.command()
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("--approve/--refuse", default=None, help="The verdict on the call that the run is waiting on.")
@agent_options
@json_option
@cluster_options
def resume(run_id: str | None, approve: bool | None, json_output: bool, **given: Any) -> int:
    """Carry on with a run: by default the latest unfinished one that was started in this folder.

    It has the model and tools that it was started with, unless options say otherwise.
    """
    if cluster := take_cluster(given):
        refuse_workers_options(given)
        return _resume_remote(cluster, run_id, approve, json_output)
    journal = Journal(default_path())
    run = journal.latest_unfinished(here=True) if run_id is None else journal.find(run_id)
    options = AgentOptions(**given)
    if not (options.model or "model" in (run.options or {})):
        raise UsageError(
            f"Run {run.id} was started from Python. Resume it there, or give its -m and -t here."
        )
    with contextlib.suppress(OSError):
        if not Path.cwd().samefile(run.folder):  # The run's modules, relative paths and .env are there.
            os.chdir(run.folder)
            load_env_file()
    agent = options.filled_from(run.options or {}).with_defaults().agent(journal)
    stream = agent.resume_stream(run.id, approve=approve)
    return ExitStatus[show_run(stream, resumable=True, json_output=json_output).status.name]


def _resume_remote(cluster: "Cluster", run_id: str | None, approve: bool | None, json_output: bool) -> int:
    from react_agent.drivers.background import BackgroundTask
    from react_agent.temporal.submitter import Submitter

    if not run_id:
        raise UsageError("Give the whole id of the run, from the run_id column of the batch's output.")
    show_log()
    outcome = BackgroundTask(Submitter(cluster, approve).resume(run_id)).result()
    if json_output:
        print_result(as_json(outcome.cells(run_id)))
    if outcome.status == Status.FAILED:
        raise outcome.exception()
    if outcome.status == Status.NEEDS_APPROVAL:
        print_note(f"Needs approval: {outcome.reason}\nTo go on, add --approve or --refuse.", "yellow")
    elif outcome.answer is None:
        print_note(f"Gave up ({outcome.reason}).", "red")
    elif not json_output:
        print_result(outcome.answer)
    return ExitStatus[Status(outcome.status).name]
