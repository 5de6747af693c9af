"""The `search_wikipedia` tool."""

from dataclasses import replace
from importlib.metadata import version
from urllib.parse import quote

from react_agent.support.language import to_say
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import unexpected
from react_agent.tools.web.hits import checked_query, hit, list_and_cite
from react_agent.tools.web.request import request
from react_agent.tools.web.service import Service, setting
from react_agent.tools.web.values import JsonObject, dig, line, number, objects, script_language

_WIKIPEDIA = Service(
    name="Wikipedia",
    default_url="https://{language}.wikipedia.org",
    url_variable="WIKIPEDIA_BASE_URL",
    contact_variable="WIKIPEDIA_CONTACT",
    advice_if_unreachable=(
        to_say(
            "It is blocked in mainland China: "
            "use another tool, or have the user set WIKIPEDIA_BASE_URL."
        )
    ),
)
_PAGES = 3
_LONGEST_QUERY = 300
_LONGEST_SUMMARY = 700
_PARAMETERS = {
    "action": "query",
    "generator": "search",
    "gsrlimit": _PAGES,
    "prop": "extracts",
    "exintro": 1,  # Without this, only one page gets an extract.
    "explaintext": 1,
    "exchars": _LONGEST_SUMMARY,
    "format": "json",
    "formatversion": 2,
}
_FIELDS_WHEN_NOTHING_MATCHES = {"batchcomplete", "warnings", "limits"}


@builtin(read_only=True)
def search_wikipedia(query: str, *, context: ToolContext | None = None) -> str:
    """Search Wikipedia and get summaries of the best pages.

    Args:
        query: The topic to look up.
    """
    call = WebCall(context)
    query, note = checked_query(query, _LONGEST_QUERY)
    language = script_language(query)
    summaries = [_summary(page, language) for page in _best_pages(call, query, language)]
    return note + list_and_cite(call, summaries, _PAGES)


def _best_pages(call: WebCall, query: str, language: str) -> list[JsonObject]:
    edition = replace(_WIKIPEDIA, language=language)
    params = _PARAMETERS | {"gsrsearch": query}
    if language == "zh":
        params["variant"] = "zh-cn"
    headers = {"User-Agent": _user_agent()}
    data = request(call, edition, "GET", "/w/api.php", params=params, headers=headers)
    pages = dig(data, "query", "pages")
    if not isinstance(pages, list) and not data.keys() <= _FIELDS_WHEN_NOTHING_MATCHES:
        raise unexpected(edition)
    return sorted(objects(pages), key=lambda page: number(page.get("index")) or 0)


def _user_agent() -> str:
    contact = quote(setting(_WIKIPEDIA.contact_variable), safe=" @:/;,+?=&%#", errors="replace")
    comment = f" ({contact})" if contact else ""
    return f"react-agent/{version('react-agent')}{comment} httpx/{version('httpx')}"


def _summary(page: JsonObject, language: str) -> Source:
    title = line(page.get("title"), 255)
    # Letters stay as they are: escaped, a Chinese title costs nine characters for each of its own.
    path = "".join(
        char if char.isalnum() else quote(char, safe="/:(),") for char in title.replace(" ", "_")
    )
    # The public address is shown, since a mirror's may hold a password or serve only the API.
    url = f"https://{language}.wikipedia.org/wiki/{path}" if title else ""
    return hit(title, url, page.get("extract"), characters=_LONGEST_SUMMARY)
