"""Finding a place with Open-Meteo's geocoder."""

import re
from dataclasses import dataclass

from react_agent.errors import ToolError
from react_agent.tools.web import open_meteo
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.names import PlaceName, enclosing_city, interpretations, is_made_of, stem
from react_agent.tools.web.values import JsonObject, line, number, script_language

_REGIONS = ("admin4", "admin3", "admin2", "admin1", "country", "country_code")
_COUNTRIES = {
    "US": ("USA", "United States of America", "America"),
    "GB": ("UK", "Great Britain", "Britain"),
    "AE": ("UAE",),
    "KR": ("Korea",),
    "CN": ("PRC",),
}
_STATES = (
    "AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,"
    "DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,"
    "KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,"
    "MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,"
    "NM New Mexico,NY New York,NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,"
    "PA Pennsylvania,RI Rhode Island,SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,"
    "VT Vermont,VA Virginia,WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming"
)


@dataclass(frozen=True)
class Place:
    name: str
    label: str  # with its region and country
    latitude: float
    longitude: float
    population: float
    regions: frozenset[str]  # the stems of the names of the regions around it


def locate(call: WebCall, text: str) -> tuple[Place, str]:
    """The place that is most likely meant, and a note if there is doubt."""
    found, elsewhere = _search(call, text)
    if found:
        best = found[0]
        rivals = [
            each for each in found if each.label != best.label and each.population * 10 > best.population
        ]
        if others := _labels(rivals):
            return best, call.say(f"Other places that match: {others}.", f"其他同名地点：{others}。")
        return best, ""
    if (city := enclosing_city(text)) and (found := _search(call, city)[0]):
        return found[0], call.say(
            f"{text} was not found, so this is for {city}.", f"未找到{text}，以上是{city}的天气。"
        )
    raise _not_found(call, text, elsewhere)


def _search(call: WebCall, text: str) -> tuple[list[Place], list[Place]]:
    """The places that fit, best first, and namesakes that lie outside the region asked for."""
    elsewhere: list[Place] = []
    for wanted in interpretations(text):
        places = _named(call, wanted)
        inside = [
            place for place in places if all(is_made_of(region, place.regions) for region in wanted.regions)
        ]
        if inside:
            return inside, []
        elsewhere = elsewhere or places
    return [], elsewhere


def _named(call: WebCall, wanted: PlaceName) -> list[Place]:
    language = script_language(wanted.name)  # A native name matches only under its own language.
    hits = [hit for name in _spellings(wanted) for hit in open_meteo.geocode(call, name, language)]
    places = sorted(filter(None, map(_place, hits)), key=lambda place: -place.population)
    if hits and not places:
        raise call.unexpected(open_meteo.geocoder())
    return [place for place in places if not _only_starts_with(place.name, wanted.name)] or places


def _spellings(wanted: PlaceName) -> list[str]:
    """The names to look up. The geocoder lists some cities only with their 市, and some only without."""
    name = wanted.name
    # Without its region, 朝阳区 must not become 朝阳市.
    if script_language(name) != "zh" or (re.search("..[区县]$", name) and not wanted.regions):
        return [name]
    return list(dict.fromkeys([name, stem(name), stem(name) + "市"]))


def _only_starts_with(name: str, wanted: str) -> bool:
    """Whether `wanted` ends inside a word of `name`, as Bern does in Bernal. Such a place is no match."""
    words = name.split()
    beginnings = {stem(" ".join(words[: end + 1])) for end in range(len(words))}
    return stem(name).startswith(stem(wanted)) and stem(wanted) not in beginnings


def _place(hit: JsonObject) -> Place | None:
    name = line(hit.get("name"))
    latitude, longitude = number(hit.get("latitude")), number(hit.get("longitude"))
    if not name or latitude is None or longitude is None:
        return None
    region, code = line(hit.get("admin1")), line(hit.get("country_code"))
    label = ", ".join(filter(None, dict.fromkeys([name, region, line(hit.get("country")) or code])))
    regions = [line(hit.get(field)) for field in _REGIONS] + list(_COUNTRIES.get(code, ()))
    regions += [state[:2] for state in _STATES.split(",") if code == "US" and state[3:] == region]
    population = number(hit.get("population")) or 0
    return Place(name, label, latitude, longitude, population, frozenset(map(stem, regions)))


def _labels(places: list[Place]) -> str:
    return "; ".join(list(dict.fromkeys(place.label for place in places))[:3])


def _not_found(call: WebCall, text: str, elsewhere: list[Place]) -> ToolError:
    if labels := _labels(elsewhere):
        return call.error(
            f'No place matches "{text}". If one of these is meant, ask for it: {labels}.',
            f"没有找到“{text}”。如果指的是以下地点之一，请用它重新查询：{labels}。",
        )
    return call.error(
        f'No place matches "{text}". Give only the city, in English if need be, or a larger one nearby.',
        f"没有找到“{text}”。请只给出城市名，或改用拼音、英文名或附近较大的城市。",
    )
