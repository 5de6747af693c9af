"""Calls a run's hooks in order. Each is given what the one before it returned."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from react_agent.drivers.approval import Edit, Refuse, edited_arguments
from react_agent.drivers.driver import Driver, call_user_function
from react_agent.drivers.hooks import Hook, HookContext, Stop
from react_agent.errors import mark_as_from_hook
from react_agent.run.history import Message, plain_messages, read_history
from react_agent.run.reading import Call
from react_agent.run.result import tool_call_of
from react_agent.support.checking import Instance, Wanted, check
from react_agent.support.text import well_formed
from react_agent.toolkit.tool import Tool

Point = Literal["before_request", "before_call", "after_call", "before_answer"]

_RETURNS: dict[Point, Any] = {
    "before_request": Annotated[list[Message], Wanted("a list of messages, or None")],
    "before_call": Annotated[Any, Instance((Refuse, Edit)), Wanted("a Refuse, an Edit or None")],
    "after_call": Annotated[str, Wanted("text or None")],
    "before_answer": Annotated[Any, Instance((str, Refuse)), Wanted("text, a Refuse or None")],
}


@dataclass(frozen=True)
class HookChain:
    hooks: Sequence[Hook]
    driver: Driver
    context: HookContext

    def has(self, point: Point) -> bool:
        return bool(self._at(point))

    async def before_request(self, messages: Sequence[Message]) -> list[Message]:
        # The transcript keeps its own messages, so a hook must not be able to change those.
        current = copy.deepcopy(list(messages))
        for hook in self._at("before_request"):
            returned = await self._call(hook, "before_request", current)
            current = current if returned is None else returned
        current = plain_messages(current, "What before_request returns")
        read_history(current, "before_request's messages")
        return current

    async def before_call(self, tool: Tool, call: Call) -> Refuse | dict[str, Any]:
        """A refusal, or else the arguments with which the call may go on."""
        for hook in self._at("before_call"):
            verdict = await self._call(hook, "before_call", tool_call_of(call))
            if isinstance(verdict, Refuse):
                return verdict
            if verdict is not None:
                call = replace(call, args=edited_arguments(tool, verdict))
        return call.args

    async def after_call(self, call: Call, text: str) -> str:
        for hook in self._at("after_call"):
            returned = await self._call(hook, "after_call", tool_call_of(call), text)
            text = text if returned is None else well_formed(returned)
        return text

    async def before_answer(self, text: str) -> str | Refuse:
        for hook in self._at("before_answer"):
            returned = await self._call(hook, "before_answer", text)
            if isinstance(returned, Refuse):
                return returned
            text = text if returned is None else well_formed(returned)
        return text

    def _at(self, point: Point) -> list[Hook]:
        """The hooks that have their own method for this point."""
        default = getattr(Hook, point)
        return [
            hook
            for hook in self.hooks
            if getattr(getattr(hook, point), "__func__", None) is not default
        ]

    async def _call(self, hook: Hook, point: Point, *args: object) -> Any:
        name = f"{type(hook).__name__}.{point}"
        try:
            returned = await call_user_function(
                self.driver, getattr(hook, point), *args, self.context
            )
            if returned is not None:
                check(f"What {name} returns", returned, _RETURNS[point])
        except Stop:
            raise
        except Exception as error:
            mark_as_from_hook(error, name)
            raise
        return returned
