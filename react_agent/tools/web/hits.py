"""What the searching tools share: a query goes in, and a numbered list of pages comes out."""

from collections.abc import Iterable

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.values import line

_LONGEST_ADDRESS = 600


def hit(title: object, url: object, text: object, *, characters: int) -> str:
    """One page's entry in the list. An address that is too long is left out, as part of one is useless."""
    address = line(url, _LONGEST_ADDRESS + 1)
    parts = (line(title, 150), address if len(address) <= _LONGEST_ADDRESS else "", line(text, characters))
    return "\n".join(filter(None, parts))


def checked_query(call: WebCall, query: str, characters: int) -> str:
    if query := line(query, characters + 2)[:characters]:
        return query
    raise call.error("The query is empty. Give the words to search for.", "搜索词为空。请给出要搜索的内容。")


def listing(call: WebCall, hits: Iterable[str], count: int) -> str:
    if not (entries := list(filter(None, hits))):
        return call.say("No results. Try fewer or different words.", "没有找到结果。请减少或更换关键词。")
    return "\n\n".join(f"{place}. {entry}" for place, entry in enumerate(entries[:count], 1))
