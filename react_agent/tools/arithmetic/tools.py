"""The `calculator` tool."""

import json
from typing import Any

from react_agent.errors import ToolError
from react_agent.support.language import say, to_say
from react_agent.toolkit.tool import builtin
from react_agent.tools.arithmetic.display import show
from react_agent.tools.arithmetic.parser import evaluate
from react_agent.tools.arithmetic.values import from_data

# `variables` is accepted but not advertised. A small model under a grammar fills in every field
# that it is offered. And with one argument on show, a bare `Action Input: 1+1` has one meaning.
_SCHEMA = {
    "type": "object",
    "properties": {
        "expression": {"type": "string", "description": to_say("Numbers and operators only.")}
    },
    "required": ["expression"],
}


@builtin(aliases=("计算器工具",), args_schema=_SCHEMA, read_only=True)
def calculator(expression: str, variables: dict[str, float | list[float]] | None = None) -> str:
    """Work out a math expression exactly. Knows + - * / ** % and functions like sqrt, log, sin."""
    try:
        values = {name: from_data(name, value) for name, value in _mapping(variables).items()}
        return show(evaluate(expression, values))
    except ZeroDivisionError:
        raise ToolError(say("Division by zero.")) from None
    except OverflowError:
        raise ToolError(say("A number is too large or too small to work with.")) from None


def _mapping(variables: Any) -> dict[str, Any]:
    try:
        if variables and isinstance(variables, str):
            variables = json.loads(variables)
        return dict(variables or {})
    except (TypeError, ValueError, RecursionError):
        raise ToolError(
            say('variables must be an object, such as {"a": 2, "b": [1, 2, 3]}.')
        ) from None
