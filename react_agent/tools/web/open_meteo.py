"""The weather anywhere, from Open-Meteo."""

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import unexpected
from react_agent.tools.web.places import OPEN_METEO, locate
from react_agent.tools.web.report import FORECAST_DAYS, describe_day, describe_now, fact
from react_agent.tools.web.request import request
from react_agent.tools.web.values import JsonObject, dig, figure, line, number

_CURRENT = "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m"
_DAILY = "weather_code,temperature_2m_min,temperature_2m_max"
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


def temperature(call: WebCall, latitude: float, longitude: float) -> str:
    data = _ask(call, latitude, longitude, {"current": "temperature_2m"})
    return figure(data["current"]["temperature_2m"])


def report(call: WebCall, city: str) -> list[str]:
    """The report's lines, of which some may be empty."""
    place, note = locate(call, city)
    wanted = {"current": _CURRENT, "daily": _DAILY, "forecast_days": str(FORECAST_DAYS)}
    data = _ask(call, place.latitude, place.longitude, wanted)
    now = _now(call, data["current"])
    days = [_day(call, data.get("daily"), index) for index in range(FORECAST_DAYS)]
    return [place.label, now, *days, note, call.say("Source: {}", "Open-Meteo.com")]


def _now(call: WebCall, current: JsonObject) -> str:
    facts = [
        _sky(call, current.get("weather_code")),
        f"{figure(current['temperature_2m'])}°C",
        fact(call, "feels like {}°C", current.get("apparent_temperature")),
        fact(call, "humidity {}%", current.get("relative_humidity_2m")),
        fact(call, "wind {} km/h", current.get("wind_speed_10m")),
    ]
    return describe_now(call, line(current.get("time")).replace("T", " "), facts)


def _day(call: WebCall, daily: object, index: int) -> str:
    return describe_day(
        call,
        date=dig(daily, "time", index),
        sky=_sky(call, dig(daily, "weather_code", index)),
        low=dig(daily, "temperature_2m_min", index),
        high=dig(daily, "temperature_2m_max", index),
    )


def _sky(call: WebCall, code: object) -> str:
    return call.say(_SKIES.get(number(code), ""))


def _ask(call: WebCall, latitude: float, longitude: float, wanted: dict[str, str]) -> JsonObject:
    """Data that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    data = request(call, OPEN_METEO, "GET", "/v1/forecast", params=where | wanted)
    if number(dig(data, "current", "temperature_2m")) is None:
        raise unexpected(call, OPEN_METEO)
    return data
