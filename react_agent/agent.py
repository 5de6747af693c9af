"""`Agent`: configuration only, so threads and tasks can share one."""

import copy
import os
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Unpack

from annotated_types import MaxLen
from typing_extensions import TypeVar

from react_agent.drivers import aio, deciding, operations, sync
from react_agent.drivers.approval import Approver, Edit, Refuse, UserReply, Verdict
from react_agent.drivers.config import Config, SubAgent
from react_agent.drivers.driver import Driven
from react_agent.drivers.hooks import Hook
from react_agent.drivers.host import Host
from react_agent.drivers.options import (
    ApproveOption,
    LimitsOption,
    Models,
    ResumeOptions,
    RunOptions,
    ToolLike,
    config_for,
    journal_of_session,
    models_of,
    tidy_instructions,
    toolbox_of,
)
from react_agent.drivers.span import Span
from react_agent.errors import UsageError, install_advice
from react_agent.events import Event
from react_agent.prompts import Language, load_prompts
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ToolChoice, choice_of
from react_agent.protocols.functions import Functions
from react_agent.protocols.plan import Plan
from react_agent.protocols.react import React
from react_agent.providers.model import Model
from react_agent.run.examples import Examples, load_examples
from react_agent.run.history import checked_content, plain_messages, read_history
from react_agent.run.limits import MAX_QUESTION, Limits
from react_agent.run.result import Decision, Result
from react_agent.store import sessions
from react_agent.store.journal import Journal
from react_agent.support.checking import (
    Flag,
    Instance,
    PathLike,
    Text,
    Wanted,
    check,
    checks_arguments,
)
from react_agent.support.content import Content
from react_agent.support.home import refuse_address
from react_agent.support.text import well_formed
from react_agent.toolkit.tool import Tool, tool

T = TypeVar("T", default=Any)
Messages = Iterable[Mapping[str, Any]] | None

PROTOCOLS: dict[str, type[Protocol]] = {each.name: each for each in (React, Plan, Functions)}
PROFILES = {"small": True, "lean": False}

_RUN = Annotated[Any, Instance((Result, str, type(None))), Wanted("a result or a run's id")]
_VERDICT = Annotated[
    Any, Instance((bool, Refuse, Edit, type(None))), Wanted("True or False, a Refuse or an Edit")
]
_REPLY = Annotated[
    Annotated[Text, MaxLen(MAX_QUESTION)] | None,
    Wanted(f"text of at most {MAX_QUESTION:,} characters"),
]


class Agent:
    """A model, its tools and its settings. It keeps no state, so threads and tasks can share one.

    Args:
        model: A name such as "qwen:qwen-plus", or a `Model`. In a list, each later model takes over
            when those before it are down or out of quota.
        tools: The tools that the model may call. Each is a `Tool`, a typed function or a LangChain
            tool.
        protocol: The format of the model's calls. "react" uses text labels and works with any chat
            model, "json" uses one JSON object, and "functions" uses native function calling.
        limits: The most that each run may use. By default, `Limits()`.
        instructions: Your own text, which is placed first in the system prompt.
        language: The language of the prompts. By default, it is the question's language.
        prompts: A folder of templates that replace the built-in ones of the same names.
        profile: "small" adds the examples and checks that a small model needs, and "lean" leaves
            them out. By default, the model's size decides.
        examples: Worked runs for the model to learn from, as a file or as earlier results.
        approve: Decides on the calls that need approval. Give one verdict for all of them, or a
            sync or async function that takes a `ToolCall` and returns a verdict. A verdict is True,
            False, a `Refuse` or, from a function, an `Edit`. By default, the run pauses as
            `needs_approval`.
        hooks: Your own `Hook` objects, which can see and change each request, call, result and
            answer. They run in the order given.
        workdir: The folder that the file tools stay in. By default, the current folder.
        store: The journal in which runs are recorded, so that they can be resumed: the path of a
            SQLite file, or a postgresql:// address. By default, nothing is recorded.
        trace: Whether to make OpenTelemetry spans. With "content", they also hold the prompts,
            replies, arguments and results.
        today: The date that the model is told. By default, the day on which each run starts.
        tool_search: Whether to list only the likeliest tools when there are too many, and let the
            model search for the rest. With False, every tool is listed.

    Raises:
        UsageError: An argument cannot be used. The message says which, and why.
    """

    @checks_arguments(but=("model", "tools", "examples"))
    def __init__(
        self,
        model: Models,
        *,
        tools: Iterable[ToolLike] = (),
        protocol: Literal["react", "json", "functions"] = "react",
        limits: LimitsOption = None,
        instructions: Text | None = None,
        language: Literal["en", "zh"] | None = None,
        prompts: PathLike | None = None,
        profile: Literal["small", "lean"] | None = None,
        examples: Examples = (),
        approve: ApproveOption = None,
        hooks: Annotated[Sequence[Hook], Wanted("a list of instances of Hook")] = (),
        workdir: PathLike | None = None,
        store: PathLike | None = None,
        trace: Annotated[bool | Literal["content"], Wanted('True, False or "content"')] = False,
        today: Annotated[date | None, Wanted("a date, such as date(2027, 1, 2)")] = None,
        tool_search: Flag = True,
    ) -> None:
        self._config = Config(
            models=models_of(model),
            tools=toolbox_of(tools, PROTOCOLS[protocol]),
            protocol=PROTOCOLS[protocol],
            limits=limits or Limits(),
            instructions=tidy_instructions(instructions or ""),
            language=language,
            prompts=load_prompts(_folder("prompts", prompts)),
            small=PROFILES[profile] if profile else None,
            examples=load_examples(examples),
            approve=approve,
            hooks=tuple(hooks),
            workdir=_folder("workdir", workdir),
            journal=_journal(store),
            trace=_trace(trace),
            today=today,
            tool_search=tool_search,
        )

    @property
    def models(self) -> list[Model]:
        """The agent's model, followed by its fallbacks."""
        return list(self._config.models)

    @property
    def model(self) -> Model:
        """The agent's model, or the first one if it has several."""
        return self._config.models[0]

    @property
    def tools(self) -> list[Tool]:
        """The agent's tools. A plain function has been made into a `Tool`."""
        return list(self._config.tools)

    @property
    def instructions(self) -> str:
        """The agent's instructions, or an empty string if it has none."""
        return self._config.instructions

    @property
    def limits(self) -> Limits:
        """The limits of each run that does not set its own."""
        return self._config.limits

    @property
    def protocol(self) -> str:
        """The format of the model's calls: "react", "json" or "functions"."""
        return self._config.protocol.name

    @property
    def language(self) -> Language | None:
        """The language of the prompts, or None if it follows each question."""
        return self._config.language

    @property
    def store(self) -> Journal | None:
        """The journal, or None. A SQLite journal can be used as the path of its file."""
        return self._config.journal

    def run(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Result[T]:
        """Answer a question, calling tools as the model asks for them.

        The keyword arguments are the run options. They apply to this run alone, and an option that
        is left out or None keeps the agent's own setting.

        Args:
            question: Text, or a list of OpenAI-shaped text and image parts.
            history: The conversation so far, as OpenAI-shaped messages such as `result.messages`.

        Keyword Args:
            model: A model, or a list of them, in place of the agent's model and its fallbacks.
            instructions: Instructions in place of the agent's.
            tools: Tools in place of the agent's.
            limits: A `Limits`. Only the limits that it names are changed.
            output: A type that pydantic can validate, or a JSON Schema. The answer must fit it, and
                `result.output` holds the value.
            deps: Any object of yours. Tools and hooks get it as `context.deps`. It is never stored
                or shown to the model.
            session: The name of a conversation in the journal, which takes the place of `history`.
            approve: A verdict or a function in place of the agent's `approve`.

        Returns:
            The result. Check its `status`, because a run that gives up or pauses does not raise.

        Raises:
            UsageError: The question, the history or an option cannot be used.
            ServiceError: The model's service failed, and no retry or fallback helped.
            StoreError: The journal cannot be used, or the session stayed busy for too long.
        """
        return sync.run(self._start(question, history, options))

    def stream(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Generator[Event, None, Result[T]]:
        """Do what `run` does, with the same arguments, and yield events as the run goes on.

        The first event is `Started`, and the last is `Finished`, which holds the result. The run
        advances only while you read the stream, and closing the stream stops it.
        """
        return sync.stream(self._start(question, history, options))

    def resume(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | Approver | None = None,
        reply: str | None = None,
        **options: Unpack[ResumeOptions[T]],
    ) -> Result[T]:
        """Continue a run that was paused, was interrupted, or gave up at a limit.

        Finished requests and tool calls are not repeated. The run keeps the options that it started
        with, except `deps` and `approve`, which you must give again.

        Args:
            run: A result, or the id of a run in the journal. By default, the journal's latest
                unfinished run.
            approve: A verdict on the call that is waiting: True, False, a `Refuse` or an `Edit`. Or
                a function, which decides on that call and on later ones.
            reply: The user's answer to the question that `ask_user` asked.
            **options: The run options of `run`. To continue a run that gave up at a limit, give a
                higher one in `limits`.

        Returns:
            The result of the whole run. If the run had already ended, that is its earlier result.

        Raises:
            UsageError: There is no such run, or the verdict or the reply does not fit it.
            RunBusyError: Another thread or process is working on the run.
            ServiceError: The model's service failed, and no retry or fallback helped.
        """
        return sync.run(self._resume(run, approve, reply, options))

    def resume_stream(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | Approver | None = None,
        reply: str | None = None,
        **options: Unpack[ResumeOptions[T]],
    ) -> Generator[Event, None, Result[T]]:
        """Do what `resume` does, with the same arguments, and yield events as `stream` does."""
        return sync.stream(self._resume(run, approve, reply, options))

    def decide(
        self,
        question: Content | None = None,
        *,
        history: Messages = None,
        tool_choice: ToolChoice = None,
        **options: Unpack[RunOptions],
    ) -> Decision:
        """Ask the model what it would do next. No tool is run, and nothing is recorded.

        Args:
            question: Text, or a list of text and image parts. If it is left out, the model
                continues from `history`.
            history: The conversation so far, as OpenAI-shaped messages.
            tool_choice: "auto" lets the model choose, and is the default. "none" asks for an
                answer, "required" asks for a call, and a tool's name asks for a call of that tool.
            **options: The run options of `run`, except `session`. Here, `tools` may also hold
                OpenAI function definitions.

        Returns:
            The calls that the model wants to make, or its answer.

        Raises:
            UsageError: There is no question to decide on, or an argument cannot be used.
            ServiceError: The model's service failed, and no retry or fallback helped.
        """
        return sync.run(self._decide(question, history, tool_choice, options))

    async def arun(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions[T]]
    ) -> Result[T]:
        """The async form of `run`."""
        return await self._run_async(self._start(question, history, options))

    def astream(
        self, question: Content, *, history: Messages = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event, None]:
        """The async form of `stream`."""
        return aio.stream(self._start(question, history, options))

    async def aresume(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | Approver | None = None,
        reply: str | None = None,
        **options: Unpack[ResumeOptions[T]],
    ) -> Result[T]:
        """The async form of `resume`."""
        return await self._run_async(self._resume(run, approve, reply, options))

    def aresume_stream(
        self,
        run: Result | str | None = None,
        *,
        approve: Verdict | Approver | None = None,
        reply: str | None = None,
        **options: Unpack[ResumeOptions],
    ) -> AsyncGenerator[Event, None]:
        """The async form of `resume_stream`."""
        return aio.stream(self._resume(run, approve, reply, options))

    async def adecide(
        self,
        question: Content | None = None,
        *,
        history: Messages = None,
        tool_choice: ToolChoice = None,
        **options: Unpack[RunOptions],
    ) -> Decision:
        """The async form of `decide`."""
        return await self._run_async(self._decide(question, history, tool_choice, options))

    def as_tool(self, name: str, description: str, *, output: Any = None) -> Tool:
        """Make this agent into a tool of another agent. The tool has one argument, `task`.

        This agent keeps its own model, tools and instructions. Its work counts against the calling
        run's limits too, and the calling agent records it and approves its calls.

        Args:
            name: The tool's name.
            description: What this agent can do, in words for the calling agent's model.
            output: A type or a JSON Schema. The tool's result is then JSON that fits it.
        """
        delegate = SubAgent(config_for(self._config, {"output": output}))
        # Running it again is safe, because the child run goes on from its records.
        return tool(delegate, name=name, description=description, idempotent=True)

    def read_session(self, session: str) -> list[dict[str, Any]]:
        """Return a session's whole conversation as OpenAI-shaped messages.

        Args:
            session: The session's name. An unknown name gives an empty list.

        Raises:
            UsageError: The agent has no `store`.
        """
        return sessions.messages(journal_of_session(session, self.store), session)

    def delete_session(self, session: str) -> None:
        """Delete a session's runs and memories from the journal.

        Args:
            session: The session's name.

        Raises:
            UsageError: The agent has no `store`.
            RunBusyError: One of the session's runs is in progress.
        """
        sessions.delete(journal_of_session(session, self.store), session)

    def __repr__(self) -> str:
        return f"Agent({self.model.name!r}, tools={[each.name for each in self.tools]})"

    async def _run_async(self, work: Driven[T]) -> T:
        return await aio.run(work, self._config.host.on_event)

    def _start(self, question: Content, history: Messages, options: RunOptions) -> Driven[Result]:
        question = checked_content(question)
        messages = plain_messages(history)
        read_history(messages)  # A bad message is refused before anything is recorded.
        if messages and options.get("session") is not None:
            raise UsageError(
                "A session's history comes from the store. Give `session` or `history`, not both."
            )
        return partial(operations.start, config_for(self._config, options), question, messages)

    def _resume(
        self,
        run: Result | str | None,
        approve: Verdict | Approver | None,
        reply: str | None,
        options: ResumeOptions,
    ) -> Driven[Result]:
        check("run", run, _RUN)
        approver = approve if callable(approve) else None
        verdict = None if callable(approve) else approve
        check("approve", verdict, _VERDICT)
        check("reply", reply, _REPLY)
        response = verdict if reply is None else UserReply(well_formed(reply))
        config = config_for(self._config, {**options, "approve": approver})
        if isinstance(run, Result):
            return partial(operations.resume_result, config, run, response)
        return partial(operations.resume_by_id, config, run, response)

    def _decide(
        self,
        question: Content | None,
        history: Messages,
        tool_choice: ToolChoice,
        options: RunOptions,
    ) -> Driven[Decision]:
        if options.get("session") is not None:
            raise UsageError(
                "A decision is not stored, so it has no session. "
                "Give history=agent.read_session(...)."
            )
        tools = options.get("tools")
        if tools is not None:
            made = [Tool.from_schema(each) if isinstance(each, Mapping) else each for each in tools]
            options = options | {"tools": made}
        config = config_for(self._config, options)
        messages = plain_messages(history)
        if question is not None:
            messages.append({"role": "user", "content": checked_content(question)})
        conversation = read_history(messages)
        if not any(message["role"] == "user" for message in messages):
            raise UsageError(
                "There is nothing to decide on. Give a question, or a history that has one."
            )
        return partial(deciding.decide, config, conversation, choice_of(tool_choice, config.tools))


# These three are for this package's own front ends, and are not public.


def hosted(agent: Agent, host: Host) -> Agent:
    """The same agent, with its runs recorded and paced as a host needs."""
    twin = copy.copy(agent)
    twin._config = replace(agent._config, host=host)
    return twin


def on_day(agent: Agent, today: date) -> Agent:
    twin = copy.copy(agent)
    twin._config = replace(agent._config, today=today)
    return twin


def config_of(agent: Agent) -> Config:
    return agent._config


def _folder(name: str, path: str | os.PathLike[str] | None) -> Path | None:
    if path is None:
        return None
    refuse_address(name, path)
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{name} must be a folder that exists, not {os.fspath(path)!r:.80}.")
    return folder


def _trace(trace: bool | str) -> Span:
    if not trace:
        return Span()
    try:
        from react_agent.drivers.tracing import TracedSpan
    except ImportError:
        raise UsageError(install_advice("trace", "Tracing")) from None
    return TracedSpan(has_content=trace == "content")


def _journal(store: str | os.PathLike[str] | None) -> Journal | None:
    if store is None or isinstance(store, Journal):
        return store
    return Journal(store)
