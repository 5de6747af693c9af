"""The `get_time` tool."""

from datetime import datetime

from react_agent.toolkit.tool import builtin

# strftime's names would follow the process's locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@builtin(read_only=True)
def get_time() -> str:
    """Get the current local date, time and weekday."""
    now = datetime.now().astimezone()
    offset = f"{now:%z}"
    return f"{now:%Y-%m-%d %H:%M:%S}, {_WEEKDAYS[now.weekday()]}, UTC{offset[:3]}:{offset[3:5]}"
