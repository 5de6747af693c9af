"""`Agent`: configuration only, so threads and tasks can share one."""

import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Unpack

from typing_extensions import TypedDict, TypeForm, TypeVar

from react_agent.drivers import operations, sync
from react_agent.drivers.approval import Refuse, Verdict
from react_agent.drivers.config import Approver, Config, Hosting, SubAgent
from react_agent.drivers.driver import Driven
from react_agent.drivers.span import Span
from react_agent.errors import UsageError, expect, install_advice
from react_agent.events import Event
from react_agent.prompts import LANGUAGES, Language, load_prompts
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ToolChoice, choice_of
from react_agent.protocols.functions import Functions
from react_agent.protocols.plan import Plan
from react_agent.protocols.react import React
from react_agent.providers.model import Model
from react_agent.run.examples import Examples, load_examples
from react_agent.run.history import checked_content, plain_messages, read_history
from react_agent.run.limits import Limits, changed_limits
from react_agent.run.records import Configured
from react_agent.run.result import Decision, Result, run_of
from react_agent.support.content import Content
from react_agent.support.home import refuse_address
from react_agent.support.text import well_formed
from react_agent.toolkit.langchain import LangChainTool
from react_agent.toolkit.output import Output
from react_agent.toolkit.tool import Tool, tool
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.store.journal import Journal

T = TypeVar("T", default=Any)
Messages = Iterable[Mapping[str, Any]] | None
ToolLike = Tool | Callable[..., Any] | LangChainTool

PROTOCOLS: dict[str, type[Protocol]] = {each.name: each for each in (React, Plan, Functions)}
_LONGEST_SESSION = 500
PROFILES = {"small": True, "lean": False}


class RunOptions(TypedDict, Generic[T], total=False):
    """What one run uses in place of the agent's own. None leaves the agent's."""

    instructions: str | None
    tools: Iterable[ToolLike | Mapping[str, Any]] | None  # only `decide` takes bare schemas
    limits: Limits | None
    output: (
        type[T] | TypeForm[T] | Mapping[str, Any] | None
    )  # the answer's type, or its JSON Schema
    deps: Any  # reaches tools as `context.deps`
    session: str | None  # the conversation in the store that the run belongs to
    hosting: Hosting  # for this package's own front ends


class Agent:
    """A model and its tools.

    Args:
        model: `provider:name`, or a `Model`. In a list, each stands in when those before it are down.
        tools: Tools, or plain typed functions.
        protocol: How tools are put to the model.
        limits: The budget of each run.
        instructions: Your own words, placed first in the system prompt.
        language: The language of the prompts. By default, the question's.
        prompts: A folder of templates that replace the built-in ones of the same names.
        profile: "small" adds the aids that a small model needs. By default, chosen by the model's size.
        examples: Worked runs on these tools, for the model to learn from: a file, or earlier results.
        approve: Decides on calls that need approval: a function of the call, or one verdict for all.
            With none, the run ends as `needs_approval`.
        workdir: The folder that file tools stay in. By default, the current one.
        store: The SQLite file in which runs are recorded, so that they can be resumed.
        trace: Whether to make OpenTelemetry spans. With "content", they hold what was said too.

    Each method that runs, resumes or decides also takes the `RunOptions`, for that run.
    """

    def __init__(
        self,
        model: str | Model | Sequence[str | Model],
        *,
        tools: Iterable[ToolLike] = (),
        protocol: Literal["react", "json", "functions"] = "react",
        limits: Limits | None = None,
        instructions: str | None = None,
        language: Literal["en", "zh"] | None = None,
        prompts: str | os.PathLike[str] | None = None,
        profile: Literal["small", "lean"] | None = None,
        examples: Examples = (),
        approve: Approver | bool | Refuse | None = None,
        workdir: str | os.PathLike[str] | None = None,
        store: str | os.PathLike[str] | None = None,
        trace: bool | Literal["content"] = False,
    ) -> None:
        expect(language in (None, *LANGUAGES), "language", '"en" or "zh"', language)
        expect(protocol in list(PROTOCOLS), "protocol", '"react", "json" or "functions"', protocol)
        expect(profile in (None, *PROFILES), "profile", '"small" or "lean"', profile)
        expect(
            callable(approve) or isinstance(approve, bool | Refuse | None),
            "approve",
            "a function or a bool",
            approve,
        )
        self._config = Config(
            models=_models(model),
            tools=_toolbox(tools, PROTOCOLS[protocol]),
            protocol=PROTOCOLS[protocol],
            language=language,
            prompts=load_prompts(_folder("prompts", prompts)),
            small=PROFILES[profile] if profile else None,
            examples=load_examples(examples),
            approve=approve,
            workdir=_folder("workdir", workdir),
            journal=_journal(store),
            trace=_trace(trace),
        ).choosing(_chosen(instructions, limits))

    @property
    def model(self) -> Model:
        """The first model, if there are several."""
        return self._config.models[0]

    @property
    def tools(self) -> list[Tool]:
        return list(self._config.tools)

    @property
    def instructions(self) -> str:
        return self._config.instructions

    @property
    def limits(self) -> Limits:
        return self._config.limits

    @property
    def protocol(self) -> str:
        return self._config.protocol.name

    @property
    def language(self) -> Language | None:
        return self._config.language

    @property
    def store(self) -> "Journal | None":
        """The journal, which can be used as its file's path."""
        return self._config.journal

    def run(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Result[T]:
        """Answer a question: text, or text and image parts. `history` is a list of OpenAI-shaped messages."""
        return sync.run(self._start(question, history, options))

    def stream(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Generator[Event, None, Result[T]]:
        """`run`, as events. Closing the stream stops the run."""
        return sync.stream(self._start(question, history, options))

    def resume(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | None = None,
        **options: Unpack[RunOptions[T]],
    ) -> Result[T]:
        """Go on with a result, a stored run's id, or else the latest unfinished stored run.

        `approve` is the verdict on the call that the run is waiting on.
        """
        return sync.run(self._resume(run, approve, options))

    def resume_stream(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | None = None,
        **options: Unpack[RunOptions[T]],
    ) -> Generator[Event, None, Result[T]]:
        """`resume`, as events."""
        return sync.stream(self._resume(run, approve, options))

    def decide(
        self,
        question: Content | None = None,
        *,
        history: Messages = None,
        tool_choice: ToolChoice = None,
        **options: Unpack[RunOptions],
    ) -> Decision:
        """Get the model's next decision, and run nothing. With no question it goes on from `history`.

        `tools` may hold bare schemas. `tool_choice` is "auto", "none", "required" or a tool's name.
        """
        return sync.run(self._decide(question, history, tool_choice, options))

    async def arun(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Result[T]:
        """The async form of `run`."""
        return await _run_async(self._start(question, history, options), options)

    def astream(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event, None]:
        """The async form of `stream`."""
        return _stream_async(self._start(question, history, options))

    async def aresume(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | None = None,
        **options: Unpack[RunOptions[T]],
    ) -> Result[T]:
        """The async form of `resume`."""
        return await _run_async(self._resume(run, approve, options), options)

    def aresume_stream(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | None = None,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Event, None]:
        """The async form of `resume_stream`."""
        return _stream_async(self._resume(run, approve, options))

    async def adecide(
        self,
        question: Content | None = None,
        *,
        history: Messages = None,
        tool_choice: ToolChoice = None,
        **options: Unpack[RunOptions],
    ) -> Decision:
        """The async form of `decide`."""
        return await _run_async(self._decide(question, history, tool_choice, options), options)

    def as_tool(self, name: str, description: str, *, output: Any = None) -> Tool:
        """This agent as another's tool, with one argument, `task`. It spends that agent's budget."""
        delegate = SubAgent(self._config_for({"output": output}))
        # Running it again is safe, because the child run goes on from its records.
        return tool(delegate, name=name, description=description, idempotent=True)

    def read_session(self, session: str) -> list[dict[str, Any]]:
        """A session's whole conversation, as OpenAI-shaped messages. One that has had no run is empty."""
        from react_agent.store import sessions

        return sessions.messages(*_stored_session(session, self.store))

    def delete_session(self, session: str) -> None:
        """Delete a session's runs and memories."""
        from react_agent.store import sessions

        sessions.delete(*_stored_session(session, self.store))

    def __repr__(self) -> str:
        return f"Agent({self.model.name!r}, tools={[each.name for each in self.tools]})"

    def _start(self, question: Content, history: Messages, options: RunOptions) -> Driven[Result]:
        question, messages = checked_content(question), plain_messages(history)
        read_history(messages)  # a bad message is refused before anything is recorded
        if messages and options.get("session") is not None:
            raise UsageError(
                "A session's history comes from the store. Give `session` or `history`, not both."
            )
        return partial(operations.start, self._config_for(options), question, messages)

    def _resume(
        self, run: Result | str | None, approve: Verdict | None, options: RunOptions
    ) -> Driven[Result]:
        expect(isinstance(run, Result | str | None), "run", "a result or a run's id", run)
        expect(
            isinstance(approve, Verdict | None),
            "approve",
            "True or False, a Refuse or an Edit",
            approve,
        )
        if isinstance(run, Result) and options.get("tools") is None:
            options = options | {"tools": run_of(run).tools}
        config = self._config_for(options)
        if isinstance(run, Result):
            config = replace(config, output=config.output or run_of(run).output)
        return partial(operations.resume, config, run, approve)

    def _decide(
        self,
        question: Content | None,
        history: Messages,
        tool_choice: ToolChoice,
        options: RunOptions,
    ) -> Driven[Decision]:
        if options.get("session") is not None:
            raise UsageError(
                "A decision is not stored, so it has no session. Give history=agent.read_session(...)."
            )
        if (tools := options.get("tools")) is not None:
            made = [Tool.from_schema(each) if isinstance(each, Mapping) else each for each in tools]
            options = options | {"tools": made}
        config, messages = self._config_for(options), plain_messages(history)
        if question is not None:
            messages.append({"role": "user", "content": checked_content(question)})
        conversation = read_history(messages)
        if not any(message["role"] == "user" for message in messages):
            raise UsageError(
                "There is nothing to decide on. Give a question, or a history that has one."
            )
        return partial(
            operations.decide, config, conversation, choice_of(tool_choice, config.tools)
        )

    def _config_for(self, options: RunOptions) -> Config:
        if unknown := options.keys() - RunOptions.__optional_keys__:
            known = ", ".join(name for name in RunOptions.__annotations__ if name != "hosting")
            raise TypeError(f"A run has no option {min(unknown)}. It takes {known}.")
        config, hosting = self._config, options.get("hosting", self._config.hosting)
        chosen, given = (
            _chosen(options.get("instructions"), options.get("limits")),
            options.get("tools"),
        )
        if chosen.limits:
            chosen = replace(chosen, limits=changed_limits(config.limits, chosen.limits))
        tools = config.tools if given is None else _toolbox(given, config.protocol)
        output = None if options.get("output") is None else Output(options["output"])
        if (session := options.get("session")) is not None:
            _stored_session(session, hosting.journal or config.journal)
        names = None if given is None else tuple(each.name for each in tools)
        memory = session if hosting.memory is None else hosting.memory or None
        return config.choosing(
            replace(chosen, tools=names, output=output.schema if output else None, memory=memory),
            output=output,
            deps=options.get("deps"),
            session=session,
            tools=tools,
            models=models_of(self, hosting),
            approve=config.approve if hosting.approve is None else hosting.approve,
            hosting=hosting,
        )


def models_of(agent: Agent, hosting: Hosting) -> list[Model]:
    """The model that a host chose or else the agent's first, and then its stand-ins."""
    first = hosting.model or agent.model
    return [first, *(each for each in agent._config.models[1:] if each is not hosting.model)]


async def _run_async(work: Driven[T], options: RunOptions) -> T:
    from react_agent.drivers import aio  # a sync program need not load asyncio

    return await aio.run(work, options.get("hosting", Hosting()).on_event)


def _stream_async(work: Driven[Result]) -> AsyncGenerator[Event, None]:
    from react_agent.drivers import aio

    return aio.stream(work)


def _models(model: Any) -> list[Model]:
    listed = model if isinstance(model, list | tuple) else [model]
    expect(bool(listed), "model", "a model, or a list of one or more", model)
    return [each if isinstance(each, Model) else Model(each) for each in listed]


def _chosen(instructions: str | None, limits: Limits | None) -> Configured:
    expect(isinstance(instructions, str | None), "instructions", "text", instructions)
    expect(isinstance(limits, Limits | None), "limits", "a Limits, such as Limits(steps=5)", limits)
    return Configured(instructions and well_formed(instructions).strip(), limits=limits)


def _toolbox(tools: Iterable[Any], protocol: type[Protocol]) -> Toolbox:
    toolbox = Toolbox(tools)
    protocol.check_tools(toolbox)
    return toolbox


def _folder(name: str, path: str | os.PathLike[str] | None) -> Path | None:
    if path is None:
        return None
    expect(isinstance(path, str | os.PathLike), name, "a folder's path", path)
    refuse_address(name, path)
    folder = Path(path).expanduser().resolve()
    expect(folder.is_dir(), name, "a folder that exists", os.fspath(path))
    return folder


def _stored_session(session: str, journal: "Journal | None") -> "tuple[Journal, str]":
    is_name = (
        isinstance(session, str)
        and 0 < len(session) <= _LONGEST_SESSION
        and session == well_formed(session)
    )
    expect(is_name, "session", f"a name of 1 to {_LONGEST_SESSION} characters", session)
    if not journal:
        raise UsageError(
            'A session is kept in the store. Give the agent one, as in store="runs.db".'
        )
    return journal, session


def _trace(trace: bool | str) -> Span:
    expect(trace in (True, False, "content"), "trace", 'True, False or "content"', trace)
    if not trace:
        return Span()
    try:
        from react_agent.drivers.tracing import TracedSpan
    except ImportError:
        raise UsageError(install_advice("trace", "Tracing")) from None
    return TracedSpan(has_content=trace == "content")


def _journal(store: str | os.PathLike[str] | None) -> "Journal | None":
    if store is None:
        return None
    from react_agent.store.journal import Journal

    expect(isinstance(store, str | os.PathLike), "store", "a file's path", store)
    refuse_address("store", store)
    return store if isinstance(store, Journal) else Journal(Path(store))
