"""Finds where a place is, with Open-Meteo's geocoder."""

import re
from typing import NamedTuple

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.web.abbreviations import COUNTRY_NAMES, STATE_CODES
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import unexpected
from react_agent.tools.web.place_names import PlaceName, interpretations, is_inside, stem
from react_agent.tools.web.report import (
    note_on_namesakes,
)
from react_agent.tools.web.request import request
from react_agent.tools.web.service import Service, setting
from react_agent.tools.web.values import (
    JsonObject,
    line,
    number,
    objects,
    script_language,
)

OPEN_METEO = Service(
    name="Open-Meteo", default_url="https://api.open-meteo.com", url_variable="OPEN_METEO_BASE_URL"
)
_GEOCODER = Service(
    name="Open-Meteo",
    default_url="https://geocoding-api.open-meteo.com",
    url_variable="OPEN_METEO_GEOCODING_BASE_URL",
)
_CANDIDATES = 50  # The place that is meant may rank low among its namesakes.
_REGION_FIELDS = ("admin4", "admin3", "admin2", "admin1", "country", "country_code")
_DISTRICT = re.compile(r"(?P<city>.{2,}?市).+(?:区|街道)")  # 北京市朝阳区


class Place(NamedTuple):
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
        rivals = (each for each in found if each.population * 10 > best.population)
        others = _labels([each for each in rivals if each.label != best.label])
        return best, note_on_namesakes(others)
    district = _DISTRICT.fullmatch(text)
    if district:  # An unknown district falls back to the city that its name starts with.
        found, _ = _search(call, district["city"])
        if found:
            note = say("{} was not found, so this is for {}.", text, district["city"])
            return found[0], note
    if elsewhere:
        labels = _labels(elsewhere)
        raise ToolError(
            say('No place matches "{}". If one of these is meant, ask for it: {}.', text, labels)
        )
    raise ToolError(
        say(
            'No place matches "{}". '
            "Give only the city, in English if need be, or a larger one nearby.",
            text,
        )
    )


def _search(call: WebCall, text: str) -> tuple[list[Place], list[Place]]:
    """The places that fit, best first, and namesakes that lie outside the region asked for."""
    elsewhere: list[Place] = []
    for wanted in interpretations(text):
        places = _named(call, wanted)
        inside = [place for place in places if is_inside(wanted, place.regions)]
        if inside:
            return inside, []
        elsewhere = elsewhere or places
    return [], elsewhere


def _named(call: WebCall, wanted: PlaceName) -> list[Place]:
    is_shared = setting(OPEN_METEO.url_variable) and not setting(_GEOCODER.url_variable)
    service = OPEN_METEO if is_shared else _GEOCODER
    language = script_language(wanted.name)  # A native name matches only under its own language.
    hits: list[JsonObject] = []
    for name in _spellings(wanted):
        query = {"name": name, "count": _CANDIDATES, "language": language}
        results = request(call, service, "GET", "/v1/search", params=query).get("results")
        if results and not isinstance(results, list):  # The field is left out when nothing matches.
            raise unexpected(service)
        hits += objects(results)[:_CANDIDATES]
    places = sorted(filter(None, map(_place, hits)), key=lambda place: -place.population)
    if hits and not places:
        raise unexpected(service)
    return [place for place in places if not _only_starts_with(place.name, wanted.name)] or places


def _spellings(wanted: PlaceName) -> list[str]:
    """The names to look up. The geocoder has some cities only with 市, and some only without."""
    name = wanted.name
    # Without its region, 朝阳区 must not become 朝阳市.
    if script_language(name) != "zh" or (re.search("..[区县]$", name) and not wanted.regions):
        return [name]
    return list(dict.fromkeys([name, stem(name), stem(name) + "市"]))


def _only_starts_with(name: str, wanted: str) -> bool:
    """Whether `wanted` ends inside a word of `name`, as Bern does in Bernal."""
    words = name.split()
    beginnings = {stem(" ".join(words[: end + 1])) for end in range(len(words))}
    return stem(name).startswith(stem(wanted)) and stem(wanted) not in beginnings


def _place(hit: JsonObject) -> Place | None:
    name = line(hit.get("name"))
    latitude = number(hit.get("latitude"))
    longitude = number(hit.get("longitude"))
    if not name or latitude is None or longitude is None:
        return None
    country = line(hit.get("country")) or line(hit.get("country_code"))
    label_parts = dict.fromkeys([name, line(hit.get("admin1")), country])
    return Place(
        name=name,
        label=", ".join(filter(None, label_parts)),
        latitude=latitude,
        longitude=longitude,
        population=number(hit.get("population")) or 0,
        regions=frozenset(map(stem, _region_names(hit))),
    )


def _region_names(hit: JsonObject) -> list[str]:
    names = [line(hit.get(field)) for field in _REGION_FIELDS]
    country_code = line(hit.get("country_code"))
    names += COUNTRY_NAMES.get(country_code, ())
    state = line(hit.get("admin1"))
    if country_code == "US" and state in STATE_CODES:
        names.append(STATE_CODES[state])
    return names


def _labels(places: list[Place]) -> str:
    return "; ".join(list(dict.fromkeys(place.label for place in places))[:3])
