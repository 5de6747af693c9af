"""The decorator for the tools that ship with the package."""

from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar, Unpack

from react_agent.toolkit.tool import ChineseWording, Tool, ToolOptions, define

P = ParamSpec("P")
R = TypeVar("R")


def builtin(
    *,
    zh: str,
    zh_arguments: Mapping[str, str] | None = None,
    aliases: tuple[str, ...] = (),
    **options: Unpack[ToolOptions],
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """`@tool`, with Chinese descriptions and other names. The schema is built at its first use."""
    return lambda function: define(function, ChineseWording(zh, zh_arguments or {}, aliases), **options)
