"""Fills in the options that were not given, from what is saved and from the environment."""

import os
from dataclasses import replace
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.environment import holds_saved_key
from react_agent.cli.loading import default_tools
from react_agent.cli.saved import saved_names, saved_options
from react_agent.cli.service_options import WITH_OPENAPI
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.key_scope import may_borrow_address, same_provider
from react_agent.providers.model import Model
from react_agent.providers.vendors.table import vendors_with_keys

# These hand the user's tools and files to any caller, so a server takes no saved value for them.
_OFFERED_TO_CALLERS = {"tools", "mcp", "docs", "workdir", "examples", "openapi", *WITH_OPENAPI}
# The other model options describe one model.
_FOR_EVERY_MODEL = ("temperature", "timeout", "retries")


def with_defaults(options: AgentOptions, *, serving: bool = False) -> AgentOptions:
    """Fill in everything, so that a run records all that it needs to be resumed."""
    # The saved model and its options are always read, to be weighed against those given.
    skipped = options.given().keys() - {"model", "model_options"}
    if serving:
        _report_unused(_OFFERED_TO_CALLERS - skipped)
        skipped |= _OFFERED_TO_CALLERS
    elif options.openapi and list(options.openapi) != _saved_documents():
        skipped |= set(WITH_OPENAPI)
    return _filled_from(options, saved_options(skipped))


def with_saved_model_settings(options: AgentOptions) -> AgentOptions:
    """Fill in only what is saved for the model itself."""
    wanted = {"model", "model_options"}
    if not options.base_url:
        wanted.add("base_url")
    return _filled_from(options, saved_options(saved_names().keys() - wanted))


def with_tools_and_workdir(options: AgentOptions) -> AgentOptions:
    tools = options.tools or default_tools()
    return replace(options, tools=tools, workdir=options.workdir or str(Path.cwd()))


def switched_to(options: AgentOptions, model: str) -> AgentOptions:
    """Change the model. An address belongs to its provider, and fallbacks to their model."""
    if options.model and same_provider(model, options.model):
        fallbacks = options.fallbacks if is_same_model(model, options.model) else ()
        return replace(options, model=model, fallbacks=fallbacks)
    bare = AgentOptions(model=model, model_options=_for_every_model(options.model_options))
    own = with_saved_model_settings(bare)
    return replace(
        options, model=model, base_url=own.base_url, model_options=own.model_options, fallbacks=()
    )


def for_fallback(options: AgentOptions, model: str) -> AgentOptions:
    """The options of a model that stands in for the first one."""
    base_url = options.base_url if may_borrow_address(model, str(options.model)) else None
    shared = _for_every_model(options.model_options)
    return replace(options, model=model, base_url=base_url, model_options=shared)


def is_same_model(first: str, second: str) -> bool:
    """Whether two specs name one model, as `qwen` and `qwen:qwen-plus` do."""
    try:
        return Model(first).name == Model(second).name
    except UsageError:
        return first == second


def _saved_documents() -> list[str]:
    return list(saved_options(saved_names().keys() - {"openapi"}).get("openapi", ()))


def _report_unused(fields: set[str]) -> None:
    unused = [name for field, name in saved_names().items() if field in fields]
    if unused:
        notice = _("A server offers only what its own command names. Saved but not used: {}.")
        print_note(notice.format(", ".join(unused)), "yellow")


def _filled_from(options: AgentOptions, saved: dict[str, Any]) -> AgentOptions:
    saved_model = saved.pop("model", None)
    model, why = (options.model, "") if options.model else _default_model(saved_model)
    if options.base_url and not options.model and model == "local":
        raise UsageError(_("--base-url needs a model. Add one, as in -m openai:NAME."))

    # Leave out what was saved for another model.
    if not (saved_model and may_borrow_address(model, saved_model)):
        saved.pop("base_url", None)
    is_elsewhere = options.base_url and options.base_url != saved.get("base_url")
    if is_elsewhere or not _is_usual_model(options, model, saved_model):
        saved.pop("fallbacks", None)
    model_options = saved.pop("model_options", {})
    if saved_model and not same_provider(model, saved_model):
        model_options = _for_every_model(model_options)

    model_options |= options.model_options
    filled = replace(options, model=model, model_options=model_options, **saved)
    if why:
        name = filled.to_model().name.rstrip(":")
        print_note(_("Model: {}").format(f"{name} ({why})"), "dim")
    return with_tools_and_workdir(filled)


def _is_usual_model(options: AgentOptions, model: str, saved_model: str | None) -> bool:
    """Whether a saved fallback stands in for this model. Any other may be a private one."""
    if saved_model:
        return is_same_model(model, saved_model)
    is_named = options.model or _model_from_environment()
    return not is_named and model != "local"


def _default_model(saved_model: str | None) -> tuple[str, str]:
    """Return the model to use when none is named, and the reason for it."""
    if model := _model_from_environment():
        return model, _("from REACT_AGENT_MODEL")
    if saved_model:
        return saved_model, _("from `react-agent config`")
    variables = vendors_with_keys(os.environ)
    # A key in the environment says more about the user's wish than a saved one.
    unsaved = {vendor: name for vendor, name in variables.items() if not holds_saved_key(name)}
    candidates = unsaved or variables
    if not candidates:
        return "local", _("the embedded model, because no key is set")
    if len(candidates) > 1:
        listing = ", ".join(f"{vendor} ({name})" for vendor, name in candidates.items())
        message = _(
            "Several vendors have a key set: {}. "
            "Choose with -m, REACT_AGENT_MODEL or `config set model`."
        )
        raise UsageError(message.format(listing))
    [(vendor, variable)] = candidates.items()
    why = _("because {} is set").format(variable) if unsaved else _("because its key is saved")
    return vendor, why


def _model_from_environment() -> str:
    return os.environ.get("REACT_AGENT_MODEL", "").strip()


def _for_every_model(model_options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in model_options.items() if name in _FOR_EVERY_MODEL}
