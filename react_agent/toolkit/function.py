"""What can be learnt from any callable: its name, its documentation and its parameters."""

import inspect
import re
import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from types import FrameType, SimpleNamespace
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.toolkit.context import ToolContext


class Function:
    """A function, a bound method, a partial or a callable object, examined at first use."""

    def __init__(self, target: Callable[..., Any]) -> None:
        if not callable(target):
            raise UsageError(
                phrase(
                    'A tool needs a function, not {!r}. To name one, use @tool(name="...").', target
                )
            )
        self.target = target
        self._bound: set[str] = set()
        while isinstance(target, partial):
            self._bound |= target.keywords.keys()
            target = target.func
        self._inner = target
        is_object = not (inspect.isroutine(target) or inspect.isclass(target))
        self._code = type(target).__call__ if is_object else target  # what has the annotations
        inner_name = getattr(target, "__name__", type(target).__name__)
        self.name: str = getattr(self.target, "__name__", inner_name)
        self.is_async = inspect.iscoroutinefunction(self._code)

    @cached_property
    def documentation(self) -> tuple[str, dict[str, str]]:
        """The docstring's description, and what it says of each parameter."""
        import docstring_parser

        text = self._code.__doc__ or inspect.getdoc(self._inner) or ""
        try:
            parsed = docstring_parser.parse(text)
        except Exception:  # It trips over some sections that only resemble a known style.
            return inspect.cleandoc(text), {}
        notes = {
            note.arg_name: " ".join(note.description.split())
            for note in parsed.params
            if note.description
        }
        return (parsed.description or "").strip(), notes

    @cached_property
    def _all_parameters(self) -> list[Parameter]:
        try:
            return list(inspect.signature(self.target).parameters.values())
        except ValueError:  # Some functions written in C have no signature.
            return [
                Parameter("args", Parameter.VAR_POSITIONAL),
                Parameter("kwargs", Parameter.VAR_KEYWORD),
            ]

    @cached_property
    def context_names(self) -> list[str]:
        return [parameter.name for parameter in self._all_parameters if self._is_context(parameter)]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The named parameters that the model may set, and so not those that a partial binds."""
        return {
            parameter.name: parameter
            for parameter in self._all_parameters
            if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
            and parameter.name not in (*self._bound, *self.context_names)
        }

    def variadic(self, kind: object) -> Parameter | None:
        """The function's *args or its **kwargs, if it has that kind."""
        return next((each for each in self._all_parameters if each.kind is kind), None)

    @property
    def takes_nothing(self) -> bool:
        return not self.parameters and self.variadic(Parameter.VAR_KEYWORD) is None

    def accepts(self, name: str) -> bool:
        if name in self._bound or name in self.context_names:
            return False
        return name in self.parameters or self.variadic(Parameter.VAR_KEYWORD) is not None

    def annotation(self, parameter: Parameter) -> Any:
        """The parameter's type. Each is resolved alone, so one unknown name spoils no other."""
        if parameter.annotation is Parameter.empty:
            return Any
        function = inspect.unwrap(self._code)
        module = sys.modules.get(getattr(function, "__module__", ""))
        global_names = getattr(function, "__globals__", getattr(module, "__dict__", {}))
        local_names = _enclosing_names(function)
        holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
        types = typing.get_type_hints(holder, global_names, local_names, include_extras=True)
        return types[parameter.name]

    def with_defaults(self, keywords: dict[str, Any]) -> dict[str, Any]:
        parameters = self.parameters.items()
        defaults = {
            name: each.default for name, each in parameters if each.default is not each.empty
        }
        return defaults | keywords

    def call(self, keywords: dict[str, Any], context: ToolContext) -> Any:
        keywords = keywords | dict.fromkeys(self.context_names, context)
        positional = [
            keywords.pop(parameter.name, None)
            for parameter in self._all_parameters
            if parameter.kind is Parameter.POSITIONAL_ONLY
        ]
        return self.target(*positional, **keywords)

    def _is_context(self, parameter: Parameter) -> bool:
        with suppress(Exception):
            annotation = self.annotation(parameter)
            options = (annotation, *typing.get_args(annotation))
            return any(ToolContext in (each, typing.get_origin(each)) for each in options)
        # It may have been imported for the type checker only.
        return re.search(r"\bToolContext\b", str(parameter.annotation)) is not None


def _enclosing_names(function: object) -> dict[str, Any]:
    """The locals of the running functions round this one, which its annotations may name."""
    qualified_name = getattr(function, "__qualname__", "")
    names: dict[str, Any] = {}
    frame: FrameType | None = inspect.currentframe()
    while frame is not None and "<locals>" in qualified_name:
        if qualified_name.startswith(f"{frame.f_code.co_qualname}.<locals>."):
            names = dict(frame.f_locals) | names
        frame = frame.f_back
    return names
