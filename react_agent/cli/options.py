"""The options that commands share, and the agent that they describe."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import click

from react_agent.agent import PROFILES, PROTOCOLS, Agent
from react_agent.cli.approval import ask_user
from react_agent.cli.environment import check_address, default_model
from react_agent.cli.loading import anchored, default_tools, load_tools
from react_agent.cli.terminal import can_ask, say
from react_agent.errors import AuthError, UsageError
from react_agent.prompts import LANGUAGES
from react_agent.providers.model import Model, backend_of
from react_agent.run.limits import Limits
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp import McpTools, sources

Command = TypeVar("Command", bound=Callable[..., Any])

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True)
_POSITIVE = click.FloatRange(0, min_open=True)
_MODEL_OPTIONS = ("temperature", "max_tokens", "context", "thinking", "timeout", "retries", "accept_bare_end")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _model_option(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    chosen = {}
    for item in given:
        name, _, value = (part.strip() for part in item.partition("="))
        if (name := name.replace("-", "_")) not in _MODEL_OPTIONS:
            raise click.BadParameter(f"NAME must be one of {', '.join(_MODEL_OPTIONS)}.")
        try:
            chosen[name] = json.loads(value.lower())
        except ValueError:
            raise click.BadParameter(f"{name} needs a number, true or false, as in {name}=1.") from None
    return chosen


_model_name = click.option(
    "-m", "--model", metavar="PROVIDER:NAME", help="Such as qwen:qwen-plus, ernie or local."
)
_model_settings = together(
    click.option("--base-url", metavar="URL", help="The model's address, up to /chat/completions."),
    click.option(
        "--model-option",
        "model_options",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_model_option,
        help=f"One of {', '.join(_MODEL_OPTIONS)}.",
    ),
    click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="How tools are put to the model."),
    click.option("--profile", type=click.Choice(list(PROFILES)), help="Aids for a small model, or none."),
)
model_options = together(_model_name, _model_settings)
tool_options = together(
    click.option(
        "-t",
        "--tool",
        "tools",
        multiple=True,
        metavar="TOOL",
        callback=lambda context, option, given: [anchored(spec) for spec in given],
        help="A built-in's name, file.py, module:name or none. Repeatable.",
    ),
    click.option(
        "--mcp",
        multiple=True,
        metavar="SERVER",
        callback=lambda context, option, given: list(dict.fromkeys(map(sources.anchored, given))),
        help="Add an MCP server's tools: a command, a URL or an mcpServers file. Repeatable.",
    ),
    click.option("--trust-mcp", is_flag=True, help="Run MCP tools without approval."),
)
agent_settings = together(
    _model_settings,
    tool_options,
    click.option("--instructions", metavar="TEXT", help="Your own words for the system prompt."),
    click.option(
        "--language", type=click.Choice(LANGUAGES), help="Of the prompts; by default the question's."
    ),
    click.option("--prompts", type=_FOLDER, help="Templates that replace the built-in ones."),
    click.option("--workdir", type=_FOLDER, help="Where file tools stay; by default this folder."),
    click.option("--max-steps", type=click.IntRange(1), metavar="N", help="Model replies in a run [10]."),
    click.option("--max-seconds", type=_POSITIVE, metavar="N", help="Time for a run [600]."),
    click.option("--tool-seconds", type=_POSITIVE, metavar="N", help="Time for a tool call [60]."),
    click.option("--token-budget", type=click.IntRange(1), metavar="N", help="Tokens for a run."),
    click.option("-y", "--yes", is_flag=True, help="Approve every call and download without asking."),
)
agent_options = together(_model_name, agent_settings)
json_option = click.option("--json", "json_output", is_flag=True, help="Print the result as JSON.")
pace_options = together(
    click.option(
        "--concurrency", type=click.IntRange(1), default=8, metavar="N", help="How many at once [8]."
    ),
    click.option("--rpm", type=_POSITIVE, metavar="N", help="The most requests in a minute."),
    click.option("--tpm", type=_POSITIVE, metavar="N", help="The most tokens in a minute."),
)
grace_option = click.option(
    "--grace",
    type=click.FloatRange(0),
    default=20,
    metavar="SECONDS",
    help="For running work, on stopping [20].",
)
no_store_option = click.option("--no-store", is_flag=True, help="Record nothing.")


@dataclass(frozen=True, kw_only=True)
class Options:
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

    def settled(self) -> Self:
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
            say(f"Model: {settled._model().name.rstrip(':')} ({why})", "dim")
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

    def over(self, record: dict[str, Any]) -> Self:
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
