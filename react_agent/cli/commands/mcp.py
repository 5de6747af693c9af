"""The `mcp` command offers the agent as one MCP tool."""

import io
import sys
from importlib.util import find_spec
from typing import Any

import click

from react_agent.agent import hosted
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent
from react_agent.cli.defaults import with_defaults
from react_agent.cli.help import Command
from react_agent.cli.log import show_log
from react_agent.cli.options import agent_options, no_store_option
from react_agent.cli.recorded import journal_for
from react_agent.cli.store_option import store_option
from react_agent.drivers.host import Host
from react_agent.errors import UsageError, install_advice
from react_agent.store.memories import MCP_CALLERS


@click.command(cls=Command)
@agent_options
@store_option
@no_store_option
def mcp(no_store: bool, **given: Any) -> None:
    """Serve the agent as one MCP tool, over stdio.

    Put this command in the MCP settings of an editor or another client, which can then hand tasks
    to the agent.
    """
    if not find_spec("mcp"):
        raise UsageError(install_advice("mcp", "This command"))
    from react_agent.cli.mcp_server import server_for

    show_log()
    options = with_defaults(AgentOptions(**given), serving=True)
    journal = None if no_store else journal_for(options, attended=False)
    agent = build_agent(options, journal, attended=False)
    # While it serves, the SDK sends what tools print to stderr. None may be left in a buffer.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    server_for(hosted(agent, Host(memory=MCP_CALLERS))).run()
