"""The `worker` command serves a model and tools to a Temporal cluster."""

import contextlib
from gettext import gettext as _
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent
from react_agent.cli.cluster import cluster_options, take_cluster
from react_agent.cli.defaults import with_defaults
from react_agent.cli.exits import Terminated
from react_agent.cli.help import Command
from react_agent.cli.log import show_log
from react_agent.cli.options import agent_options, grace_option, pace_options
from react_agent.errors import UsageError
from react_agent.support.resources import allow_many_files


@click.command(cls=Command)
@cluster_options
@pace_options
@grace_option
@agent_options
def worker(
    concurrency: int, rpm: float | None, tpm: float | None, grace: float, **given: Any
) -> None:
    """Answer the rows of batches on a Temporal cluster.

    The workers have the model and the tools, and `batch --temporal` sends them the questions.
    """
    cluster = take_cluster(given)
    if not cluster:
        raise UsageError(
            _(
                "A worker needs a Temporal server, as in: react-agent worker --temporal "
                "localhost:7233"
            )
        )
    from react_agent.temporal import Worker

    show_log()
    options = with_defaults(AgentOptions(**given), serving=True)
    agent = build_agent(options, attended=False)
    allow_many_files()
    with contextlib.suppress(Terminated):  # This is how a supervisor stops it: no failure.
        Worker(agent, cluster, concurrency=concurrency, rpm=rpm, tpm=tpm, grace=grace).run()
