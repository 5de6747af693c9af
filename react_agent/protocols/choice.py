"""What the next reply may do: call any tool, call one tool, or only answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from react_agent.errors import UsageError
from react_agent.toolkit.toolbox import Toolbox


@dataclass(frozen=True, slots=True)
class Choice:
    """What the next reply may do."""

    tools: tuple[str, ...] | None = None  # None for any
    may_answer: bool = True
    yes_or_no: bool = False

    @property
    def demand(self) -> str | None:
        """As OpenAI's `tool_choice`: "none", "required" or a name."""
        if self.may_answer:
            return "none" if self.tools == () else None
        return self.tools[0] if self.tools and len(self.tools) == 1 else "required"

    def allows(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools


ANYTHING = Choice()
ONLY_ANSWER = Choice(tools=())
YES_OR_NO = Choice(tools=(), yes_or_no=True)
ToolChoice = str | Mapping[str, Any] | None


def choice_of(tool_choice: ToolChoice, tools: Toolbox) -> Choice:
    """Read OpenAI's `tool_choice`, in its present shape or its legacy one."""
    name: object = tool_choice or "auto"
    if isinstance(name, Mapping):
        named = name.get("function", name)
        name = named.get("name") if isinstance(named, Mapping) else None
    if name == "auto":
        return ANYTHING
    if name == "none":
        return ONLY_ANSWER
    if name == "required" and tools:
        return Choice(may_answer=False)
    if isinstance(name, str) and name in tools.names:
        return Choice(tools=(tools.names[name].name,), may_answer=False)
    raise UsageError(
        'tool_choice must be "auto", "none", or else "required" or a name, given tools, '
        f"not {tool_choice!r:.80}."
    )
