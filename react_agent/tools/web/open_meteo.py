"""Open-Meteo's geocoder and forecasts."""

from collections.abc import Mapping

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.report import WeatherReport, describe_day
from react_agent.tools.web.service import Service, setting
from react_agent.tools.web.values import JsonObject, dig, figure, line, number, objects

_FORECAST = Service("Open-Meteo", "https://api.open-meteo.com", "OPEN_METEO_BASE_URL")
_GEOCODING = Service("Open-Meteo", "https://geocoding-api.open-meteo.com", "OPEN_METEO_GEOCODING_BASE_URL")

_CANDIDATES = 50  # The place that is meant may rank low among its namesakes.
_DAYS = 3
_SKIES: dict[float | None, tuple[str, str]] = {  # by WMO code
    0: ("clear", "晴"),
    1: ("mainly clear", "晴间多云"),
    2: ("partly cloudy", "多云"),
    3: ("overcast", "阴"),
    45: ("fog", "雾"),
    48: ("freezing fog", "冻雾"),
    **dict.fromkeys((51, 53, 55), ("drizzle", "毛毛雨")),
    **dict.fromkeys((56, 57), ("freezing drizzle", "冻毛毛雨")),
    61: ("light rain", "小雨"),
    63: ("moderate rain", "中雨"),
    65: ("heavy rain", "大雨"),
    **dict.fromkeys((66, 67), ("freezing rain", "冻雨")),
    71: ("light snow", "小雪"),
    73: ("moderate snow", "中雪"),
    75: ("heavy snow", "大雪"),
    77: ("snow grains", "米雪"),
    **dict.fromkeys((80, 81, 82), ("rain showers", "阵雨")),
    **dict.fromkeys((85, 86), ("snow showers", "阵雪")),
    95: ("thunderstorm", "雷雨"),
    **dict.fromkeys((96, 99), ("thunderstorm with hail", "雷雨伴有冰雹")),
}


def geocoder() -> Service:
    shared = setting(_FORECAST.url_variable) and not setting(_GEOCODING.url_variable)
    return _FORECAST if shared else _GEOCODING


def geocode(call: WebCall, name: str, language: str) -> list[JsonObject]:
    reply = _get(call, geocoder(), "/v1/search", {"name": name, "count": _CANDIDATES, "language": language})
    results = reply.get("results") or []  # The field is left out when nothing matches.
    if not isinstance(results, list):
        raise call.unexpected(geocoder())
    return objects(results)[:_CANDIDATES]


def temperature(call: WebCall, latitude: float, longitude: float) -> str:
    reply = _forecast(call, latitude, longitude, {"current": "temperature_2m"})
    return figure(reply["current"]["temperature_2m"])


def report(call: WebCall, place: str, latitude: float, longitude: float) -> WeatherReport:
    wanted = {
        "current": "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m",
        "daily": "weather_code,temperature_2m_min,temperature_2m_max",
        "forecast_days": str(_DAYS),
    }
    reply = _forecast(call, latitude, longitude, wanted)
    now = reply["current"]
    wind = figure(now.get("wind_speed_10m"))
    return WeatherReport(
        source="Open-Meteo.com",
        place=place,
        time=line(now.get("time")).replace("T", " "),
        sky=_sky(call, now.get("weather_code")),
        temperature=figure(now["temperature_2m"]),
        feels_like=figure(now.get("apparent_temperature")),
        humidity=figure(now.get("relative_humidity_2m")),
        wind=wind and call.say(f"wind {wind} km/h", f"风速 {wind} km/h"),
        days=[_day(call, reply.get("daily"), index) for index in range(_DAYS)],
    )


def _day(call: WebCall, daily: object, index: int) -> str:
    return describe_day(
        call,
        date=line(dig(daily, "time", index)),
        sky=_sky(call, dig(daily, "weather_code", index)),
        low=figure(dig(daily, "temperature_2m_min", index)),
        high=figure(dig(daily, "temperature_2m_max", index)),
    )


def _sky(call: WebCall, code: object) -> str:
    return call.say(*_SKIES.get(number(code), ("", "")))


def _forecast(call: WebCall, latitude: float, longitude: float, wanted: Mapping[str, str]) -> JsonObject:
    """A reply that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    reply = _get(call, _FORECAST, "/v1/forecast", {**where, **wanted})
    if number(dig(reply, "current", "temperature_2m")) is None:
        raise call.unexpected(_FORECAST)
    return reply


def _get(call: WebCall, service: Service, path: str, query: Mapping[str, str | float]) -> JsonObject:
    reply = call.request(service, "GET", path, params=query)
    if error := reply.get("error"):
        raise call.refused(service, reply.get("reason") or error)
    return reply
