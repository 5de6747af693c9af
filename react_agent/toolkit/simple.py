"""Arguments that are only text, numbers and flags, as most tools' are.

They need no pydantic, whose import is a quarter of a short program's time and memory.
"""

import math
from inspect import Parameter
from typing import Any

from react_agent.toolkit.function import Function
from react_agent.toolkit.schema import BadArguments, Schema, has_type, problem

_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


def is_simple(function: Function) -> bool:
    if function.variadic(Parameter.VAR_POSITIONAL) or function.variadic(Parameter.VAR_KEYWORD):
        return False
    try:
        return all(_is_simple(each, function.annotation(each)) for each in function.parameters.values())
    except Exception:  # an annotation that cannot be evaluated, which the typed path explains
        return False


def _is_simple(parameter: Parameter, annotation: object) -> bool:
    default = parameter.default
    is_plain = type(default) is annotation and (not isinstance(default, float) or math.isfinite(default))
    return any(annotation is kind for kind in _TYPES) and (default is parameter.empty or is_plain)


class SimpleArguments:
    def __init__(self, function: Function) -> None:
        notes = function.documentation[1]
        self._properties: dict[str, Schema] = {}
        self._required: list[str] = []
        for name, parameter in function.parameters.items():
            part = self._properties[name] = {"type": _TYPES[function.annotation(parameter)]}
            if parameter.default is parameter.empty:
                self._required.append(name)
            else:
                part["default"] = parameter.default
            if name in notes:
                part["description"] = notes[name]
        self.schema: Schema = {"type": "object", "properties": self._properties}
        if self._required:
            self.schema["required"] = self._required

    def accepts(self, name: str) -> bool:
        return False

    def validate(self, args: dict[str, Any]) -> None:
        problems = [problem([name], "Field required") for name in self._required if name not in args]
        for name, value in args.items():
            if not has_type(value, [kind := self._properties[name]["type"]]):
                problems.append(problem([name], f"Input should be a valid {kind}"))
        if problems:
            raise BadArguments(*problems)

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        floats = {name for name, part in self._properties.items() if part["type"] == "number"}
        return {name: float(value) if name in floats else value for name, value in args.items()}
