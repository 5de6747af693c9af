"""Native function calling, for models that have it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from react_agent.protocols.base import Choice, Protocol
from react_agent.protocols.parser import FunctionsReader
from react_agent.protocols.quoting import defuse_data
from react_agent.providers.backend import Message, Request
from react_agent.run.history import call_messages
from react_agent.run.reading import Call, Reader, Reading
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import portable_name


class Functions(Protocol):
    name = "functions"
    practises = False  # the model was trained on this form
    runs_every_call = True

    def reader(self, *, thinks: bool) -> Reader:
        return FunctionsReader(self.tools, thinks=thinks)

    def request(self, messages: Sequence[Message], choice: Choice, *, use_stop: bool) -> Request:
        demand = choice.demand if self.tools else None
        return Request(messages, tools=self._offered, tool_choice=demand and portable_name(demand))

    def reply(self, reading: Reading) -> str:
        return reading.answer or ""

    def label(self, call: Call) -> str:
        return ""  # its id does that

    def calls(self, reading: Reading, observations: Sequence[str], key: str) -> list[Message]:
        calls = tuple(replace(call, tool=portable_name(call.tool)) for call in reading.calls)
        return defuse_data(call_messages(replace(reading, calls=calls), observations, key))

    @cached_property
    def _offered(self) -> list[dict[str, Any]]:
        return [_under_portable_name(*pair) for pair in zip(self.tools, self.schemas, strict=True)]


def _under_portable_name(tool: Tool, schema: dict[str, Any]) -> dict[str, Any]:
    """A name that has to change moves to the description, since it says what the tool does."""
    if (name := portable_name(tool.name)) == tool.name:
        return schema
    return schema | {"name": name, "description": f"{schema['name']}: {schema['description']}"}
