"""What the two search tools share: the check of a query, and the list of hits."""

from collections.abc import Iterable

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.source import Source
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.values import line

_LONGEST_EXCERPT = 400
_LONGEST_ADDRESS = 600


def checked_query(query: str, characters: int) -> tuple[str, str]:
    """As much of the query as the service takes, and a note for the model if some was cut."""
    query = line(query, characters + 2)  # enough to see that it is too long, and to cut the "…"
    if not query:
        raise ToolError(say("The query is empty. Give the words to search for."))
    if len(query) <= characters:
        return query, ""
    note = say("Only the first {} characters of the query were searched for.", characters)
    return query[:characters], f"{note}\n\n"


def hit(title: object, url: object, text: object, *, characters: int = _LONGEST_EXCERPT) -> Source:
    """One page that was found, from whatever values the service gave for it."""
    address = line(url, _LONGEST_ADDRESS + 1)
    if len(address) > _LONGEST_ADDRESS:
        address = ""  # Part of an address is useless.
    return Source(url=address, title=line(title, 150), text=line(text, characters))


def list_and_cite(call: WebCall, hits: Iterable[Source], count: int) -> str:
    shown = [each for each in hits if each.title or each.url or each.text][:count]
    entries = []
    for rank, each in enumerate(shown, 1):
        entry = "\n".join(filter(None, [each.title, each.url, each.text]))
        entries.append(f"{rank}. {entry}")
        if each.url:
            call.cite(each)
    return "\n\n".join(entries) or say("No results. Try fewer or different words.")
