"""The `weather` and `get_current_temperature` tools."""

import unicodedata

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.web import amap, open_meteo
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.values import line, number


@builtin(aliases=("天气查询工具",), read_only=True)
def weather(city: str, *, context: ToolContext | None = None) -> str:
    """Get a city's current weather and three-day forecast.

    Args:
        city: The city's name.
    """
    call = WebCall(context)
    city = unicodedata.normalize("NFKC", line(city)).strip(" \"'“”.。?!")
    if not any(map(str.isalpha, city)):
        raise ToolError(say("Give the name of a city."))
    lines = amap.report(call, city) or open_meteo.report(call, city)
    return "\n".join(filter(None, lines))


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
    north = number(latitude)
    east = number(longitude)
    if north is None or east is None or abs(north) > 90 or abs(east) > 180:
        raise ToolError(
            say(
                "latitude must be from -90 to 90, and longitude from -180 to 180. Are they swapped?"
            )
        )
    degrees = open_meteo.temperature(call, north, east)
    return say("The current temperature is {}°C. Source: Open-Meteo.com", degrees)
