"""A tool whose function gets exactly the arguments that the model gave."""

from functools import cached_property
from typing import Any

from react_agent.toolkit.declared import DeclaredArguments
from react_agent.toolkit.tool import Tool


class OperationTool(Tool):
    @cached_property
    def _arguments(self) -> DeclaredArguments:
        return _ExactArguments(self._function, self._args_schema)


class _ExactArguments(DeclaredArguments):
    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        """A default is the service's to apply: in a PATCH, it would overwrite what is stored."""
        return dict(args)
