"""The few tools that the loop knows by what they are for, whatever they have been renamed to."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

from react_agent.toolkit.tool import Tool, function_of

F = TypeVar("F", bound=Callable[..., Any])


class Role(Enum):
    PROGRAM = auto()  # Its one argument is code, which may call the other tools.
    QUESTION = auto()  # The run waits for the user's reply before it is called.
    PLAN = auto()  # Its latest arguments stay in the prompt.
    READER = auto()  # It reads what the prompt has left out.
    FINDER = auto()  # It shows tools that the prompt has not listed.


_ROLES: dict[int, Role] = {}  # by the function's identity, since a user's may not be hashable


def has_role(role: Role) -> Callable[[F], F]:
    """Marks the function of a built-in tool."""

    def mark(function: F) -> F:
        _ROLES[id(function)] = role
        return function

    return mark


def role_of(tool: Tool | None) -> Role | None:
    return _ROLES.get(id(function_of(tool))) if tool else None


def is_calculator(tool: Tool | None) -> bool:
    """It only reads, but it finds nothing. A user's own of this name is taken for one too."""
    return tool is not None and tool.name == "calculator"
