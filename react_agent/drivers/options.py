"""What one run uses in place of its agent's configuration, when it starts and when it resumes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Generic

from annotated_types import Len, MinLen, Predicate
from typing_extensions import TypedDict, TypeForm, TypeVar

from react_agent.drivers.approval import Approver, Refuse
from react_agent.drivers.config import Config
from react_agent.errors import UsageError
from react_agent.protocols.base import Protocol
from react_agent.providers.model import Model
from react_agent.run.limits import Limits, changed_limits
from react_agent.run.records import Configured, Run
from react_agent.store.journal import Journal
from react_agent.support.checking import Text, Wanted, check
from react_agent.support.text import well_formed
from react_agent.toolkit.langchain import LangChainTool
from react_agent.toolkit.output import Output
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

T = TypeVar("T", default=Any)

ToolLike = Tool | Callable[..., Any] | LangChainTool
Models = str | Model | Sequence[str | Model]
LimitsOption = Annotated[Limits | None, Wanted("a Limits, such as Limits(steps=5)")]
ApproveOption = Annotated[Approver | bool | Refuse | None, Wanted("a function or a bool")]
_SESSION = Annotated[
    str,
    Len(1, 500),
    Predicate(lambda name: name == well_formed(name)),
    Wanted("a name of 1 to 500 characters"),
]
_SOME_MODELS = Annotated[list[Any], MinLen(1), Wanted("a model, or a list of one or more")]
_AGENTS_OWN = ()  # as a run's models: the caller chose the ones that the agent has anyway


class ResumeOptions(TypedDict, Generic[T], total=False):
    """What one run uses in place of the agent's own. None leaves the agent's."""

    model: Models | None
    instructions: str | None
    tools: Iterable[ToolLike | Mapping[str, Any]] | None  # Only `decide` takes bare schemas.
    limits: Limits | None
    output: type[T] | TypeForm[T] | Mapping[str, Any] | None  # the answer's type or JSON Schema
    deps: Any  # reaches tools and hooks as `context.deps`
    session: str | None  # the conversation in the store that the run belongs to


class RunOptions(ResumeOptions[T], total=False):
    """In `resume`, `approve` is an argument of its own."""

    approve: Approver | bool | Refuse | None


def config_for(config: Config, options: RunOptions) -> Config:
    """An agent's configuration with a caller's options, which are checked here."""
    if unknown := options.keys() - RunOptions.__optional_keys__:
        known = ", ".join(RunOptions.__annotations__)
        raise TypeError(f"A run has no option {min(unknown)}. It takes {known}.")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    check("instructions", given.get("instructions"), Text | None)
    check("limits", given.get("limits"), LimitsOption)
    check("approve", given.get("approve"), ApproveOption)

    session = given.get("session")
    if session is not None:
        journal_of_session(session, config.recorder)
    changed = replace(
        config,
        models=models_of(given["model"], config.models) if "model" in given else config.models,
        tools=toolbox_of(given["tools"], config.protocol) if "tools" in given else config.tools,
        output=Output(given["output"]) if "output" in given else None,
        approve=given.get("approve", config.approve),
        deps=given.get("deps"),
        session=session,
    )
    model_names = _AGENTS_OWN if changed.models == config.models else _names(changed.models)
    chosen = Configured(
        instructions=tidy_instructions(given["instructions"]) if "instructions" in given else None,
        tools=_names(changed.tools) if "tools" in given else None,
        models=model_names if "model" in given else None,
        limits=changed_limits(config.limits, given["limits"]) if "limits" in given else None,
        output=changed.output.schema if changed.output else None,
        memory=session if config.host.memory is None else config.host.memory or None,
    )
    return changed.with_run_options(chosen)


def with_recorded_options(config: Config, recorded: Configured, run: Run) -> Config:
    """A run keeps the options that it was started with, unless the caller gives them anew."""
    given = config.per_run
    if given.tools is None and recorded.tools is not None:
        available = Toolbox(run.tools) if run.tools else config.tools
        tools = _found_again(recorded.tools, available.names, "tools")
        config = replace(config, tools=Toolbox(tools))
    if given.models is None and recorded.models:
        by_name = {model.name: model for model in run.models or config.models}
        models = _found_again(recorded.models, by_name, "model")
        config = replace(config, models=models)
    chosen = Configured(
        instructions=_given_or(given.instructions, recorded.instructions),
        tools=_given_or(given.tools, recorded.tools),
        models=_given_or(given.models, recorded.models) or None,
        limits=_own_limits(given, recorded),
        output=_given_or(given.output, recorded.output),
        memory=recorded.memory or config.host.memory or None,
    )
    output = config.output or (None if chosen.output is None else Output(chosen.output))
    return replace(config, output=output, session=run.session).with_run_options(chosen)


def limits_of(config: Config, recorded: Configured) -> Limits:
    """Those that a run has when it is resumed with this configuration."""
    return _own_limits(config.per_run, recorded) or config.limits


def models_of(given: Models, known: Sequence[Model] = ()) -> list[Model]:
    """The name of a `known` model stands for that one, with its address and its options."""
    listed: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    check("model", listed, _SOME_MODELS)
    by_name = {model.name: model for model in reversed(known)}
    models = []
    for each in listed:
        model = each if isinstance(each, Model) else Model(each)
        models.append(model if model is each else by_name.get(model.name, model))
    return models


def toolbox_of(tools: Iterable[Any], protocol: type[Protocol]) -> Toolbox:
    toolbox = Toolbox(tools)
    protocol.check_tools(toolbox)
    return toolbox


def tidy_instructions(instructions: str) -> str:
    return well_formed(instructions).strip()


def journal_of_session(session: str, journal: Journal | None) -> Journal:
    check("session", session, _SESSION)
    if not journal:
        raise UsageError(
            'A session is kept in the store. Give the agent one, as in store="runs.db".'
        )
    return journal


def _own_limits(given: Configured, recorded: Configured) -> Limits | None:
    if given.limits and recorded.limits:
        return changed_limits(recorded.limits, given.limits)
    return given.limits or recorded.limits


def _names(named: Iterable[Tool | Model]) -> tuple[str, ...]:
    return tuple(each.name for each in named)


def _given_or(given: T | None, recorded: T | None) -> T | None:
    return recorded if given is None else given


def _found_again(names: Sequence[str], by_name: Mapping[str, Any], option: str) -> list[Any]:
    """Only the names of a run's own tools and models are recorded."""
    if missing := [name for name in names if name not in by_name]:
        raise UsageError(
            f"This run was given {option.removesuffix('s')}s that the agent does not have: "
            f"{', '.join(missing)}. Pass {option}= again to resume it."
        )
    return [by_name[name] for name in names]
