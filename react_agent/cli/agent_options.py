"""Holds the values of the shared options, and builds the agent that they describe."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from gettext import gettext as _
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from react_agent.agent import Agent
from react_agent.cli.approval import ask_approval
from react_agent.cli.documents import update_index, with_documents
from react_agent.cli.environment import check_address, default_model
from react_agent.cli.loading import default_tools, load_tools
from react_agent.cli.saved import folder, saved_options
from react_agent.cli.terminal import can_ask, print_note, stdout_to_stderr
from react_agent.cli.tracing import start_tracing
from react_agent.errors import AuthError, UsageError
from react_agent.providers.model import Model, backend_of, url_variables
from react_agent.run.limits import Limits
from react_agent.store.journal import Journal, ListedRun
from react_agent.support.home import home
from react_agent.toolkit.tool import Tool
from react_agent.tools import search_files
from react_agent.tools.mcp import McpTools, sources

_NEVER_RECORDED = ("yes", "trust_mcp", "trace", "trace_content")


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
    # `eval` finds its progress by the repr, which must stay as it was for those who use none of these.
    docs: str | None = field(default=None, repr=False)
    trace: bool = field(default=False, repr=False)
    trace_content: bool = field(default=False, repr=False)

    def with_defaults(self) -> Self:
        """Fill in what is saved, and what depends on the environment, so that it is recorded for resuming."""
        saved = saved_options(self._given().keys() - {"model", "model_options"})
        saved_model = saved.pop("model", None)
        model, why = (self.model, "") if self.model else default_model(saved_model)
        if self.base_url and not self.model and model == "local":
            raise UsageError(_("--base-url needs a model. Add one, as in -m openai:NAME."))
        if "base_url" in saved and not (saved_model and _shares_address(model, saved_model)):
            del saved["base_url"]
        model_options = saved.pop("model_options", {})
        if url_variables(model) != url_variables(saved_model or model):
            model_options = _for_every_model(model_options)
        complete = replace(
            self, model=model, model_options=model_options | self.model_options, **saved
        )._completed()
        if why:
            print_note(_("Model: {}").format(f"{complete._model().name.rstrip(':')} ({why})"), "dim")
        return complete

    def _completed(self) -> Self:
        return replace(self, tools=self.tools or default_tools(), workdir=self.workdir or str(Path.cwd()))

    def journal(self, *, attended: bool = True) -> Journal:
        """Open the command's journal, which will record these options with each new run."""
        return Journal(options=self.to_record() | ({} if attended else {"unattended": True}))

    def to_record(self) -> dict[str, Any]:
        """Return the options that may be stored, which leaves out secrets, blanket approvals and tracing."""
        record = {name: value for name, value in self._given().items() if name not in _NEVER_RECORDED}
        record["model"] = self._model().name
        if self.base_url and ((url := urlsplit(self.base_url)).query or "@" in url.netloc):
            record["withheld"] = ["base_url"]
            del record["base_url"]
        if not all(map(sources.may_be_recorded, self.mcp)):
            record.setdefault("withheld", []).append("mcp")
            del record["mcp"]
        return record

    def to_resume(self, run: ListedRun) -> Self:
        """Take each option that was not given from a recorded run, not from what is saved."""
        given, record = self._given(), dict(run.options or {})
        if not (self.model or "model" in record):
            raise UsageError(
                f"Run {run.id} was started from Python. Resume it there, or give its -m and -t here."
            )
        if self.model and url_variables(self.model) != url_variables(record.get("model", self.model)):
            record |= {"base_url": None, "withheld": set(record.get("withheld", ())) - {"base_url"}}
        for name in record.pop("withheld", ()):
            if name not in given:
                flag = f"--{name.replace('_', '-')}"
                raise UsageError(
                    f"The {flag} of this run may hold a secret, so it was not recorded. Give it again."
                )
        # A journal that the folder's .env points at may have come with the folder.
        if home() != folder().parent and record.get("base_url") and not self.base_url:
            raise UsageError("This folder's .env chose the journal, so give the run's --base-url again.")
        past = type(self)(**{each.name: record[each.name] for each in fields(self) if each.name in record})
        past = past.switched_to(self.model or record["model"])
        given["model_options"] = past.model_options | self.model_options
        return replace(past, **given)._completed()

    def switched_to(self, model: str) -> Self:
        """The address belongs to its provider. So may the fallbacks, which can share it."""
        if self.model and url_variables(model) == url_variables(self.model):
            return replace(self, model=model)
        own = type(self)(model=model, model_options=_for_every_model(self.model_options)).with_defaults()
        return replace(
            self, model=model, base_url=own.base_url, model_options=own.model_options, fallbacks=()
        )

    def ready_model(self) -> Model:
        """Download and load the model now, since a download may need the user's consent."""
        model = self._model()
        if not self.base_url:
            check_address(model.name)
        backend = backend_of(model)
        backend.assume_yes = self.yes
        try:
            backend.prepare()
        except AuthError as error:  # No service has been asked yet, so the key is missing, not wrong.
            vendor = model.name.partition(":")[0].removesuffix("-sdk")
            advice = _("To save a key, run: react-agent keys set {}").format(vendor)
            raise UsageError(f"{error}\n{advice}") from None
        return model

    def with_more(self, tools: list[Tool]) -> list[Tool]:
        """Add the tools of --docs, and those of the MCP servers, which run until the command ends."""
        tools = with_documents(tools, Path(self.docs)) if self.docs else tools
        if not self.mcp:
            return tools
        return [*tools, *McpTools(self.mcp, trust=self.trust_mcp, taken=[each.name for each in tools])]

    def ready_trace(self) -> bool | Literal["content"]:
        """Set up tracing if it was asked for, and return the agent's `trace`."""
        if self.trace or self.trace_content:
            start_tracing()
        return "content" if self.trace_content else self.trace

    def agent(self, store: os.PathLike[str] | None = None, *, attended: bool = True) -> Agent:
        """Build the agent. If it is `attended`, it asks for approval on the terminal."""
        limits: dict[str, Any] = {
            "steps": self.max_steps,
            "seconds": self.max_seconds,
            "tool_seconds": self.tool_seconds,
            "tokens": self.token_budget,
        }
        with stdout_to_stderr():
            tools = self.with_more(load_tools(self.tools))  # A mistake here should show before any download.
            trace = self.ready_trace()  # A file of tools may have set up a provider of its own.
            models = [each.ready_model() for each in [self, *map(self._as_fallback, self.fallbacks)]]
        if self.docs or search_files in tools:
            update_index(Path(self.docs or self.workdir or "."))
        return Agent(
            models,
            tools=tools,
            protocol=self.protocol or "react",
            limits=Limits(**{name: value for name, value in limits.items() if value is not None}),
            instructions=self.instructions,
            language=self.language,
            prompts=self.prompts,
            profile=self.profile,
            examples=self.examples or (),
            approve=self.yes or (ask_approval if attended and can_ask() else None),
            workdir=self.workdir,
            store=store,
            trace=trace,
        )

    def _as_fallback(self, model: str) -> Self:
        is_there = _shares_address(model, str(self.model))
        shared = _for_every_model(self.model_options)
        return replace(self, model=model, base_url=self.base_url if is_there else None, model_options=shared)

    def _model(self) -> Model:
        assert self.model, "call with_defaults first"
        return Model(self.model, base_url=self.base_url, **self.model_options)

    def _given(self) -> dict[str, Any]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name))}


def _for_every_model(options: dict[str, Any]) -> dict[str, Any]:
    """The other model options describe one model."""
    return {name: value for name, value in options.items() if name in ("temperature", "timeout", "retries")}


def _shares_address(model: str, other: str) -> bool:
    """A model gets another's --base-url only if it has none of its own, and the same provider and key."""
    variables = url_variables(model)
    return variables == url_variables(other) and not any(map(os.environ.get, variables))
