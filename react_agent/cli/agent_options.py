"""Holds the values of the shared options, and builds the agent that they describe."""

import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from react_agent.agent import Agent
from react_agent.cli.approval import ask_user
from react_agent.cli.environment import check_address, default_model
from react_agent.cli.loading import default_tools, load_tools
from react_agent.cli.terminal import can_ask, print_note
from react_agent.errors import AuthError, UsageError
from react_agent.providers.model import Model, backend_of
from react_agent.run.limits import Limits
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp import McpTools, sources


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """Runs are recorded with these, by these names."""

    model: str | None = None
    base_url: str | None = None
    model_options: dict[str, Any] = field(default_factory=dict)
    protocol: Any = None
    profile: Any = None
    tools: list[str] = field(default_factory=list)
    mcp: list[str] = field(default_factory=list)
    trust_mcp: bool = False
    instructions: str | None = None
    language: Any = None
    prompts: str | None = None
    workdir: str | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    tool_seconds: float | None = None
    token_budget: int | None = None
    yes: bool = False

    def with_defaults(self) -> Self:
        """With the choices made that depend on the environment, so that a resumed run makes the same."""
        model, why = (self.model, "") if self.model else default_model()
        if self.base_url and not self.model and model == "local":
            raise UsageError("--base-url needs a model. Add one, as in -m openai:NAME.")
        settled = replace(
            self,
            model=model,
            tools=self.tools or default_tools(),
            workdir=self.workdir or os.fspath(Path.cwd()),
        )
        if why:
            print_note(f"Model: {settled._model().name.rstrip(':')} ({why})", "dim")
        return settled

    def to_record(self) -> dict[str, Any]:
        """What may be kept: no secret, and no blanket approval."""
        record = {name: value for name, value in self._given().items() if name not in ("yes", "trust_mcp")}
        record["model"] = self._model().name
        if self.base_url and ((url := urlsplit(self.base_url)).query or "@" in url.netloc):
            record["withheld"] = ["base_url"]
            del record["base_url"]
        if not all(map(sources.may_be_recorded, self.mcp)):
            record.setdefault("withheld", []).append("mcp")
            del record["mcp"]
        return record

    def filled_from(self, record: dict[str, Any]) -> Self:
        """These options, with a recorded run's in the gaps."""
        given, record = self._given(), dict(record)
        # An address belongs to its model, and another vendor's key must not be sent there.
        if self.model and self.model.partition(":")[0] != record.get("model", "").partition(":")[0]:
            record |= {"base_url": None, "withheld": set(record.get("withheld", ())) - {"base_url"}}
        for name in record.pop("withheld", ()):
            if name not in given:
                flag = f"--{name.replace('_', '-')}"
                raise UsageError(
                    f"The {flag} of this run may hold a secret, so it was not recorded. Give it again."
                )
        known = {each.name for each in fields(self)}
        return type(self)(**{name: value for name, value in record.items() if name in known} | given)

    def ready_model(self) -> Model:
        """Fetched and loaded now, since that may have to ask the user."""
        model = self._model()
        if not self.base_url:
            check_address(model.name)
        backend = backend_of(model)
        backend.assume_yes = self.yes
        try:
            backend.prepare()
        except AuthError as error:  # no service has been asked yet
            raise UsageError(str(error)) from None
        return model

    def with_mcp(self, tools: list[Tool]) -> list[Tool]:
        """These tools and those of the MCP servers, which run until the command ends."""
        if not self.mcp:
            return tools
        return [*tools, *McpTools(self.mcp, trust=self.trust_mcp, taken=[each.name for each in tools])]

    def agent(self, store: os.PathLike[str] | None = None, *, attended: bool = True) -> Agent:
        """`attended` lets it ask for approval on the terminal."""
        limits: dict[str, Any] = {
            "steps": self.max_steps,
            "seconds": self.max_seconds,
            "tool_seconds": self.tool_seconds,
            "tokens": self.token_budget,
        }
        tools = self.with_mcp(load_tools(self.tools))  # a mistake here should show before any download
        return Agent(
            self.ready_model(),
            tools=tools,
            protocol=self.protocol or "react",
            limits=Limits(**{name: value for name, value in limits.items() if value is not None}),
            instructions=self.instructions,
            language=self.language,
            prompts=self.prompts,
            profile=self.profile,
            approve=self.yes or (ask_user if attended and can_ask() else None),
            workdir=self.workdir,
            store=store,
        )

    def _model(self) -> Model:
        assert self.model, "settle the options first"
        return Model(self.model, base_url=self.base_url, **self.model_options)

    def _given(self) -> dict[str, Any]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name))}
