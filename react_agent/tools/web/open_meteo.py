"""Open-Meteo's forecasts."""

from react_agent.tools.web.call import Service, WebCall
from react_agent.tools.web.values import JsonObject, dig, figure, line, number
from react_agent.tools.web.wording import DAYS, describe_day, describe_now, report_of

OPEN_METEO = Service("Open-Meteo", "https://api.open-meteo.com", "OPEN_METEO_BASE_URL")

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
        wind=wind and call.say("wind {} km/h", wind),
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
    return call.say(_SKIES.get(number(code), ""))


def fetch(call: WebCall, latitude: float, longitude: float, wanted: dict[str, str]) -> JsonObject:
    """A reply that holds at least the current temperature."""
    where = {"latitude": f"{latitude:.5f}", "longitude": f"{longitude:.5f}", "timezone": "auto"}
    reply = call.request(OPEN_METEO, "GET", "/v1/forecast", params=where | wanted)
    if number(dig(reply, "current", "temperature_2m")) is None:
        raise call.unexpected(OPEN_METEO)
    return reply
