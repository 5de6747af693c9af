"""Finds a name in one of the suite's tables."""

from collections.abc import Mapping
from typing import TypeVar

from react_agent.errors import ToolError

T = TypeVar("T")


def look_up(table: Mapping[str, T], name: str, missing: str) -> T:
    """As forgiving as a decent real service: case and a leading "the" do not matter."""
    wanted = name.strip().casefold().removeprefix("the ")
    for key, value in table.items():
        if key.casefold() == wanted:
            return value
    raise ToolError(missing.format(name))
