"""The tools of MCP servers."""

import importlib.util
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager

from react_agent import tools
from react_agent.errors import UsageError, expect, install_advice
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp.specs import McpSpec, servers_in

_LONGEST_NAME = 60  # Function-calling services take 64 characters, and a number may be added.
_UNRESERVED = {
    "search_files",
    "query_table",
    "fetch_page",
    "mcp_tools",
}  # Programs call MCP tools so named.


def mcp_tools(spec: McpSpec, *, trust: bool = False) -> "McpTools":
    """Connect to MCP servers, and return their tools.

    Args:
        spec: A command (a string or a list), an http(s) URL, the path of an `mcpServers` JSON file,
            or that file's data.
        trust: Run the tools without approval.
    """
    return McpTools([spec], trust=trust)


class McpTools(list[Tool], AbstractContextManager["McpTools", None]):
    """Tools whose servers stay connected until `close()`, or for as long as any of the tools is kept."""

    def __init__(
        self,
        specs: Iterable[McpSpec],
        *,
        trust: bool,
        taken: Iterable[str] = (),
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        expect(isinstance(trust, bool), "trust", "True or False", trust)
        servers = [server for spec in specs for server in servers_in(spec, environ)]
        if not importlib.util.find_spec("mcp"):
            raise UsageError(install_advice("mcp", "An MCP tool"))
        from react_agent.tools.mcp.connection import McpConnection

        self._connections = [
            McpConnection(server) for server in servers
        ]  # They start side by side.
        try:
            self._add_tools(taken, trust)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Disconnect, and end the servers that were started."""
        from react_agent.tools.mcp.connection import stop_sessions

        stop_sessions([connection.close() for connection in self._connections])

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_tools(self, taken: Iterable[str], trust: bool) -> None:
        """Each tool keeps its name, unless that is ambiguous: then its server's name goes in front."""
        listed = [
            (connection, each) for connection in self._connections for each in connection.tools()
        ]
        used = {*tools.__all__} - _UNRESERVED | {*taken}
        claims = Counter([*used, *(_plain(each.name) for _, each in listed)])
        for connection, each in listed:
            name = _plain(each.name)
            if claims[name] > 1:
                name = stem = _plain(f"{connection.name[:20]}_{name}")
                number = 1
                while name in used or name in claims:
                    name = f"{stem}_{(number := number + 1)}"
            used.add(name)
            self.append(connection.as_tool(each, name, trust=trust))


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:_LONGEST_NAME] or "tool"
