"""`mcp_tools`, which gives the tools of MCP servers. The SDK loads at first use."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Annotated, Literal

from react_agent.errors import UsageError, install_advice
from react_agent.support.checking import Wanted, check
from react_agent.toolkit.tool import Tool, qualified_name_of
from react_agent.toolkit.toolbox import qualify_clashing
from react_agent.tools.mcp.specs import McpSpec, servers_in
from react_agent.tools.selection import Patterns, Selection

Trust = Annotated[bool | Literal["reads"], Wanted('True or False, or "reads"')]


def mcp_tools(
    servers: McpSpec,
    *,
    include: Patterns | None = None,
    exclude: Patterns | None = None,
    trust: Trust = False,
) -> "McpTools":
    """Connect to MCP servers, and return their tools. This needs the `mcp` extra.

    Args:
        servers: A command (a string or a list), an http(s) URL, the path of an `mcpServers` JSON
            file, or that file's data.
        include: Offer only the tools whose names match one of these patterns, such as `list_*`.
        exclude: Leave out the tools whose names match one of these patterns.
        trust: Whether the tools run without approval. With "reads", only those do that their server
            declares to be read-only.

    Returns:
        A list of tools. To disconnect, call its `close()` or use it in a `with` statement.

    Raises:
        UsageError: A server cannot be started or reached, or `include` matches no tool.
    """
    selection = Selection(include, exclude)
    tools = McpTools([servers], selection=selection, trust=trust)
    try:
        selection.report_unmatched()
    except UsageError:
        tools.close()
        raise
    return tools


class McpTools(list[Tool], AbstractContextManager["McpTools", None]):
    """Tools whose servers stay connected until `close()`, or while any of the tools is kept."""

    def __init__(
        self,
        specs: Iterable[McpSpec],
        *,
        selection: Selection,
        trust: Trust,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        check("trust", trust, Trust)
        servers = [server for spec in specs for server in servers_in(spec, environ)]
        if not importlib.util.find_spec("mcp"):
            raise UsageError(install_advice("mcp", "An MCP tool"))
        from react_agent.tools.mcp.connection import McpConnection

        # All the servers are started before any is waited for.
        self._connections = [McpConnection(server) for server in servers]
        try:
            super().__init__(self._chosen(selection, trust))
        except BaseException:
            self.close()
            raise

    def _chosen(self, selection: Selection, trust: Trust) -> list[Tool]:
        listings = [connection.tools(trust=trust) for connection in self._connections]
        # This tells these servers' tools apart. Each agent settles a clash with its other tools.
        distinct = iter(qualify_clashing([tool for listing in listings for _, tool in listing]))
        chosen = []
        for connection, listing in zip(self._connections, listings, strict=True):
            allowed = []
            for original, unqualified in listing:
                tool = next(distinct)
                spellings = [original, unqualified.name]
                qualified = qualified_name_of(tool) or tool.name
                if selection.allows(tool.name, spellings=spellings, qualified=qualified):
                    allowed.append(tool)
            if allowed:
                allowed[0] = connection.with_instructions(allowed[0])
            chosen += allowed
        return chosen

    def close(self) -> None:
        """Disconnect, and end the servers that were started."""
        from react_agent.tools.mcp.session import stop_sessions

        stop_sessions([connection.close() for connection in self._connections])

    def __exit__(self, *_: object) -> None:
        self.close()
