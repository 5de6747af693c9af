"""The `fetch_page` tool."""

from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import WebCall
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.reading import page_of

_ROOM = 6000  # tokens, for a call that no agent makes


@builtin(read_only=True)
def fetch_page(url: str, offset: int = 0, *, context: ToolContext | None = None) -> str:
    """Read the main text of a web page.

    Args:
        url: The page's address.
        offset: 0 to read from the start.
    """
    call = WebCall(context)
    with explaining("read", "the page"):
        from react_agent.tools.web.download import parts_at

        text, shown = page_of(
            parts_at(call, url), offset, access_of(context).room if context else _ROOM
        )
    call.sources += shown
    return text
