"""`mcp_tools`, which gives the tools of MCP servers. The SDK loads at first use."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager

from react_agent.errors import UsageError, install_advice
from react_agent.support.checking import Flag, check
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import qualify_clashing
from react_agent.tools.mcp.specs import McpSpec, servers_in


def mcp_tools(servers: McpSpec, *, trust: bool = False) -> "McpTools":
    """Connect to MCP servers, and return their tools.

    Args:
        servers: A command (a string or a list), an http(s) URL, the path of an `mcpServers` JSON
            file, or that file's data.
        trust: Run the tools without approval.
    """
    return McpTools([servers], trust=trust)


class McpTools(list[Tool], AbstractContextManager["McpTools", None]):
    """Tools whose servers stay connected until `close()`, or while any of the tools is kept."""

    def __init__(
        self, specs: Iterable[McpSpec], *, trust: bool, environ: Mapping[str, str] = os.environ
    ) -> None:
        check("trust", trust, Flag)
        servers = [server for spec in specs for server in servers_in(spec, environ)]
        if not importlib.util.find_spec("mcp"):
            raise UsageError(install_advice("mcp", "An MCP tool"))
        from react_agent.tools.mcp.connection import McpConnection

        # All the servers are started before any is waited for.
        self._connections = [McpConnection(server) for server in servers]
        try:
            tools = [tool for each in self._connections for tool in each.tools(trust=trust)]
        except BaseException:
            self.close()
            raise
        # This tells these servers' tools apart. Each agent settles a clash with its other tools.
        super().__init__(qualify_clashing(tools))

    def close(self) -> None:
        """Disconnect, and end the servers that were started."""
        from react_agent.tools.mcp.session import stop_sessions

        stop_sessions([connection.close() for connection in self._connections])

    def __exit__(self, *_: object) -> None:
        self.close()
