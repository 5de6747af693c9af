"""The values of the options that describe an agent.

`defaults.py` fills in those that were not given, `recorded.py` stores them with a run and reads
them back, and `building.py` makes the agent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from react_agent.providers.model import Model

NONE = "none"  # As the value of a repeatable option, it turns off what is saved or recorded.


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """The journal stores these fields by name with each run, so the names must not change."""

    model: str | None = None
    base_url: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    fallbacks: Sequence[str] = ()
    protocol: Any = None
    profile: Any = None
    tools: list[str] = field(default_factory=list)
    mcp: list[str] = field(default_factory=list)
    trust_mcp: bool = False
    trust_mcp_reads: bool = False
    openapi: Sequence[str] = ()
    openapi_urls: Sequence[str] = ()
    openapi_headers: Sequence[str] = field(default=(), repr=False)  # each as NAME=VALUE
    trust_openapi: bool = False
    only_tools: Sequence[str] = ()
    skip_tools: Sequence[str] = ()
    no_tool_search: bool = False
    instructions: str | None = None
    language: Any = None
    prompts: str | None = None
    examples: str | None = None
    workdir: str | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    tool_seconds: float | None = None
    token_budget: int | None = None
    yes: bool = False
    docs: Sequence[str] = ()
    files: Sequence[str] = ()  # all that have been attached to the conversation
    written: Sequence[str] = ()  # the files that earlier turns made, which --docs may read too
    trace: bool = False
    trace_content: bool = False

    def given(self) -> dict[str, Any]:
        """The options that are set, by name. Empty, zero and False count as not given."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        given = {name: value for name, value in values.items() if value}
        if self.instructions is not None:  # Empty instructions beat saved ones too.
            given["instructions"] = self.instructions
        return given

    def to_model(self) -> Model:
        assert self.model, "fill in the defaults first"
        return Model(self.model, base_url=self.base_url, **self.model_options)


def without_none(values: Sequence[str]) -> list[str]:
    return [value for value in values if value != NONE]
