"""What the next reply may do: call any tool, call one tool, or only answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from react_agent.errors import UsageError
from react_agent.run.reading import Call
from react_agent.toolkit.toolbox import Toolbox

# The thoughts in `cue.jinja`. The model goes on from "missing", and the others are whole.
# With "none" the reply has no thought.
Cue = Literal[
    "missing",
    "done",
    "look",
    "retry",
    "work",
    "exact",
    "copy",
    "ask",
    "not_yet",
    "unchanged",
    "none",
]


class Offer(NamedTuple):
    """A tool that may be called. Some of its parameters may be held to a few values."""

    tool: str
    values: tuple[tuple[str, tuple[Any, ...]], ...] = ()

    def as_call(self) -> Call:
        """The call, with those of its arguments that can have only one value."""
        return Call(self.tool, {name: own[0] for name, own in self.values if len(own) == 1})


@dataclass(frozen=True, slots=True)
class Choice:
    """What the next reply may do."""

    offers: tuple[Offer, ...] | None = None  # None for any tool
    may_answer: bool = True
    cue: Cue | None = None  # how its thought begins, where a grammar can see to that
    about: str = ""  # the parameter or the figures that the cue speaks of

    @property
    def demand(self) -> str | None:
        """As OpenAI's `tool_choice`: "none", "required" or a name."""
        if self.may_answer:
            return "none" if self.offers == () else None
        return self.offers[0].tool if self.offers and len(self.offers) == 1 else "required"

    def allows(self, tool: str) -> bool:
        return self.offers is None or any(offer.tool == tool for offer in self.offers)


ANYTHING = Choice()
ONLY_ANSWER = Choice(offers=())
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
        return Choice((Offer(tools.names[name].name),), may_answer=False)
    raise UsageError(
        'tool_choice must be "auto", "none", or else "required" or a name, given tools, '
        f"not {tool_choice!r:.80}."
    )
