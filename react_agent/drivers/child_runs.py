"""The runs that a tool starts: a sub-agent, or a plain prompt to the run's own model."""

import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from react_agent import events
from react_agent.drivers.active_run import ActiveRun, Traffic
from react_agent.drivers.approval import Approver, Refuse
from react_agent.drivers.config import Config
from react_agent.drivers.driver import ignore
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.host import Gate
from react_agent.drivers.running_tool import ChildRequest
from react_agent.drivers.span import Span
from react_agent.errors import ContextError, ToolError
from react_agent.loop.loop import Loop
from react_agent.protocols.plain import Plain
from react_agent.providers.model import Model
from react_agent.run.limits import MAX_DEPTH, MAX_QUESTION, Budget
from react_agent.run.records import Discarded, InChild, Record, Replied
from react_agent.run.state import OpenCall, State
from react_agent.support.text import well_formed
from react_agent.toolkit.toolbox import Toolbox


@dataclass(frozen=True, kw_only=True)
class Supervision:
    """Who may hold up a run's steps. It is handed down from the outermost run to its children."""

    gate: Gate
    approve: Approver | bool | Refuse | None


DriveChild = Callable[..., Awaitable[None]]  # the runner's `drive`, which imports this module


@dataclass(frozen=True, kw_only=True)
class ChildRuns:
    """Those of one call. Their records are nested in the parent's, and they spend its budget."""

    parent: ActiveRun
    loop: Loop
    models: Sequence[Model]
    call: OpenCall
    span: Span
    supervision: Supervision
    drive: DriveChild

    async def answer(self, request: ChildRequest, number: int) -> str | ToolError | None:
        """Run a child, or go on with it from its records. None means that it waits for approval."""
        question = well_formed(str(request.question))
        if not question.strip() or len(question) > MAX_QUESTION:
            return ToolError(f"Give a task of 1 to {MAX_QUESTION:,} characters.")
        if request.agent and self.parent.depth >= MAX_DEPTH:
            return ToolError(f"Sub-agents may nest only {MAX_DEPTH} deep.")

        # A tool that runs again after a kill finds its child's records under the same name.
        name = f"{number}-{zlib.crc32(question.encode()):08x}"
        try:
            if request.agent:
                state = await self._run_sub_agent(request.agent, question, name)
            else:
                state = await self._run_plain_prompt(question, name)
        except ContextError:
            return ToolError("That was too long for the model. Give it less at a time.")
        if state.ended and state.ended.answer is None:
            return ToolError(self._giving_up(state))
        return state.ended.answer if state.ended else None

    def _giving_up(self, state: State) -> str:
        reason = state.ended and state.ended.reason
        return self.parent.prompts.render("gave_up", reason=reason, calls=state.calls_made())

    async def _run_sub_agent(self, agent: Config, question: str, name: str) -> State:
        parent = self.parent
        tool = self.call.call.tool
        inherited = [hook for hook in parent.config.hooks if hook not in agent.hooks]

        async def emit(event: events.Event) -> None:
            # Its answer is the call's result, which the parent's hooks may yet mask.
            is_answer = isinstance(event, events.AnswerText | events.AnswerWithdrawn)
            if not (is_answer and parent.hooks.has("after_call")):
                await parent.events.emit(events.Nested(tool, event, id=self.call.call.id))

        async def append_record(record: Record, traffic: Traffic | None) -> None:
            await parent.append_record(InChild(name, True, record, self.call.position), traffic)

        state = self.call.children[name]
        child = ActiveRun(
            driver=parent.driver,
            run_id=parent.run_id,
            config=replace(
                agent,
                workdir=agent.workdir or parent.config.workdir,
                hooks=[*agent.hooks, *inherited],
            ),
            question=question,
            state=state,
            events=EventSender(emit, state),
            append_record=append_record,
            parent=parent,
            parent_left=self._left_for_sub_agent,
            agent_name=tool,
        )
        session = parent.outermost.config.session
        traced = (self.span or agent.trace).agent(tool, agent.models[0], session)
        parent.sub_agents.add(child)
        try:
            await self.drive(child, traced, self.supervision)
        finally:
            parent.sub_agents.discard(child)
        return state

    async def _run_plain_prompt(self, prompt: str, name: str) -> State:
        """It is part of its tool's call, so it is no step and passes no gate."""
        parent = self.parent
        # The prompt and the reply may hold what a hook goes on to mask. Then only the cost is kept.
        is_private = parent.hooks.has("after_call")
        state = State() if is_private else self.call.children[name]

        async def append_record(record: Record, traffic: Traffic | None) -> None:
            if is_private:
                state.apply(record)
                if not isinstance(record, Replied | Discarded):
                    return
                record = Discarded("private", record.usage, record.seconds, model=record.model)
                traffic = None
            await parent.append_record(InChild(name, False, record, self.call.position), traffic)

        child = ActiveRun(
            driver=parent.driver,
            run_id=parent.run_id,
            config=replace(
                parent.config,
                models=self.models,
                protocol=Plain,
                tools=Toolbox(),
                small=False,
                output=None,
            ),
            question=prompt,
            state=state,
            events=EventSender(ignore, state),
            append_record=append_record,
            parent=parent,
            parent_left=lambda: replace(self.loop.left(), steps=Budget().steps),
            agent_name=parent.agent_name,
            is_plain_prompt=True,
        )
        await self.drive(child, nullcontext(self.span), replace(self.supervision, gate=nullcontext))
        return state

    def _left_for_sub_agent(self) -> Budget:
        """Sub-agents side by side must not all take the last step."""
        left = self.loop.left()
        parent = self.parent
        unclaimed = parent.config.limits.steps - parent.state.steps - parent.steps_under_way()
        return replace(left, steps=min(left.steps, unclaimed))
