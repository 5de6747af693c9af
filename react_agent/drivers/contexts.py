"""Makes the `ToolContext` of a call."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from react_agent.drivers.active_run import ActiveRun
from react_agent.errors import ToolError
from react_agent.loop.loop import Loop
from react_agent.run.numbering import Results
from react_agent.run.state import OpenCall
from react_agent.store.memories import COMMON, Memories
from react_agent.toolkit.context import RunAccess, ToolContext
from react_agent.toolkit.results import ProgramAccess


def _no_child(question: str, agent: object) -> Future[str]:
    raise ToolError("The model cannot be asked before the call has started.")


def context_for(
    run: ActiveRun,
    loop: Loop,
    call: OpenCall,
    *,
    room: int = 0,
    start_child: Callable[[str, Any], Future[str]] = _no_child,
    program: ProgramAccess | None = None,
) -> ToolContext:
    outermost = run.outermost
    journal = outermost.config.journal
    access = RunAccess(
        start_child=start_child,
        render=run.prompts.render,
        room=room,
        question=run.question,
        store=journal.path if journal else None,
        memories=_memories(outermost),
        created=set(outermost.state.created),
        results=Results(run.history, run.state.moves),
        program=program,
        protocol=loop.protocol,
        user_reply=call.user_reply,
    )
    return ToolContext(
        run_id=run.run_id,
        workdir=run.workdir,
        language=run.prompts.language,
        seconds=seconds_for(loop, call),
        deps=outermost.config.deps,
        _access=access,
    )


def seconds_for(loop: Loop, call: OpenCall) -> float:
    """How long the call may take in all."""
    # The calls beside this one may have put the run's clock ahead of its own.
    behind = loop.state.seconds - call.clock if call.started else 0
    return min(loop.limits.tool_seconds, loop.left().seconds + behind)


def _memories(run: ActiveRun) -> Memories | None:
    owner = run.state.configured.memory
    # A server with no store has a journal in memory. A batch's own is only for its rows.
    journal = run.config.journal or (run.config.host.journal if owner else None)
    return journal.memories(owner or COMMON) if journal else None
