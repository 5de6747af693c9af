"""Search results and the weather in words. A field that a service did not give is empty, and not shown."""

from collections.abc import Iterable

from react_agent.support.source import Source
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.values import line

DAYS = 3  # in a forecast
_LONGEST_ADDRESS = 600


def hit(title: object, url: object, text: object, *, characters: int) -> Source:
    """One page's entry in the list. An address that is too long is left out, as part of one is useless."""
    address = line(url, _LONGEST_ADDRESS + 1)
    address = address if len(address) <= _LONGEST_ADDRESS else ""
    return Source(url=address, title=line(title, 150), text=line(text, characters))


def checked_query(call: WebCall, query: str, characters: int) -> str:
    if query := line(query, characters + 2)[:characters]:
        return query
    raise call.error("The query is empty. Give the words to search for.")


def listing(call: WebCall, hits: Iterable[Source], count: int) -> str:
    if not (shown := [each for each in hits if each.title or each.url or each.text][:count]):
        return call.say("No results. Try fewer or different words.")
    call.sources += [each for each in shown if each.url]
    entries = ("\n".join(filter(None, [each.title, each.url, each.text])) for each in shown)
    return "\n\n".join(f"{place}. {entry}" for place, entry in enumerate(entries, 1))


def report_of(call: WebCall, lines: list[str], source: str) -> str:
    return "\n".join(filter(None, [*lines, call.say("Source: {}", source)]))


def describe_now(
    call: WebCall, *, time: str, sky: str, temperature: str, feels_like: str = "", humidity: str, wind: str
) -> str:
    heading = call.say("Now") + (f" ({time})" if time else "")
    feels_like = feels_like and call.say("feels like {}°C", feels_like)
    humidity = humidity and call.say("humidity {}%", humidity)
    return _headed(call, heading, sky, f"{temperature}°C", feels_like, humidity, wind)


def describe_day(call: WebCall, *, date: str, sky: str, low: str, high: str) -> str:
    span = call.say("{} to {}°C", low, high) if low and high else ""
    return _headed(call, date, sky, span) if date and (sky or span) else ""


def _headed(call: WebCall, heading: str, *facts: str) -> str:
    return heading + call.say(": ") + call.say(", ").join(filter(None, facts))
