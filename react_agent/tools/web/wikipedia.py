"""The `search_wikipedia` tool."""

from dataclasses import replace
from urllib.parse import quote

from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin
from react_agent.tools.web.call import Service, WebCall, setting
from react_agent.tools.web.values import JsonObject, dig, line, number, objects, script_language
from react_agent.tools.web.wording import checked_query, hit, listing

_WIKIPEDIA = Service(
    "Wikipedia",
    "https://{language}.wikipedia.org",
    "WIKIPEDIA_BASE_URL",
    contact_variable="WIKIPEDIA_CONTACT",
    unreachable="It is blocked in mainland China: use another tool, or have the user set WIKIPEDIA_BASE_URL.",
)

_PAGES = 3
_LONGEST_QUERY = 300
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


@builtin(read_only=True)
def search_wikipedia(query: str, *, context: ToolContext | None = None) -> str:
    """Search Wikipedia and get summaries of the best pages.

    Args:
        query: The topic to look up.
    """
    call = WebCall(context)
    query = checked_query(call, query, _LONGEST_QUERY)
    language = script_language(query)
    service = replace(_WIKIPEDIA, language=language)
    variant = {"variant": "zh-cn"} if language == "zh" else {}
    params = {**_PARAMETERS, **variant, "gsrsearch": query}
    reply = call.request(service, "GET", "/w/api.php", params=params, headers={"User-Agent": _user_agent()})
    pages = dig(reply, "query", "pages")
    # With no match there is no "query", and nothing but notes about the request.
    if not isinstance(pages, list) and reply.keys() - {"batchcomplete", "warnings", "limits"}:
        raise call.unexpected(service)
    ranked = sorted(objects(pages), key=lambda page: number(page.get("index")) or 0)
    return listing(call, (_summary(page, language) for page in ranked), _PAGES)


def _user_agent() -> str:
    from importlib.metadata import version

    contact = quote(setting(_WIKIPEDIA.contact_variable), safe=" @:/;,+?=&%#", errors="replace")
    comment = f" ({contact})" if contact else ""
    return f"react-agent/{version('react-agent')}{comment} httpx/{version('httpx')}"


def _summary(page: JsonObject, language: str) -> Source:
    title = line(page.get("title"), 255)
    # Letters stay as they are: escaped, a Chinese title costs nine characters for each of its own.
    path = "".join(char if char.isalnum() else quote(char, safe="/:(),") for char in title.replace(" ", "_"))
    # The public address is shown, since a mirror's may hold a password or serve nothing but the API.
    url = f"https://{language}.wikipedia.org/wiki/{path}" if title else ""
    return hit(title, url, page.get("extract"), characters=_SUMMARY)
