"""Amap's weather, for places in China."""

import time

from react_agent.errors import ToolError
from react_agent.tools.web.call import Service, WebCall
from react_agent.tools.web.places import interpretations, stem
from react_agent.tools.web.values import JsonObject, dig, figure, line, objects, script_language
from react_agent.tools.web.wording import DAYS, describe_day, describe_now, report_of

_AMAP = Service("Amap", "https://restapi.amap.com", "AMAP_BASE_URL", "AMAP_API_KEY", key_parameter="key")
_WEATHER = "/v3/weather/weatherInfo"
_PASSING = ("10014", "10015", "10016", "10019", "10020", "10021")  # These codes clear within a second.
_RETRIES, _PAUSE = 2, 1
_ADVICE = {
    _PASSING: "It is busy. Try again later.",
    ("10004",): "There were too many requests. Try again in a minute.",
    ("10003", "10044"): "Do not retry: today's quota for AMAP_API_KEY is spent.",
}
_CHECK_KEY = "Have the user check AMAP_API_KEY and its quota."


def report(call: WebCall, text: str) -> str | None:
    """The weather in a place, or None if there is no key or Amap does not know the place."""
    if not _AMAP.key or script_language(text) != "zh" or not (adcode := _locate(call, text)):
        return None
    live = dig(_get(call, _WEATHER, city=adcode, extensions="base"), "lives", 0)
    if not (temperature := figure(dig(live, "temperature"))):
        return None
    direction, force = line(live.get("winddirection")), line(live.get("windpower"))
    names = dict.fromkeys([line(live.get("city")), line(live.get("province"))])
    place = ", ".join(filter(None, names)) or text
    now = describe_now(
        call,
        time=line(live.get("reporttime")),
        sky=line(live.get("weather")),
        temperature=temperature,
        humidity=figure(live.get("humidity")),
        wind=force and call.say("wind {} force {}", direction, force),
    )
    return report_of(call, [place, now, *_days(call, adcode)], call.say("Amap"))


def _locate(call: WebCall, text: str) -> str | None:
    for wanted in interpretations(text.removeprefix("中国")):
        adcodes = _adcodes(call, wanted.name)
        for region in wanted.regions:
            # A code is two digits each for province, city and district, padded with zeros.
            around = _adcodes(call, region) if adcodes else []
            prefixes = tuple(code.removesuffix("00").removesuffix("00") for code in around)
            adcodes = [code for code in adcodes if code.startswith(prefixes)]
        if adcodes:
            return adcodes[0]
    return None


def _adcodes(call: WebCall, name: str) -> list[str]:
    districts = objects(_get(call, "/v3/config/district", keywords=name, subdistrict="0").get("districts"))
    return [code for each in districts if _is_named(each, name) and (code := line(each.get("adcode")))]


def _is_named(district: JsonObject, name: str) -> bool:
    """Whether a district really has this name. Amap matches loosely: 东京 may find 东京城镇."""
    found = line(district.get("name")) or name
    if "自治" in found:  # 延边 is short for 延边朝鲜族自治州
        return found.startswith(stem(name))
    return found == name if stem(name) != name else stem(found) == name


def _days(call: WebCall, adcode: str) -> list[str]:
    try:
        casts = dig(_get(call, _WEATHER, city=adcode, extensions="all"), "forecasts", 0, "casts")
    except ToolError:  # The current weather is still worth having.
        return []
    return [
        describe_day(
            call,
            date=line(cast.get("date")),
            sky=line(cast.get("dayweather")),
            low=figure(cast.get("nighttemp")),
            high=figure(cast.get("daytemp")),
        )
        for cast in objects(casts)[:DAYS]
    ]


def _get(call: WebCall, path: str, **query: str) -> JsonObject:
    for retries_left in range(_RETRIES, -1, -1):
        reply = call.request(_AMAP, "GET", path, params=query)
        code = str(reply.get("infocode"))
        if code not in _PASSING or not retries_left or time.monotonic() + _PAUSE >= call.deadline:
            break
        time.sleep(_PAUSE)
    if not line(reply.get("info")):
        raise call.unexpected(_AMAP)
    if reply["info"] != "OK":
        advice = next((words for codes, words in _ADVICE.items() if code in codes), _CHECK_KEY)
        raise call.refused(_AMAP, reply["info"], call.say(advice))
    return reply
