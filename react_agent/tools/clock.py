"""The `get_time` tool."""

from datetime import datetime

from react_agent.support.language import say, to_say
from react_agent.toolkit.tool import builtin

# strftime's names would follow the process's locale.
_WEEKDAYS = (
    to_say("Monday"),
    to_say("Tuesday"),
    to_say("Wednesday"),
    to_say("Thursday"),
    to_say("Friday"),
    to_say("Saturday"),
    to_say("Sunday"),
)


@builtin(read_only=True)
def get_time() -> str:
    """Get the current local date, time and weekday."""
    now = datetime.now().astimezone()
    offset = f"{now:%z}"
    weekday = say(_WEEKDAYS[now.weekday()])
    return f"{now:%Y-%m-%d %H:%M:%S}, {weekday}, UTC{offset[:3]}:{offset[3:5]}"
