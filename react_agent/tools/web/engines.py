"""The `search` tool, through Tavily or Bocha, and `search_wikipedia`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import Service, WebCall, setting
from react_agent.tools.web.values import JsonObject, dig, line, number, objects, script_language

_TAVILY = Service("Tavily", "https://api.tavily.com", "TAVILY_BASE_URL", "TAVILY_API_KEY")
_BOCHA = Service("Bocha", "https://api.bochaai.com", "BOCHA_BASE_URL", "BOCHA_API_KEY")
_WIKIPEDIA = Service(
    "Wikipedia",
    "https://{language}.wikipedia.org",
    "WIKIPEDIA_BASE_URL",
    contact_variable="WIKIPEDIA_CONTACT",
    unreachable="It is blocked in mainland China: use another tool, or have the user set WIKIPEDIA_BASE_URL.",
)

_RESULTS = 5
_EXCERPT = 400
_LONGEST_QUERY = 400  # Tavily refuses a longer one
_LONGEST_ADDRESS = 600
_WAS_CUT = "Only the first {} characters of the query were searched for."

_PAGES = 3
_LONGEST_TOPIC = 300
_SUMMARY = 700
_PARAMETERS = {
    "action": "query",
    "generator": "search",
    "gsrlimit": _PAGES,
    "prop": "extracts",
    "exintro": 1,  # without this, only one page gets an extract
    "explaintext": 1,
    "exchars": _SUMMARY,
    "format": "json",
    "formatversion": 2,
}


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
    query, note = _checked_query(call, query, _LONGEST_QUERY)
    return note + _listing(call, engine(call, query), _RESULTS)


def _tavily(call: WebCall, query: str) -> list[Source]:
    from tavily import AsyncTavilyClient

    from react_agent.tools.web.client import run_with_client

    async def ask(client: Any) -> Any:
        # The SDK sets this header only on its own client, which we avoid as it reads replies of any size.
        if not _TAVILY.key:
            client.headers["X-Tavily-Access-Mode"] = "keyless"
        sdk = AsyncTavilyClient(api_key=_TAVILY.key, client=client)
        return await sdk.search(query, max_results=_RESULTS)

    pages = run_with_client(call, _TAVILY, ask)["results"]
    if not isinstance(pages, list):
        raise call.unexpected(_TAVILY)
    return [
        _hit(page.get("title"), page.get("url"), page.get("content")) for page in objects(pages)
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
        hits.append(_hit(page.get("name"), page.get("url"), text))
    return hits


@builtin(read_only=True)
def search_wikipedia(query: str, *, context: ToolContext | None = None) -> str:
    """Search Wikipedia and get summaries of the best pages.

    Args:
        query: The topic to look up.
    """
    call = WebCall(context)
    query, note = _checked_query(call, query, _LONGEST_TOPIC)
    language = script_language(query)
    service = replace(_WIKIPEDIA, language=language)
    variant = {"variant": "zh-cn"} if language == "zh" else {}
    params = {**_PARAMETERS, **variant, "gsrsearch": query}
    reply = call.request(
        service, "GET", "/w/api.php", params=params, headers={"User-Agent": _user_agent()}
    )
    pages = dig(reply, "query", "pages")
    # With no match there is no "query", and nothing but notes about the request.
    if not isinstance(pages, list) and reply.keys() - {"batchcomplete", "warnings", "limits"}:
        raise call.unexpected(service)
    ranked = sorted(objects(pages), key=lambda page: number(page.get("index")) or 0)
    return note + _listing(call, (_summary(page, language) for page in ranked), _PAGES)


def _user_agent() -> str:
    from importlib.metadata import version

    contact = quote(setting(_WIKIPEDIA.contact_variable), safe=" @:/;,+?=&%#", errors="replace")
    comment = f" ({contact})" if contact else ""
    return f"react-agent/{version('react-agent')}{comment} httpx/{version('httpx')}"


def _summary(page: JsonObject, language: str) -> Source:
    title = line(page.get("title"), 255)
    # Letters stay as they are: escaped, a Chinese title costs nine characters for each of its own.
    path = "".join(
        char if char.isalnum() else quote(char, safe="/:(),") for char in title.replace(" ", "_")
    )
    # The public address is shown, since a mirror's may hold a password or serve nothing but the API.
    url = f"https://{language}.wikipedia.org/wiki/{path}" if title else ""
    return _hit(title, url, page.get("extract"), characters=_SUMMARY)


def _hit(title: object, url: object, text: object, *, characters: int = _EXCERPT) -> Source:
    """One page's entry in the list. An address that is too long is left out, as part of one is useless."""
    address = line(url, _LONGEST_ADDRESS + 1)
    address = address if len(address) <= _LONGEST_ADDRESS else ""
    return Source(url=address, title=line(title, 150), text=line(text, characters))


def _checked_query(call: WebCall, query: str, characters: int) -> tuple[str, str]:
    """As much of the query as the service takes, and a note for the model if that is not all of it."""
    query = line(query, characters + 2)
    if not query:
        raise call.error("The query is empty. Give the words to search for.")
    note = call.say(_WAS_CUT, characters) + "\n\n" if len(query) > characters else ""
    return query[:characters], note


def _listing(call: WebCall, hits: Iterable[Source], count: int) -> str:
    if not (shown := [each for each in hits if each.title or each.url or each.text][:count]):
        return call.say("No results. Try fewer or different words.")
    call.sources += [each for each in shown if each.url]
    entries = ("\n".join(filter(None, [each.title, each.url, each.text])) for each in shown)
    return "\n\n".join(f"{place}. {entry}" for place, entry in enumerate(entries, 1))
