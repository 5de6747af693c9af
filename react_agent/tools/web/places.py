"""Finding a place by its name, which may come with those of the regions around it."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from react_agent.tools.web.call import Service, WebCall, setting
from react_agent.tools.web.values import JsonObject, line, number, objects, script_language

OPEN_METEO = Service("Open-Meteo", "https://api.open-meteo.com", "OPEN_METEO_BASE_URL")
_GEOCODER = Service(
    "Open-Meteo", "https://geocoding-api.open-meteo.com", "OPEN_METEO_GEOCODING_BASE_URL"
)
_CANDIDATES = 50  # The place that is meant may rank low among its namesakes.
_MOST_INTERPRETATIONS = 5  # Each one costs requests.
_SUFFIX = "特别行政区|(?:壮族|回族|维吾尔)?自治区|自治州|地区|新区|[省市区县]"
_UNIT = re.compile(rf".{{2,}}?(?:{_SUFFIX})(?=..)|.+")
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


class PlaceName(NamedTuple):
    name: str
    regions: tuple[str, ...] = ()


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
        return best, others and call.say("Other places that match: {}.", others)
    # An unknown district, such as 北京市朝阳区, falls back to the city that its name starts with.
    city = district[1] if (district := re.fullmatch(r"(.{2,}?市).+(?:区|街道)", text)) else ""
    if city and (found := _search(call, city)[0]):
        return found[0], call.say("{} was not found, so this is for {}.", text, city)
    if labels := _labels(elsewhere):
        raise call.error(
            'No place matches "{}". If one of these is meant, ask for it: {}.', text, labels
        )
    raise call.error(
        'No place matches "{}". Give only the city, in English if need be, or a larger one nearby.',
        text,
    )


def _search(call: WebCall, text: str) -> tuple[list[Place], list[Place]]:
    """The places that fit, best first, and namesakes that lie outside the region asked for."""
    elsewhere: list[Place] = []
    for wanted in interpretations(text):
        places = _named(call, wanted)
        if inside := [place for place in places if _is_inside(wanted, place.regions)]:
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
        results = call.request(service, "GET", "/v1/search", params=query).get("results")
        if results and not isinstance(results, list):  # The field is left out when nothing matches.
            raise call.unexpected(service)
        hits += objects(results)[:_CANDIDATES]
    places = sorted(filter(None, map(_place, hits)), key=lambda place: -place.population)
    if hits and not places:
        raise call.unexpected(service)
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


def interpretations(text: str) -> list[PlaceName]:
    """The ways to take `text` as a name and its regions, likeliest first."""
    return list(islice(dict.fromkeys(_interpretations(text)), _MOST_INTERPRETATIONS))


def _interpretations(text: str) -> Iterator[PlaceName]:
    chinese = script_language(text) == "zh"
    separators = r"[,、()\s]" if chinese else "[,()]"
    parts = [part.strip() for part in re.split(separators, text) if part.strip()]
    if chinese:
        parts = [unit for part in parts for unit in _UNIT.findall(part)]
    if not parts:
        return
    first, last = PlaceName(parts[0], tuple(parts[1:])), PlaceName(parts[-1], tuple(parts[:-1]))
    if chinese:  # The region usually comes first, as in 北京市朝阳区 or 浙江杭州.
        yield last
        if re.search(separators, text):
            yield first
        if len(parts) > 1:  # What looked like a suffix may be part of the name.
            yield PlaceName("".join(parts))
        for cut in range(2, len(last.name) - 1):
            yield PlaceName(last.name[cut:], (*last.regions, last.name[:cut]))
    else:  # The region comes last, as in "Paris, France" or "Paris France".
        yield first
        words = first.name.split()
        for cut in range(len(words) - 1, 0, -1):
            yield PlaceName(" ".join(words[:cut]), (" ".join(words[cut:]), *first.regions))


def stem(name: str) -> str:
    """A name without its case, accents, punctuation, and suffix such as 市."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return re.sub(rf"(?<=..)(?:{_SUFFIX})$", "", letters)


def _is_inside(wanted: PlaceName, stems: frozenset[str]) -> bool:
    """Whether each region asked for is one of these stems, or several run together as in 中国浙江省."""
    known = "|".join(re.escape(each) for each in stems if each)
    pattern = rf"(?:(?:{known})(?:{_SUFFIX}|[州都府])?){{1,4}}"
    return all(re.fullmatch(pattern, stem(region)) for region in wanted.regions)
