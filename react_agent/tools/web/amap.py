"""The weather in China, from Amap. It knows each province, city and district by an "adcode"."""

import time
from typing import Any

from react_agent.errors import ToolError
from react_agent.support.language import say, to_say
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import refused, unexpected
from react_agent.tools.web.place_names import interpretations, stem
from react_agent.tools.web.report import (
    FORECAST_DAYS,
    describe_day,
    describe_now,
    fact,
    note_on_namesakes,
)
from react_agent.tools.web.request import request
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import JsonObject, dig, figure, line, objects, script_language

_AMAP = Service(
    name="Amap",
    default_url="https://restapi.amap.com",
    url_variable="AMAP_BASE_URL",
    key_variable="AMAP_API_KEY",
    key_parameter="key",
)
_WEATHER_PATH = "/v3/weather/weatherInfo"
_MOST_NAMESAKES = 3  # Each one that is named costs a request.
_BUSY_CODES = ("10014", "10015", "10016", "10019", "10020", "10021")  # These clear in a second.
_RETRIES = 2
_PAUSE_SECONDS = 1
_ADVICE = {
    **dict.fromkeys(_BUSY_CODES, to_say("It is busy. Try again later.")),
    "10004": to_say("There were too many requests. Try again in a minute."),
    **dict.fromkeys(
        ("10003", "10044"), to_say("Do not retry: today's quota for AMAP_API_KEY is spent.")
    ),
}


def report(call: WebCall, city: str) -> list[str]:
    """The report's lines. There are none if there is no key, or Amap does not know the place."""
    if not _AMAP.key or script_language(city) != "zh":
        return []
    adcodes = _adcodes_of(call, city)
    if not adcodes:
        return []
    adcode, *namesakes = adcodes
    live = _live_weather(call, adcode)
    if not figure(dig(live, "temperature")):
        return []
    days = _days(call, adcode)
    others = "; ".join(_namesake_label(call, code) for code in namesakes[:_MOST_NAMESAKES])
    credit = say("Source: {}", say("Amap"))
    return [_label(live) or city, _now(live), *days, note_on_namesakes(others), credit]


def _live_weather(call: WebCall, adcode: str) -> Any:
    return dig(_ask(call, _WEATHER_PATH, city=adcode, extensions="base"), "lives", 0)


def _now(live: JsonObject) -> str:
    facts = [
        line(live.get("weather")),
        f"{figure(live['temperature'])}°C",
        fact(to_say("humidity {}%"), live.get("humidity")),
    ]
    force = line(live.get("windpower"))
    if force:
        facts.append(say("wind {} force {}", line(live.get("winddirection")), force))
    return describe_now(line(live.get("reporttime")), facts)


def _days(call: WebCall, adcode: str) -> list[str]:
    try:
        data = _ask(call, _WEATHER_PATH, city=adcode, extensions="all")
    except ToolError:  # The current weather is still worth having.
        return []
    return [
        describe_day(
            date=day.get("date"),
            sky=day.get("dayweather"),
            low=day.get("nighttemp"),
            high=day.get("daytemp"),
        )
        for day in objects(dig(data, "forecasts", 0, "casts"))[:FORECAST_DAYS]
    ]


def _label(live: object) -> str:
    names = dict.fromkeys([line(dig(live, "city")), line(dig(live, "province"))])
    return ", ".join(filter(None, names))


def _namesake_label(call: WebCall, adcode: str) -> str:
    """The place with its province, which only a weather report names. Failing that, its code."""
    try:
        return _label(_live_weather(call, adcode)) or adcode
    except ToolError:
        return adcode


def _adcodes_of(call: WebCall, text: str) -> list[str]:
    for wanted in interpretations(text.removeprefix("中国")):
        adcodes = _adcodes_named(call, wanted.name)
        for region in wanted.regions:
            # A code is two digits each for province, city and district, padded with zeros.
            around = _adcodes_named(call, region) if adcodes else []
            prefixes = tuple(code.removesuffix("00").removesuffix("00") for code in around)
            adcodes = [code for code in adcodes if code.startswith(prefixes)]
        if adcodes:
            return list(dict.fromkeys(adcodes))
    return []


def _adcodes_named(call: WebCall, name: str) -> list[str]:
    data = _ask(call, "/v3/config/district", keywords=name, subdistrict="0")
    districts = [each for each in objects(data.get("districts")) if _is_named(each, name)]
    adcodes = [line(each.get("adcode")) for each in districts]
    return list(filter(None, adcodes))


def _is_named(district: JsonObject, name: str) -> bool:
    """Whether a district really has this name. Amap matches loosely: 东京 may find 东京城镇."""
    found = line(district.get("name")) or name
    if "自治" in found:  # 延边 is short for 延边朝鲜族自治州
        return found.startswith(stem(name))
    has_suffix = stem(name) != name
    return found == name if has_suffix else stem(found) == name


def _ask(call: WebCall, path: str, **query: str) -> JsonObject:
    data = request(call, _AMAP, "GET", path, params=query)
    for _ in range(_RETRIES):
        if str(data.get("infocode")) not in _BUSY_CODES or call.seconds_left <= _PAUSE_SECONDS:
            break
        time.sleep(_PAUSE_SECONDS)
        data = request(call, _AMAP, "GET", path, params=query)
    if not line(data.get("info")):
        raise unexpected(_AMAP)
    if data["info"] != "OK":
        code = str(data.get("infocode"))
        advice = _ADVICE.get(code, to_say("Have the user check AMAP_API_KEY and its quota."))
        raise refused(_AMAP, data["info"], say(advice))
    return data
