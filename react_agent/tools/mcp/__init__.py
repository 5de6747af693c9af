"""The tools of MCP servers."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from react_agent.errors import UsageError
from react_agent.toolkit.tool import Tool
from react_agent.tools.catalogue import BUILT_IN
from react_agent.tools.mcp.sources import McpSource, servers_in

if TYPE_CHECKING:
    from mcp import types

    from react_agent.tools.mcp.connection import McpConnection

_LONGEST_NAME = 60  # Function-calling services take 64 characters, and a number may be added.


def mcp_tools(source: McpSource, *, trust: bool = False) -> "McpTools":
    """Connect to MCP servers, and return their tools.

    Args:
        source: A command (a string or a list), an http(s) URL, the path of an `mcpServers` JSON file,
            or that file's data.
        trust: Run the tools without approval.
    """
    return McpTools([source], trust=trust)


class McpTools(list[Tool], AbstractContextManager["McpTools", None]):
    """Tools whose servers stay connected until `close()`, or for as long as any of the tools is kept."""

    def __init__(self, sources: Iterable[McpSource], *, trust: bool, taken: Iterable[str] = ()) -> None:
        if not isinstance(trust, bool):
            raise UsageError(f"trust must be True or False, not {trust!r}.")
        servers = [server for source in sources for server in servers_in(source)]
        if not importlib.util.find_spec("mcp"):
            raise UsageError('MCP tools need the mcp extra. In a clone, run: pip install ".[mcp]"')
        from react_agent.tools.mcp.connection import McpConnection

        self._connections = [McpConnection(server) for server in servers]  # They start side by side.
        try:
            super().__init__(_as_tool(*each, trust=trust) for each in _named(self._connections, taken))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Disconnect, and end the servers that were started."""
        from react_agent.tools.mcp.connection import stop_sessions

        stop_sessions([connection.close() for connection in self._connections])

    def __exit__(self, *_: object) -> None:
        self.close()


def _named(
    connections: "list[McpConnection]", taken: Iterable[str]
) -> "Iterator[tuple[McpConnection, types.Tool, str]]":
    """Each tool keeps its name, unless that is ambiguous: then its server's name goes in front."""
    listed = [(connection, each) for connection in connections for each in connection.tools()]
    used = {*BUILT_IN, *taken}
    claims = Counter([*used, *(_plain(each.name) for _, each in listed)])
    for connection, each in listed:
        name = stem = _plain(each.name)
        if claims[name] > 1:
            name = stem = _plain(f"{connection.name[:20]}_{name}")
            number = 1
            while name in used or name in claims:
                name = f"{stem}_{(number := number + 1)}"
        used.add(name)
        yield connection, each, name


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:_LONGEST_NAME] or "tool"


def _as_tool(connection: "McpConnection", listed: "types.Tool", name: str, *, trust: bool) -> Tool:
    async def call(**args: Any) -> str:
        return await connection.call(listed.name, args)

    description = listed.description or listed.title
    schema = {"name": name, "description": description, "parameters": listed.input_schema}
    # A server that is not trusted could say that any tool only reads.
    read_only = trust and bool(listed.annotations and listed.annotations.read_only_hint)
    return Tool.from_schema(schema, call, needs_approval=not trust, read_only=read_only)
