"""The `search` tool, through Tavily or Bocha."""

from typing import TYPE_CHECKING, Any

from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin
from react_agent.tools.web.call import Call
from react_agent.tools.web.hits import Hit, checked_query, hit, listing
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import dig, line, number, records

if TYPE_CHECKING:
    from httpx import AsyncClient

_TAVILY = Service("Tavily", "https://api.tavily.com", "TAVILY_BASE_URL", "TAVILY_API_KEY")
_BOCHA = Service("Bocha", "https://api.bochaai.com", "BOCHA_BASE_URL", "BOCHA_API_KEY")

_RESULTS = 5
_LONGEST_QUERY = 400  # Tavily refuses a longer one
_EXCERPT = 400


def has_search_key() -> bool:
    """Whether the user has set a key for a search service."""
    return bool(_TAVILY.key or _BOCHA.key)


@builtin(
    zh="在网上搜索最新的信息。",
    zh_arguments={"query": "搜索词"},
    aliases=("搜索工具", "谷歌搜索工具"),
    idempotent=True,
)
def search(query: str, *, context: ToolContext | None = None) -> str:
    """Search the web for current information.

    Args:
        query: The words to search for.
    """
    call = Call(context)
    # Bocha wins: a Tavily key is often there for other programs, and may be useless in mainland China.
    engine = _bocha if _BOCHA.key else _tavily
    return listing(call, engine(call, checked_query(call, query, _LONGEST_QUERY)), _RESULTS)


def _tavily(call: Call, query: str) -> list[Hit]:
    from tavily import AsyncTavilyClient

    from react_agent.tools.web.client import refusal

    async def ask(client: "AsyncClient") -> Any:
        if not _TAVILY.key:  # the SDK says this only on a client of its own, whose downloads have no bound
            client.headers["X-Tavily-Access-Mode"] = "keyless"
        sdk = AsyncTavilyClient(api_key=_TAVILY.key, client=client)
        return await sdk.search(query, max_results=_RESULTS)

    reply = call.use(_TAVILY, ask)
    if reply.get("error") or reply.get("detail"):
        raise refusal(call, _TAVILY, 200, reply)
    if not isinstance(reply["results"], list):
        raise call.unexpected(_TAVILY)
    return [
        hit(page.get("title"), page.get("url"), page.get("content"), characters=_EXCERPT)
        for page in records(reply["results"])
    ]


def _bocha(call: Call, query: str) -> list[Hit]:
    from react_agent.tools.web.client import refusal

    body = {"query": query, "count": _RESULTS, "summary": True, "freshness": "noLimit"}
    reply = call.post(_BOCHA, "/v1/web-search", body)
    if (code := number(reply.get("code"))) not in (200, None):
        raise refusal(call, _BOCHA, int(code or 0), reply)
    if not isinstance(reply.get("data"), dict):
        raise call.unexpected(_BOCHA)
    return [
        hit(
            page.get("name"),
            page.get("url"),
            page["summary"] if line(page.get("summary")) else page.get("snippet"),
            characters=_EXCERPT,
        )
        for page in records(dig(reply, "data", "webPages", "value"))
    ]
