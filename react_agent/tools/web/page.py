"""The `fetch_page` tool."""

from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import WebCall
from react_agent.tools.workspace.folder import explaining

_ROOM = 6000  # tokens, for a call that no agent makes


@builtin(read_only=True)
def fetch_page(url: str, offset: int = 0, *, context: ToolContext | None = None) -> str:
    """Read the main text of a web page.

    Args:
        url: The page's address.
        offset: 0 to read from the start.
    """
    call = WebCall(context)
    room = access_of(context).room if context else _ROOM
    with explaining("read", say("the page")):
        # These are imported here, so that a missing extra is explained to the model.
        from react_agent.tools.web.download import download
        from react_agent.tools.web.page_text import read

        text, shown = read(download(call, url), offset, room)
    for source in shown:
        call.cite(source)
    return text
