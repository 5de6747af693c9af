"""The `weather` and `get_current_temperature` tools, through Open-Meteo or, for places in China, Amap."""

import time
import unicodedata
from typing import Any

from react_agent.errors import ToolError
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.web.call import Service, WebCall
from react_agent.tools.web.places import OPEN_METEO, interpretations, locate, stem
from react_agent.tools.web.values import (
    JsonObject,
    dig,
    figure,
    line,
    number,
    objects,
    script_language,
)

_DAYS = 3  # in a forecast
_NAMESAKES = 3  # Each one that is named costs a request.
_CURRENT = "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m"
_DAILY = ("weather_code", "temperature_2m_min", "temperature_2m_max")
_SKIES: dict[float | None, str] = {  # by WMO code
    0: "clear",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    48: "freezing fog",
    **dict.fromkeys((51, 53, 55), "drizzle"),
    **dict.fromkeys((56, 57), "freezing drizzle"),
    61: "light rain",
    63: "moderate rain",
    65: "heavy rain",
    **dict.fromkeys((66, 67), "freezing rain"),
    71: "light snow",
    73: "moderate snow",
    75: "heavy snow",
    77: "snow grains",
    **dict.fromkeys((80, 81, 82), "rain showers"),
    **dict.fromkeys((85, 86), "snow showers"),
    95: "thunderstorm",
    **dict.fromkeys((96, 99), "thunderstorm with hail"),
}

_AMAP = Service(
    "Amap", "https://restapi.amap.com", "AMAP_BASE_URL", "AMAP_API_KEY", key_parameter="key"
)
_AMAP_WEATHER = "/v3/weather/weatherInfo"
_PASSING = (
    "10014",
    "10015",
    "10016",
    "10019",
    "10020",
    "10021",
)  # These codes clear within a second.
_RETRIES, _PAUSE = 2, 1
_ADVICE = {
    **dict.fromkeys(_PASSING, "It is busy. Try again later."),
    "10004": "There were too many requests. Try again in a minute.",
    **dict.fromkeys(("10003", "10044"), "Do not retry: today's quota for AMAP_API_KEY is spent."),
}


@builtin(aliases=("天气查询工具",), read_only=True)
def weather(city: str, *, context: ToolContext | None = None) -> str:
    """Get a city's current weather and three-day forecast.

    Args:
        city: The city's name.
    """
    call = WebCall(context)
    city = unicodedata.normalize("NFKC", line(city)).strip(" \"'“”.。?!")
    if not any(map(str.isalpha, city)):
        raise call.error("Give the name of a city.")
    return "\n".join(filter(None, _amap_report(call, city) or _open_meteo_report(call, city)))


@builtin(read_only=True)
def get_current_temperature(
    latitude: float, longitude: float, *, context: ToolContext | None = None
) -> str:
    """Get the current temperature at given coordinates.

    Args:
        latitude: From -90 to 90.
        longitude: From -180 to 180.
    """
    call = WebCall(context)
    north, east = number(latitude), number(longitude)
    if north is None or east is None or abs(north) > 90 or abs(east) > 180:
        raise call.error(
            "latitude must be from -90 to 90, and longitude from -180 to 180. Are they swapped?"
        )
    reply = _ask_open_meteo(call, north, east, {"current": "temperature_2m"})
    degrees = figure(reply["current"]["temperature_2m"])
    return call.say("The current temperature is {}°C. Source: Open-Meteo.com", degrees)


def _open_meteo_report(call: WebCall, city: str) -> list[str]:
    place, note = locate(call, city)
    wanted = {"current": _CURRENT, "daily": ",".join(_DAILY), "forecast_days": str(_DAYS)}
    reply = _ask_open_meteo(call, place.latitude, place.longitude, wanted)
    current = reply["current"]
    facts = [
        _sky(call, current.get("weather_code")),
        f"{figure(current['temperature_2m'])}°C",
        _stated(call, "feels like {}°C", current.get("apparent_temperature")),
        _stated(call, "humidity {}%", current.get("relative_humidity_2m")),
        _stated(call, "wind {} km/h", current.get("wind_speed_10m")),
    ]
    now = _describe_now(call, line(current.get("time")).replace("T", " "), *facts)
    rows = (
        [dig(reply, "daily", field, day) for field in ("time", *_DAILY)] for day in range(_DAYS)
    )
    days = [
        _describe_day(call, date, _sky(call, code), low, high) for date, code, low, high in rows
    ]
    return [place.label, now, *days, note, call.say("Source: {}", "Open-Meteo.com")]


def _sky(call: WebCall, code: object) -> str:
    return call.say(_SKIES.get(number(code), ""))


def _ask_open_meteo(
    call: WebCall, latitude: float, longitude: float, wanted: dict[str, str]
) -> JsonObject:
    """A reply that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    reply = call.request(OPEN_METEO, "GET", "/v1/forecast", params=where | wanted)
    if number(dig(reply, "current", "temperature_2m")) is None:
        raise call.unexpected(OPEN_METEO)
    return reply


def _amap_report(call: WebCall, city: str) -> list[str]:
    """The report's lines. There are none if there is no key, or Amap does not know the place."""
    if not _AMAP.key or script_language(city) != "zh":
        return []
    adcodes = _adcodes_of(call, city)
    if not adcodes:
        return []
    adcode, *namesakes = adcodes
    live = _amap_live(call, adcode)
    if not (temperature := figure(dig(live, "temperature"))):
        return []
    direction, force = line(live.get("winddirection")), line(live.get("windpower"))
    place = _amap_label(live) or city
    wind = force and call.say("wind {} force {}", direction, force)
    humidity = _stated(call, "humidity {}%", live.get("humidity"))
    facts = [line(live.get("weather")), f"{temperature}°C", humidity, wind]
    now = _describe_now(call, line(live.get("reporttime")), *facts)
    try:
        casts = dig(
            _ask_amap(call, _AMAP_WEATHER, city=adcode, extensions="all"), "forecasts", 0, "casts"
        )
    except ToolError:  # The current weather is still worth having.
        casts = []
    rows = (
        map(cast.get, ("date", "dayweather", "nighttemp", "daytemp"))
        for cast in objects(casts)[:_DAYS]
    )
    days = [_describe_day(call, *row) for row in rows]
    others = "; ".join(_namesake_label(call, code) for code in namesakes[:_NAMESAKES])
    note = others and call.say("Other places that match: {}.", others)
    return [place, now, *days, note, call.say("Source: {}", call.say("Amap"))]


def _amap_live(call: WebCall, adcode: str) -> Any:
    return dig(_ask_amap(call, _AMAP_WEATHER, city=adcode, extensions="base"), "lives", 0)


def _amap_label(live: object) -> str:
    names = dict.fromkeys([line(dig(live, "city")), line(dig(live, "province"))])
    return ", ".join(filter(None, names))


def _namesake_label(call: WebCall, adcode: str) -> str:
    """The place with its province, which only a weather report names. Failing that, its code."""
    try:
        return _amap_label(_amap_live(call, adcode)) or adcode
    except ToolError:
        return adcode


def _adcodes_of(call: WebCall, text: str) -> list[str]:
    for wanted in interpretations(text.removeprefix("中国")):
        adcodes = _adcodes(call, wanted.name)
        for region in wanted.regions:
            # A code is two digits each for province, city and district, padded with zeros.
            around = _adcodes(call, region) if adcodes else []
            prefixes = tuple(code.removesuffix("00").removesuffix("00") for code in around)
            adcodes = [code for code in adcodes if code.startswith(prefixes)]
        if adcodes:
            return list(dict.fromkeys(adcodes))
    return []


def _adcodes(call: WebCall, name: str) -> list[str]:
    reply = _ask_amap(call, "/v3/config/district", keywords=name, subdistrict="0")
    districts = objects(reply.get("districts"))
    return [
        code for each in districts if _is_named(each, name) and (code := line(each.get("adcode")))
    ]


def _is_named(district: JsonObject, name: str) -> bool:
    """Whether a district really has this name. Amap matches loosely: 东京 may find 东京城镇."""
    found = line(district.get("name")) or name
    if "自治" in found:  # 延边 is short for 延边朝鲜族自治州
        return found.startswith(stem(name))
    return found == name if stem(name) != name else stem(found) == name


def _ask_amap(call: WebCall, path: str, **query: str) -> JsonObject:
    for retries_left in range(_RETRIES, -1, -1):
        reply = call.request(_AMAP, "GET", path, params=query)
        code = str(reply.get("infocode"))
        if code not in _PASSING or not retries_left or time.monotonic() + _PAUSE >= call.deadline:
            break
        time.sleep(_PAUSE)
    if not line(reply.get("info")):
        raise call.unexpected(_AMAP)
    if reply["info"] != "OK":
        advice = _ADVICE.get(code, "Have the user check AMAP_API_KEY and its quota.")
        raise call.refused(_AMAP, reply["info"], call.say(advice))
    return reply


def _stated(call: WebCall, words: str, amount: object) -> str:
    """A fact that the service did not give is empty, and not shown."""
    return figure(amount) and call.say(words, figure(amount))


def _describe_now(call: WebCall, when: str, *facts: str) -> str:
    return _headed(call, call.say("Now") + (f" ({when})" if when else ""), *facts)


def _describe_day(call: WebCall, date: object, sky: object, low: object, high: object) -> str:
    date, sky, low, high = line(date), line(sky), figure(low), figure(high)
    span = call.say("{} to {}°C", low, high) if low and high else ""
    return _headed(call, date, sky, span) if date and (sky or span) else ""


def _headed(call: WebCall, heading: str, *facts: str) -> str:
    return heading + call.say(": ") + call.say(", ").join(filter(None, facts))
