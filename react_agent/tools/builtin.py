"""The decorator for the tools that ship with the package."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, Unpack

from react_agent.toolkit.tool import Tool, ToolOptions, define

P = ParamSpec("P")
R = TypeVar("R")


def builtin(
    *, aliases: tuple[str, ...] = (), **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """`@tool`, with other names, and descriptions that the catalogue translates. The schema is built late."""
    return lambda function: define(function, aliases, **options)
