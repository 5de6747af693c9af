"""`find_tools`, which shows the model the best of the tools that it has not been shown."""

from dataclasses import replace
from itertools import islice

from react_agent.protocols.base import Protocol
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.listing import listing_of
from react_agent.toolkit.roles import Role, has_role, role_of
from react_agent.toolkit.tool import Tool, builtin
from react_agent.toolkit.toolbox import Toolbox, portable_name

_MOST_FOUND = 6
_RESULT_TOKENS = 1500  # though the first tool is shown whatever it takes
_FIRST_LINE_TOKENS = 60
_SHARE_OF_TIME = 0.8  # that may go to waiting for the index


@builtin(read_only=True)
@has_role(Role.FINDER)
def find_tools(query: str, *, context: ToolContext) -> str:
    """Most tools are not listed. If no listed one fits, find others here, and then call them.

    Args:
        query: What the tool should do, in a few words.
    """
    from react_agent.drivers.tool_search.index import index_of

    access = access_of(context)
    protocol: Protocol = access.protocol
    tools = [tool for tool in protocol.tools.everything if not role_of(tool)]
    found = index_of(tools).search(query, _SHARE_OF_TIME * context.seconds)
    # A shortened prompt may have kept no more of a tool than its name, so a name is always found.
    new = (each for each in found.tools if each.name == query or not protocol.tools.offers(each))
    room = min(access.room - _FIRST_LINE_TOKENS, _RESULT_TOKENS)
    shown: list[Tool] = []
    for tool in islice(new, _MOST_FOUND):
        room -= listing_of(tool, context.language).tokens(is_native=protocol.is_native)
        if shown and room < 0:
            break
        shown.append(tool)
    return protocol.render(
        "found_tools",
        names=[portable_name(tool.name) if protocol.is_native else tool.name for tool in shown],
        tools=[listing_of(tool, context.language).variables for tool in shown],
        by_meaning=found.is_by_meaning,
    )


def finder_for(tools: Toolbox) -> Tool:
    """It gives way to a tool of the user's that has its name."""
    is_taken = find_tools.name in tools.names
    return replace(find_tools, name="find_more_tools") if is_taken else find_tools
