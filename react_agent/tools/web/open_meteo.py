"""The weather anywhere, from Open-Meteo."""

from react_agent.support.language import say, to_say
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import unexpected
from react_agent.tools.web.places import OPEN_METEO, locate
from react_agent.tools.web.report import FORECAST_DAYS, describe_day, describe_now, fact
from react_agent.tools.web.request import request
from react_agent.tools.web.values import JsonObject, dig, figure, line, number

_CURRENT = "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m"
_DAILY = "weather_code,temperature_2m_min,temperature_2m_max"
_SKIES: dict[float | None, str] = {  # by WMO code
    0: to_say("clear"),
    1: to_say("mainly clear"),
    2: to_say("partly cloudy"),
    3: to_say("overcast"),
    45: to_say("fog"),
    48: to_say("freezing fog"),
    **dict.fromkeys((51, 53, 55), to_say("drizzle")),
    **dict.fromkeys((56, 57), to_say("freezing drizzle")),
    61: to_say("light rain"),
    63: to_say("moderate rain"),
    65: to_say("heavy rain"),
    **dict.fromkeys((66, 67), to_say("freezing rain")),
    71: to_say("light snow"),
    73: to_say("moderate snow"),
    75: to_say("heavy snow"),
    77: to_say("snow grains"),
    **dict.fromkeys((80, 81, 82), to_say("rain showers")),
    **dict.fromkeys((85, 86), to_say("snow showers")),
    95: to_say("thunderstorm"),
    **dict.fromkeys((96, 99), to_say("thunderstorm with hail")),
}


def temperature(call: WebCall, latitude: float, longitude: float) -> str:
    data = _ask(call, latitude, longitude, {"current": "temperature_2m"})
    return figure(data["current"]["temperature_2m"])


def report(call: WebCall, city: str) -> list[str]:
    """The report's lines, of which some may be empty."""
    place, note = locate(call, city)
    wanted = {"current": _CURRENT, "daily": _DAILY, "forecast_days": str(FORECAST_DAYS)}
    data = _ask(call, place.latitude, place.longitude, wanted)
    now = _now(data["current"])
    days = [_day(data.get("daily"), index) for index in range(FORECAST_DAYS)]
    return [place.label, now, *days, note, say("Source: {}", "Open-Meteo.com")]


def _now(current: JsonObject) -> str:
    facts = [
        _sky(current.get("weather_code")),
        f"{figure(current['temperature_2m'])}°C",
        fact(to_say("feels like {}°C"), current.get("apparent_temperature")),
        fact(to_say("humidity {}%"), current.get("relative_humidity_2m")),
        fact(to_say("wind {} km/h"), current.get("wind_speed_10m")),
    ]
    return describe_now(line(current.get("time")).replace("T", " "), facts)


def _day(daily: object, index: int) -> str:
    return describe_day(
        date=dig(daily, "time", index),
        sky=_sky(dig(daily, "weather_code", index)),
        low=dig(daily, "temperature_2m_min", index),
        high=dig(daily, "temperature_2m_max", index),
    )


def _sky(code: object) -> str:
    return say(_SKIES.get(number(code), ""))


def _ask(call: WebCall, latitude: float, longitude: float, wanted: dict[str, str]) -> JsonObject:
    """Data that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    data = request(call, OPEN_METEO, "GET", "/v1/forecast", params=where | wanted)
    if number(dig(data, "current", "temperature_2m")) is None:
        raise unexpected(OPEN_METEO)
    return data
