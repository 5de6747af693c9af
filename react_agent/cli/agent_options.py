"""Holds the values of the shared options, and builds the agent that they describe."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from gettext import gettext as _
from pathlib import Path
from typing import Any, Literal, Self

from react_agent.agent import Agent
from react_agent.cli.approval import ask_approval
from react_agent.cli.documents import Documents, update_index
from react_agent.cli.environment import (
    check_address,
    check_mcp_addresses,
    default_model,
    values_for_mcp,
)
from react_agent.cli.loading import default_tools, load_tools
from react_agent.cli.options import NONE
from react_agent.cli.saved import listed, saved_names, saved_options
from react_agent.cli.terminal import can_ask, print_note, stdout_to_stderr
from react_agent.cli.tracing import start_tracing
from react_agent.cli.withheld import record_of, restored
from react_agent.errors import AuthError, UsageError
from react_agent.providers.key_scope import url_variables
from react_agent.providers.model import Model, backend_of
from react_agent.run.limits import Limits
from react_agent.run.records import Run
from react_agent.run.state import State
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun
from react_agent.support.secrets import possible_secrets
from react_agent.toolkit.tool import Tool
from react_agent.tools import search_files
from react_agent.tools.mcp import specs
from react_agent.tools.mcp.tools import McpTools

_NEVER_RECORDED = ("yes", "trust_mcp", "trace", "trace_content")
# These hand the user's tools and files to any caller, so a server takes no saved value for them.
_OFFERED = {"tools", "mcp", "docs", "workdir", "examples"}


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
    docs: Sequence[str] = field(default=(), repr=False)
    written: Sequence[str] = field(default=(), repr=False)  # by earlier turns, for --docs
    trace: bool = field(default=False, repr=False)
    trace_content: bool = field(default=False, repr=False)

    def with_defaults(self, *, serving: bool = False) -> Self:
        """Fill in what is saved, and what depends on the environment, so that it is recorded for resuming."""
        given = self._given().keys() - {"model", "model_options"}
        if serving and (
            unused := [name for key, name in saved_names().items() if key in _OFFERED - given]
        ):
            notice = _("A server offers only what its own command names. Saved but not used: {}.")
            print_note(notice.format(", ".join(unused)), "yellow")
        return self._filled_from(saved_options(given | _OFFERED if serving else given))

    def with_saved_settings(self) -> Self:
        """Fill in only what is saved for the model itself."""
        wanted = (
            {"model", "model_options"} if self.base_url else {"model", "model_options", "base_url"}
        )
        return self._filled_from(saved_options(saved_names().keys() - wanted))

    def _filled_from(self, saved: dict[str, Any]) -> Self:
        saved_model = saved.pop("model", None)
        model, why = (self.model, "") if self.model else default_model(saved_model)
        if self.base_url and not self.model and model == "local":
            raise UsageError(_("--base-url needs a model. Add one, as in -m openai:NAME."))
        if "base_url" in saved and not (saved_model and _shares_address(model, saved_model)):
            del saved["base_url"]
        if not self._is_default_model(model, saved_model, saved.get("base_url")):
            saved.pop("fallbacks", None)
        model_options = saved.pop("model_options", {})
        if url_variables(model) != url_variables(saved_model or model):
            model_options = _for_every_model(model_options)
        complete = replace(
            self, model=model, model_options=model_options | self.model_options, **saved
        )._completed()
        if why:
            print_note(
                _("Model: {}").format(f"{complete._model().name.rstrip(':')} ({why})"), "dim"
            )
        return complete

    def _is_default_model(
        self, model: str, saved_model: str | None, saved_address: str | None
    ) -> bool:
        """Whether a saved fallback stands in for this model. Any other may be a private one."""
        if self.base_url and self.base_url != saved_address:
            return False
        if saved_model:
            return is_same_model(model, saved_model)
        is_named = self.model or os.environ.get("REACT_AGENT_MODEL", "").strip()
        return not is_named and model != "local"

    def _completed(self) -> Self:
        return replace(
            self, tools=self.tools or default_tools(), workdir=self.workdir or str(Path.cwd())
        )

    def journal(self, *, attended: bool = True) -> Journal:
        """Open the command's journal, which will record these options with each new run."""
        return Journal(options=self.to_record() | ({} if attended else {"unattended": True}))

    def to_record(self) -> dict[str, Any]:
        """Return the options that may be stored, which leaves out secrets, blanket approvals and tracing."""
        record = {
            name: value for name, value in self._given().items() if name not in _NEVER_RECORDED
        }
        record["model"] = self._model().name
        return record_of(record)

    def to_resume(self, run: ListedRun) -> Self:
        """Take each option that was not given from a recorded run, not from what is saved."""
        given, record = self._given(), dict(run.options or {})
        if not (self.model or "model" in record):
            raise UsageError(
                f"Run {run.id} was started from Python. Resume it there, or give its -m and -t here."
            )
        if self.model and url_variables(self.model) != url_variables(
            record.get("model", self.model)
        ):
            record["withheld"] = set(record.get("withheld", ())) - {"base_url", "extra_body"}
        record = restored(record, given)
        record["docs"] = listed(record.get("docs", []))  # An older run has one, as text.
        past = type(self)(
            **{each.name: record[each.name] for each in fields(self) if each.name in record}
        )
        past = past.switched_to(self.model or record["model"])
        given["model_options"] = past.model_options | self.model_options
        return replace(past, **given)._completed()

    def after(self, turns: Iterable[Run]) -> Self:
        """With --docs, the files that these earlier turns made can be read too."""
        created = {path for run in turns for path in State(run.records).created}
        return replace(self, written=sorted({*self.written, *created})) if self.docs else self

    def switched_to(self, model: str) -> Self:
        """The address belongs to its provider, and the fallbacks belong to their model."""
        if self.model and url_variables(model) == url_variables(self.model):
            fallbacks = self.fallbacks if is_same_model(model, self.model) else ()
            return replace(self, model=model, fallbacks=fallbacks)
        own = type(self)(
            model=model, model_options=_for_every_model(self.model_options)
        ).with_saved_settings()
        return replace(
            self, model=model, base_url=own.base_url, model_options=own.model_options, fallbacks=()
        )

    def ready_model(self) -> Model:
        """Download and load the model now, since a download may need the user's consent."""
        model = self._model()
        if not self.base_url:
            secrets = possible_secrets(self.model_options.get("extra_body"))
            check_address(model.name, has_key_in_options=bool(secrets))
        backend = backend_of(model)
        backend.assume_yes = self.yes
        try:
            backend.prepare()
        except (
            AuthError
        ) as error:  # No service has been asked yet, so the key is missing, not wrong.
            vendor = model.name.partition(":")[0].removesuffix("-sdk")
            advice = _("To save a key, run: react-agent keys set {}").format(vendor)
            raise UsageError(f"{error}\n{advice}") from None
        return model

    def with_more(self, tools: list[Tool], *, attended: bool = True) -> list[Tool]:
        """Add the tools of --docs, and those of the MCP servers, which run until the command ends."""
        if folders := _named(self.docs):
            tools = Documents(folders, self.written, serves_many=not attended).added_to(tools)
        if not (mcp := _named(self.mcp)):
            return tools
        environ = values_for_mcp | dict(os.environ)
        for source in mcp:
            for server in specs.servers_in(source, environ):
                check_mcp_addresses(server)
        taken = [each.name for each in tools]
        return [*tools, *McpTools(mcp, trust=self.trust_mcp, taken=taken, environ=environ)]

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
            # A mistake in the tools should show before any download.
            tools = self.with_more(load_tools(self.tools), attended=attended)
            trace = self.ready_trace()  # A file of tools may have set up a provider of its own.
            fallbacks = map(self._as_fallback, _named(self.fallbacks))
            models = [each.ready_model() for each in [self, *fallbacks]]
        if _named(self.docs) or search_files in tools:
            update_index(_named(self.docs) or [self.workdir or "."])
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
        return replace(
            self, model=model, base_url=self.base_url if is_there else None, model_options=shared
        )

    def _model(self) -> Model:
        assert self.model, "call with_defaults first"
        return Model(self.model, base_url=self.base_url, **self.model_options)

    def _given(self) -> dict[str, Any]:
        given = {each.name: value for each in fields(self) if (value := getattr(self, each.name))}
        if self.instructions is not None:  # Empty instructions beat saved ones too.
            given["instructions"] = self.instructions
        return given


def is_same_model(first: str, second: str) -> bool:
    """Whether two specs name one model, as `qwen` and `qwen:qwen-plus` do."""
    try:
        return Model(first).name == Model(second).name
    except UsageError:
        return first == second


def _named(values: Sequence[str]) -> list[str]:
    return [value for value in values if value != NONE]


def _for_every_model(options: dict[str, Any]) -> dict[str, Any]:
    """The other model options describe one model."""
    return {
        name: value
        for name, value in options.items()
        if name in ("temperature", "timeout", "retries")
    }


def _shares_address(model: str, other: str) -> bool:
    """A model gets another's --base-url only if it has none of its own, and the same provider and key."""
    variables = url_variables(model)
    return variables == url_variables(other) and not any(map(os.environ.get, variables))
