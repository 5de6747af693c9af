"""The `search` tool, through Tavily or Bocha."""

from typing import Any

from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import http_error, unexpected
from react_agent.tools.web.hits import checked_query, hit, list_and_cite
from react_agent.tools.web.request import request
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import dig, line, number, objects

_TAVILY = Service(
    name="Tavily",
    default_url="https://api.tavily.com",
    url_variable="TAVILY_BASE_URL",
    key_variable="TAVILY_API_KEY",
)
_BOCHA = Service(
    name="Bocha",
    default_url="https://api.bochaai.com",
    url_variable="BOCHA_BASE_URL",
    key_variable="BOCHA_API_KEY",
)
_RESULTS = 5
_LONGEST_QUERY = 400  # Tavily refuses a longer one.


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
    query, note = checked_query(query, _LONGEST_QUERY)
    # Bocha comes first: a Tavily key is often set for other programs, and may not work in China.
    hits = _ask_bocha(call, query) if _BOCHA.key else _ask_tavily(call, query)
    return note + list_and_cite(call, hits, _RESULTS)


def _ask_tavily(call: WebCall, query: str) -> list[Source]:
    from tavily import AsyncTavilyClient

    from react_agent.tools.web.client import run_with_client

    async def ask(client: Any) -> Any:
        # The SDK sets this header only on its own client, which reads responses of any size.
        if not _TAVILY.key:
            client.headers["X-Tavily-Access-Mode"] = "keyless"
        sdk = AsyncTavilyClient(api_key=_TAVILY.key, client=client)
        return await sdk.search(query, max_results=_RESULTS)

    pages = run_with_client(call, _TAVILY, ask)["results"]
    if not isinstance(pages, list):
        raise unexpected(_TAVILY)
    return [hit(page.get("title"), page.get("url"), page.get("content")) for page in objects(pages)]


def _ask_bocha(call: WebCall, query: str) -> list[Source]:
    body = {"query": query, "count": _RESULTS, "summary": True, "freshness": "noLimit"}
    data = request(call, _BOCHA, "POST", "/v1/web-search", json=body)
    status = number(data.get("code"))
    if status is not None and status != 200:
        raise http_error(_BOCHA, int(status), data)
    if not isinstance(data.get("data"), dict):
        raise unexpected(_BOCHA)
    hits = []
    for page in objects(dig(data, "data", "webPages", "value")):
        text = page["summary"] if line(page.get("summary")) else page.get("snippet")
        hits.append(hit(page.get("name"), page.get("url"), text))
    return hits
