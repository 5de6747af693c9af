"""Open-Meteo's forecasts."""

from react_agent.tools.web.call import Service, WebCall
from react_agent.tools.web.values import JsonObject, dig, figure, line, number
from react_agent.tools.web.wording import DAYS, describe_day, describe_now, report_of

OPEN_METEO = Service("Open-Meteo", "https://api.open-meteo.com", "OPEN_METEO_BASE_URL")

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


def report(call: WebCall, place: str, latitude: float, longitude: float, note: str) -> str:
    wanted = {
        "current": "temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m",
        "daily": "weather_code,temperature_2m_min,temperature_2m_max",
        "forecast_days": str(DAYS),
    }
    reply = fetch(call, latitude, longitude, wanted)
    current, daily = reply["current"], reply.get("daily")
    wind = figure(current.get("wind_speed_10m"))
    now = describe_now(
        call,
        time=line(current.get("time")).replace("T", " "),
        sky=_sky(call, current.get("weather_code")),
        temperature=figure(current["temperature_2m"]),
        feels_like=figure(current.get("apparent_temperature")),
        humidity=figure(current.get("relative_humidity_2m")),
        wind=wind and call.say(f"wind {wind} km/h", f"风速 {wind} km/h"),
    )
    days = [
        describe_day(
            call,
            date=line(dig(daily, "time", day)),
            sky=_sky(call, dig(daily, "weather_code", day)),
            low=figure(dig(daily, "temperature_2m_min", day)),
            high=figure(dig(daily, "temperature_2m_max", day)),
        )
        for day in range(DAYS)
    ]
    return report_of(call, [place, now, *days, note], "Open-Meteo.com")


def _sky(call: WebCall, code: object) -> str:
    return call.say(*_SKIES.get(number(code), ("", "")))


def fetch(call: WebCall, latitude: float, longitude: float, wanted: dict[str, str]) -> JsonObject:
    """A reply that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    reply = call.request(OPEN_METEO, "GET", "/v1/forecast", params=where | wanted)
    if number(dig(reply, "current", "temperature_2m")) is None:
        raise call.unexpected(OPEN_METEO)
    return reply
