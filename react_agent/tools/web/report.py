"""The weather in words, from either service. A field that it did not give is empty, and is not shown."""

from dataclasses import dataclass

from react_agent.tools.web.call import WebCall


@dataclass(frozen=True, kw_only=True)
class WeatherReport:
    source: str
    place: str
    time: str
    sky: str
    temperature: str
    feels_like: str = ""
    humidity: str
    wind: str
    days: list[str]  # a line for each, from `describe_day`


def describe(call: WebCall, report: WeatherReport, note: str = "") -> str:
    comma, colon = call.say(", ", "，"), call.say(": ", "：")
    now = [
        report.sky,
        f"{report.temperature}°C",
        report.feels_like and call.say(f"feels like {report.feels_like}°C", f"体感 {report.feels_like}°C"),
        report.humidity and call.say(f"humidity {report.humidity}%", f"湿度 {report.humidity}%"),
        report.wind,
    ]
    heading = call.say("Now", "当前") + (f" ({report.time})" if report.time else "")
    source = call.say("Source", "来源") + colon + report.source
    lines = [report.place, heading + colon + comma.join(filter(None, now)), *report.days, note, source]
    return "\n".join(filter(None, lines))


def describe_day(call: WebCall, *, date: str, sky: str, low: str, high: str) -> str:
    span = call.say(f"{low} to {high}°C", f"{low} 至 {high}°C") if low and high else ""
    outlook = call.say(", ", "，").join(filter(None, (sky, span)))
    return date + call.say(": ", "：") + outlook if date and outlook else ""
