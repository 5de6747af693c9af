"""A program's calls, as a child run. A program that runs again is given their recorded results."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from react_agent import events
from react_agent.drivers.active_run import Traffic
from react_agent.drivers.child_runs import ChildRuns
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.running_tool import RunningTool
from react_agent.errors import ToolError
from react_agent.loop.loop import Loop
from react_agent.run.reading import Call
from react_agent.run.records import Called, InChild, Observed, Record, Seeded
from react_agent.run.state import Move
from react_agent.toolkit.results import ProgramAccess, ProgramCall
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.toolbox import Toolbox

PROGRAM = "program"  # the name of the child run


class ProgramRun:
    """Each group of calls that the program waits for is one move of the child run."""

    def __init__(self, children: ChildRuns) -> None:
        self._children = children
        self._state = children.call.children[PROGRAM]
        self._moves = 0  # that the program has made since it was started
        self._calls = 0
        parent = children.parent
        self._run = replace(
            parent,
            config=replace(parent.config, models=children.models),
            state=self._state,
            events=EventSender(self._emit, self._state),
            append_record=self._append_record,
            parent=parent,
            parent_left=children.loop.left,
            is_large=False,
            sub_agents=set(),
        )
        self._loop = replace(
            children.loop,
            state=self._state,
            policy=children.loop.policy.for_program(parent.state),
            parent_left=children.loop.left,
        )

    async def access(self, running: RunningTool) -> ProgramAccess:
        """What the program starts from. Its clock and its seed are recorded the first time."""
        seeded = self._state.seeded
        if not seeded:
            seeded = Seeded(datetime.now().astimezone().isoformat(), secrets.randbits(31))
            await self._run.record(seeded)
        tools = (tool for tool in self._run.config.tools if role_of(tool) in (None, Role.QUESTION))
        return ProgramAccess(
            tools=Toolbox(tools),
            now=datetime.fromisoformat(seeded.now),
            seed=seeded.seed,
            call=running.request_calls,
            abandoned=running.closed,
        )

    async def results(self, wanted: Sequence[ProgramCall]) -> list[Observed] | ToolError | None:
        """Make the calls that have not been made. None means that the run has to wait."""
        calls = tuple(map(self._with_id, wanted))
        if self._moves == len(self._state.moves):
            await self._run.record(Called(calls))
        move = self._state.moves[self._moves]
        self._moves += 1
        if not _is_same(move, calls):
            return ToolError(self._loop.protocol.render("program", what="changed"))
        if len(move.results) < len(calls):
            await self._make_open_calls()
        return move.results if len(move.results) == len(calls) else None

    async def _make_open_calls(self) -> None:
        children = self._children
        children.parent.sub_agents.add(self._run)  # Its own sub-agents share the parent's steps.
        try:
            await children.drive(
                self._run,
                nullcontext(children.span),
                children.supervision,
                make_loop=lambda *_: self._loop,
                steps_of=Loop.run_calls,
            )
        finally:
            children.parent.sub_agents.discard(self._run)

    def _with_id(self, wanted: ProgramCall) -> Call:
        self._calls += 1
        return Call(wanted.tool, wanted.args, f"{self._children.call.call.id}.{self._calls}")

    async def _emit(self, event: events.Event) -> None:
        call = self._children.call.call
        await self._children.parent.events.emit(events.Nested(call.tool, event, id=call.id))

    async def _append_record(self, record: Record, traffic: Traffic | None) -> None:
        nested = InChild(PROGRAM, True, record, self._children.call.position)
        await self._children.parent.append_record(nested, traffic)


def _is_same(move: Move, calls: Sequence[Call]) -> bool:
    """Whether a program asks for what it did before. A person or a hook may have edited that."""
    recorded = move.reading.calls
    return len(recorded) == len(calls) and all(
        old.tool == new.tool and (old.edited or old.args == new.args)
        for old, new in zip(recorded, calls, strict=True)
    )
