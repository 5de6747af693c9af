"""Reads a server's list of tools, which comes in pages."""

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from react_agent.support.language import say

_MOST_PAGES = 1000


async def list_tools(client: Client) -> list[types.Tool]:
    if client.server_capabilities.tools is None:
        return []
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await _page_at(client, cursor)
        # Some servers mean "no more" by an empty cursor, and start again when they are sent it.
        is_known = bool(page.tools) and all(each.name in tools for each in page.tools)
        is_repeat = cursor == "" and is_known
        is_stuck = page.next_cursor == cursor and not page.tools
        tools.update({each.name: each for each in page.tools})
        if page.next_cursor is None or is_repeat or is_stuck:
            return list(tools.values())
        cursor = page.next_cursor
    raise ValueError(say("its list of tools never ends"))


async def _page_at(client: Client, cursor: str | None) -> types.ListToolsResult:
    try:
        return await client.list_tools(cursor=cursor)
    except MCPError as error:
        if cursor != "" or isinstance(error, ConnectionClosedError):
            raise
        # It rejects its own empty cursor, so that meant "no more".
        return types.ListToolsResult(tools=[])
