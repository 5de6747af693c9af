"""Handles the loop's `Execute`: runs a tool within its time, then the hooks on its result."""

import itertools
import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.child_runs import ChildRuns, DriveChild, Supervision
from react_agent.drivers.contexts import context_for, seconds_for
from react_agent.drivers.program_run import ProgramRun
from react_agent.drivers.running_tool import CallsRequest, RunningTool, settle
from react_agent.drivers.span import Span
from react_agent.loop.loop import Loop
from react_agent.loop.requests import Execute
from react_agent.providers.model import Model
from react_agent.run.limits import MAX_RESULT
from react_agent.run.records import Observed
from react_agent.support.language import phrase
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.observation import log_failure
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import invoke, is_async

_WORD = re.compile(r"[0-9]+|[A-Za-z]+|\w")  # In Chinese, each character counts as one.
_log = logging.getLogger("react_agent.steps")


@dataclass(frozen=True, kw_only=True)
class Execution:
    """One call of a tool."""

    run: ActiveRun
    loop: Loop
    models: Sequence[Model]  # the one in use, and those that can still stand in for it
    step: Execute
    supervision: Supervision
    drive_child: DriveChild

    async def result(self, within: Span) -> Observed | None:
        """None means that a child run is waiting: for a person, or for more time."""
        call = self.step.open_call.call
        running = RunningTool(self.run.driver, is_for_program=self.run.state.seeded is not None)
        with within.tool(call) as span:
            try:
                raw = await self._wait_for(running, span)
            finally:
                await running.close()
            if raw is None:
                return None
            _log.info("Call of %s: %s in %.3f s.", call.tool, raw.outcome, raw.seconds)
            result = await self._after_hooks(raw)
            if running.error and result.text == raw.text:  # Its traceback holds what a hook masks.
                log_failure(phrase("The tool {}", call.tool), running.error)
            span.ended_with(result)
        return result

    async def _wait_for(self, running: RunningTool, span: Span) -> Observed | None:
        """Start the tool, and run each child that it asks for, until it ends or its time is up."""
        tool = self.step.tool
        call = self.step.open_call
        children = ChildRuns(
            parent=self.run,
            loop=self.loop,
            models=self.models,
            call=call,
            span=span,
            supervision=self.supervision,
            drive=self.drive_child,
        )
        program = ProgramRun(children) if role_of(tool) is Role.PROGRAM else None
        context = context_for(
            self.run,
            self.loop,
            call,
            room=self.step.room,
            start_child=running.request_child,
            program=await program.access(running) if program else None,
        )
        with span.as_current():
            running.start(partial(invoke, tool, call.call.args, context), is_async=is_async(tool))
        numbers = itertools.count()
        spent = 0.0  # by the tool itself, since its child runs count their own time
        while (allowed := seconds_for(self.loop, call) - spent) > 0:
            start = time.monotonic()
            item = await running.next(allowed)
            spent += time.monotonic() - start
            if isinstance(item, Observed):
                return self._with_effects(replace(item, seconds=spent), context)
            if item is None:
                continue
            answer: object
            if isinstance(item, CallsRequest):
                answer = await program.results(item.calls) if program else None
            else:
                answer = await children.answer(item, next(numbers))
            if answer is None:
                return None
            settle(item.future, answer)
        if program and self.loop.left().seconds <= 0:  # Under a higher limit it can go on.
            return None
        return Observed("timeout", seconds=spent)

    def _with_effects(self, result: Observed, context: ToolContext) -> Observed:
        access = access_of(context)
        created = access.created - self.run.outermost.state.created
        sources = context.sources if result.outcome == "ok" else ()
        return replace(
            result,
            created=tuple(sorted(created)),
            written=tuple(access.written),
            sources=tuple(sources),
        )

    async def _after_hooks(self, result: Observed) -> Observed:
        call = self.step.open_call
        try:
            text = await self.run.hooks.after_call(call.call, result.text)
        except Exception:
            # The call has run, and a resume must know that. Nothing of its text may get through.
            withheld = replace(result, text="", sources=(), withheld=True, position=call.position)
            await self.run.record(withheld)
            raise
        if text == result.text:
            return result
        sources = (_unmasked(source, result.text, text) for source in result.sources)
        named = tuple(source for source in sources if source.file or source.url)
        omitted = result.omitted + max(0, len(text) - MAX_RESULT)
        decimals = tuple(key for key in result.decimals if key in text)
        return replace(
            result, text=text[:MAX_RESULT], omitted=omitted, sources=named, decimals=decimals
        )


def _unmasked(source: Source, before: str, after: str) -> Source:
    """The source without each part that holds a word which the hooks took out of the result."""
    removed = set(_WORD.findall(before)) - set(_WORD.findall(after))

    def kept(part: str | None) -> str | None:
        return part if part and removed.isdisjoint(_WORD.findall(part)) else None

    return Source(
        file=kept(source.file),
        url=kept(source.url),
        page=source.page,
        title=kept(source.title) or "",
        # A passage may say more than the result did, and no hook has seen that.
        text=source.text if source.text in after else "",
    )
