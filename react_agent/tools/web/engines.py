"""The `search` tool, through Tavily or Bocha."""

from typing import Any

from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin
from react_agent.tools.web.call import Service, WebCall
from react_agent.tools.web.values import dig, line, number, objects
from react_agent.tools.web.wording import checked_query, hit, listing

_TAVILY = Service("Tavily", "https://api.tavily.com", "TAVILY_BASE_URL", "TAVILY_API_KEY")
_BOCHA = Service("Bocha", "https://api.bochaai.com", "BOCHA_BASE_URL", "BOCHA_API_KEY")

_RESULTS = 5
_LONGEST_QUERY = 400  # Tavily refuses a longer one
_EXCERPT = 400


def has_search_key() -> bool:
    """Whether the user has set a key for a search service."""
    return bool(_TAVILY.key or _BOCHA.key)


@builtin(aliases=("搜索工具", "谷歌搜索工具"), read_only=True)
def search(query: str, *, context: ToolContext | None = None) -> str:
    """Search the web for current information.

    Args:
        query: The words to search for.
    """
    call = WebCall(context)
    # Bocha comes first, since a Tavily key is often set for other programs and may not work in China.
    engine = _bocha if _BOCHA.key else _tavily
    return listing(call, engine(call, checked_query(call, query, _LONGEST_QUERY)), _RESULTS)


def _tavily(call: WebCall, query: str) -> list[Source]:
    from tavily import AsyncTavilyClient

    from react_agent.tools.web.client import run_with_client

    async def ask(client: Any) -> Any:
        # The SDK sets this header only on its own client, which we avoid as it reads replies of any size.
        if not _TAVILY.key:
            client.headers["X-Tavily-Access-Mode"] = "keyless"
        sdk = AsyncTavilyClient(api_key=_TAVILY.key, client=client)
        return await sdk.search(query, max_results=_RESULTS)

    reply = run_with_client(call, _TAVILY, ask)
    if not isinstance(reply["results"], list):
        raise call.unexpected(_TAVILY)
    return [
        hit(page.get("title"), page.get("url"), page.get("content"), characters=_EXCERPT)
        for page in objects(reply["results"])
    ]


def _bocha(call: WebCall, query: str) -> list[Source]:
    body = {"query": query, "count": _RESULTS, "summary": True, "freshness": "noLimit"}
    reply = call.request(_BOCHA, "POST", "/v1/web-search", json=body)
    if (code := number(reply.get("code"))) not in (200, None):
        raise call.http_error(_BOCHA, int(code or 0), reply)
    if not isinstance(reply.get("data"), dict):
        raise call.unexpected(_BOCHA)
    hits = []
    for page in objects(dig(reply, "data", "webPages", "value")):
        text = page["summary"] if line(page.get("summary")) else page.get("snippet")
        hits.append(hit(page.get("name"), page.get("url"), text, characters=_EXCERPT))
    return hits
