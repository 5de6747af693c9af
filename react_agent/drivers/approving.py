"""Handles the loop's `Screen` and `Approve`: whether a call may run, and with which arguments."""

from functools import reduce

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.approval import Approver, GivenTool, Refuse, approval_of, reason_of
from react_agent.drivers.config import tools_behind
from react_agent.drivers.contexts import context_for
from react_agent.drivers.driver import call_user_function
from react_agent.loop.loop import Loop
from react_agent.loop.requests import Approve, Screen
from react_agent.run.records import Approval, Observed, Paused, Screened
from react_agent.run.result import tool_call_of
from react_agent.run.state import Refusal
from react_agent.toolkit.tool import asks_approval, function_of, is_same_call


async def screen(run: ActiveRun, step: Screen) -> Screened | Observed:
    call = step.open_call.call
    position = step.open_call.position
    verdict = await run.hooks.before_call(step.tool, call)
    if isinstance(verdict, Refuse):
        return Observed("refused", reason_of(verdict), position=position)
    return Screened(position, None if verdict == call.args else verdict)


async def approve(
    run: ActiveRun, loop: Loop, step: Approve, approver: Approver | bool | Refuse | None
) -> Approval | Observed | None:
    call = tool_call_of(step.open_call.call)
    position = step.open_call.position
    if refusal := _earlier_refusal(run.outermost, step):  # Nobody is asked the same thing twice.
        return Approval(False, position, refusal.reason)
    context = context_for(run, loop, step.open_call)
    is_held = bool(call.reason)
    if not is_held and not await run.driver.block(asks_approval, step.tool, call.args, context):
        return Approval(True, position)
    waiting = (each for each in run.outermost.waiting_elsewhere if each.tool == call.tool)
    if any(is_same_call(step.tool, each.args, call.args) for each in waiting):
        return Observed("error", loop.protocol.render("already_waiting"), position=position)
    if not callable(approver):
        return None if approver is None else approval_of(approver, step.tool, position)
    arguments = (call, step.tool, run.workdir) if isinstance(approver, GivenTool) else (call,)
    try:
        verdict = await call_user_function(run.driver, approver, *arguments)
        return approval_of(verdict, step.tool, position)
    except Exception:
        await run.record(Paused(step.open_call.call, position))  # so `resume` can take a verdict
        raise


def _earlier_refusal(outermost: ActiveRun, step: Approve) -> Refusal | None:
    """A refusal of this same call, at any depth of sub-agents."""
    call = step.open_call.call
    for refusal in outermost.state.refusals:
        if (refusal.call.tool, refusal.call.args) != (call.tool, call.args):
            continue
        tool = reduce(tools_behind, refusal.within, outermost.config.tools).names.get(call.tool)
        if tool and function_of(tool) == function_of(step.tool):
            return refusal
    return None
