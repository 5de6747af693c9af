"""`Agent`: configuration only, so threads and tasks can share one."""

import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from react_agent.drivers import sessions, sync
from react_agent.drivers.config import Approver, Config
from react_agent.drivers.driver import Session
from react_agent.errors import UsageError
from react_agent.events import Event
from react_agent.prompts import LANGUAGES, load_prompts
from react_agent.protocols.base import ANYTHING, ONLY_ANSWER, Choice, Protocol
from react_agent.protocols.functions import Functions
from react_agent.protocols.plan import Plan
from react_agent.protocols.react import React
from react_agent.providers.model import Model
from react_agent.run.history import plain_messages, read_history
from react_agent.run.limits import MAX_QUESTION, Limits
from react_agent.run.result import Decision, Result
from react_agent.support.text import well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import Tool, tool
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.store.journal import Journal

T = TypeVar("T")
Messages = Iterable[Mapping[str, Any]] | None
ToolLike = Tool | Callable[..., Any]
ToolChoice = str | Mapping[str, Any] | None

PROTOCOLS: dict[str, type[Protocol]] = {each.name: each for each in (React, Plan, Functions)}
PROFILES = {"small": True, "lean": False}


class Agent:
    """A model and its tools.

    Args:
        model: `provider:name`, or a `Model`.
        tools: Tools, or plain typed functions.
        protocol: How tools are put to the model.
        limits: The budget of each run.
        instructions: Your own words, placed first in the system prompt.
        language: The language of the prompts. By default, the question's.
        prompts: A folder of templates that replace the built-in ones of the same names.
        profile: "small" adds the aids that a small model needs. By default, chosen by the model's size.
        approve: Decides on calls that need approval: a function of the call, or one verdict for all.
            With none, the run ends as `needs_approval`.
        workdir: The folder that file tools stay in. By default, the current one.
        store: The SQLite file in which runs are recorded, so that they can be resumed.
    """

    def __init__(
        self,
        model: str | Model,
        *,
        tools: Iterable[ToolLike] = (),
        protocol: Literal["react", "json", "functions"] = "react",
        limits: Limits | None = None,
        instructions: str | None = None,
        language: Literal["en", "zh"] | None = None,
        prompts: str | os.PathLike[str] | None = None,
        profile: Literal["small", "lean"] | None = None,
        approve: Approver | bool | None = None,
        workdir: str | os.PathLike[str] | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        expect(isinstance(limits, Limits | None), "limits", "a Limits, such as Limits(steps=5)", limits)
        expect(isinstance(instructions, str | None), "instructions", "text", instructions)
        expect(language in (None, *LANGUAGES), "language", '"en" or "zh"', language)
        expect(protocol in list(PROTOCOLS), "protocol", '"react", "json" or "functions"', protocol)
        expect(profile in (None, *PROFILES), "profile", '"small" or "lean"', profile)
        expect(
            callable(approve) or isinstance(approve, bool | None), "approve", "a function or a bool", approve
        )
        self._config = Config(
            model=model if isinstance(model, Model) else Model(model),
            tools=Toolbox(tools),
            protocol=PROTOCOLS[protocol],
            limits=limits or Limits(),
            instructions=well_formed(instructions or "").strip(),
            language=language,
            prompts=load_prompts(_folder("prompts", prompts)),
            small=PROFILES[profile] if profile else None,
            approve=approve,
            workdir=_folder("workdir", workdir),
            journal=_journal(store),
        )

    @property
    def model(self) -> Model:
        return self._config.model

    @property
    def tools(self) -> list[Tool]:
        return list(self._config.tools)

    def run(self, question: str, *, history: Messages = None) -> Result:
        """Answer a question. `history` is the conversation so far, as OpenAI-shaped messages."""
        return sync.run(self._start(question, history))

    def stream(self, question: str, *, history: Messages = None) -> Generator[Event, None, Result]:
        """`run`, as events. Closing the stream stops the run."""
        return sync.stream(self._start(question, history))

    def resume(self, run: Result | str | None = None, *, approve: bool | None = None) -> Result:
        """Go on with a result, a stored run's id, or else the latest unfinished stored run.

        `approve` is the verdict on the call that the run is waiting on.
        """
        return sync.run(self._resume(run, approve))

    def decide(
        self,
        question: str | None = None,
        *,
        history: Messages = None,
        tools: Iterable[ToolLike | Mapping[str, Any]] | None = None,
        tool_choice: ToolChoice = None,
    ) -> Decision:
        """Get the model's next decision, and run nothing. With no question it goes on from `history`.

        `tools` replaces the agent's own, and may hold bare schemas.
        `tool_choice` is "auto", "none", "required" or a tool's name.
        """
        return sync.run(self._decide(question, history, tools, tool_choice))

    async def arun(self, question: str, *, history: Messages = None) -> Result:
        """The async form of `run`."""
        return await _run_async(self._start(question, history))

    def astream(self, question: str, *, history: Messages = None) -> AsyncGenerator[Event, None]:
        """The async form of `stream`."""
        from react_agent.drivers import aio

        return aio.stream(self._start(question, history))

    async def aresume(self, run: Result | str | None = None, *, approve: bool | None = None) -> Result:
        """The async form of `resume`."""
        return await _run_async(self._resume(run, approve))

    async def adecide(
        self,
        question: str | None = None,
        *,
        history: Messages = None,
        tools: Iterable[ToolLike | Mapping[str, Any]] | None = None,
        tool_choice: ToolChoice = None,
    ) -> Decision:
        """The async form of `decide`."""
        return await _run_async(self._decide(question, history, tools, tool_choice))

    def as_tool(self, name: str, description: str) -> Tool:
        """This agent as another's tool, with one argument, `task`. It spends that agent's budget."""

        def delegate(task: str, context: ToolContext) -> str:
            return context._delegate(task, self._config).result()

        # Running it again is safe, because the child run goes on from its records.
        return tool(delegate, name=name, description=description, idempotent=True)

    def __repr__(self) -> str:
        return f"Agent({self.model.name!r}, tools={[each.name for each in self.tools]})"

    def _start(self, question: str, history: Messages) -> Session[Result]:
        return partial(sessions.start, self._config, checked_question(question), plain_messages(history))

    def _resume(self, run: Result | str | None, approve: bool | None) -> Session[Result]:
        expect(isinstance(run, Result | str | None), "run", "a result or a run's id", run)
        expect(isinstance(approve, bool | None), "approve", "True or False", approve)
        return partial(sessions.resume, self._config, run, approve)

    def _decide(
        self, question: str | None, history: Messages, tools: Iterable[Any] | None, tool_choice: ToolChoice
    ) -> Session[Decision]:
        config, messages = self._config, plain_messages(history)
        if tools is not None:
            made = [Tool.from_schema(each) if isinstance(each, Mapping) else each for each in tools]
            config = replace(config, tools=Toolbox(made))
        if question is not None:
            messages.append({"role": "user", "content": checked_question(question)})
        if not any(message["role"] == "user" for message in messages):
            raise UsageError("There is nothing to decide on. Give a question, or a history that has one.")
        return partial(sessions.decide, config, read_history(messages), choice_of(tool_choice, config.tools))


async def _run_async(session: Session[T]) -> T:
    from react_agent.drivers import aio

    return await aio.run(session)


def expect(holds: bool, name: str, wanted: str, value: object) -> None:
    if not holds:
        raise UsageError(f"{name} must be {wanted}, not {value!r:.80}.")


def checked_question(question: str) -> str:
    expect(isinstance(question, str), "The question", "text", question)
    if len(question) > MAX_QUESTION:
        raise UsageError(
            f"The question has {len(question):,} characters, and the limit is {MAX_QUESTION:,}. "
            "Put the long part in a file, and give the agent the read_file tool."
        )
    if not question.strip():
        raise UsageError("The question is empty.")
    return well_formed(question)


def choice_of(tool_choice: ToolChoice, tools: Toolbox) -> Choice:
    name: object = tool_choice or "auto"
    if isinstance(name, Mapping):  # OpenAI's shape, new or legacy
        named = name.get("function", name)
        name = named.get("name") if isinstance(named, Mapping) else None
    if name in ("auto", "none"):
        return ANYTHING if name == "auto" else ONLY_ANSWER
    if name == "required" and tools:
        return Choice(may_answer=False)
    known = isinstance(name, str) and name in tools.names
    expect(known, "tool_choice", '"auto", "none", or else "required" or a name, given tools', tool_choice)
    return Choice((tools.names[str(name)].name,), may_answer=False)


def _folder(name: str, path: str | os.PathLike[str] | None) -> Path | None:
    if path is None:
        return None
    expect(isinstance(path, str | os.PathLike), name, "a folder's path", path)
    folder = Path(path).expanduser().resolve()
    expect(folder.is_dir(), name, "a folder that exists", os.fspath(path))
    return folder


def _journal(store: str | os.PathLike[str] | None) -> "Journal | None":
    if store is None:
        return None
    from react_agent.store.journal import Journal

    expect(isinstance(store, str | os.PathLike), "store", "a file's path", store)
    return store if isinstance(store, Journal) else Journal(Path(store))
