"""Native function calling, for models that have it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import Choice
from react_agent.protocols.parser import FunctionsReader
from react_agent.protocols.quoting import defuse_data
from react_agent.providers.backend import Message, Request
from react_agent.run.history import call_messages
from react_agent.run.reading import Reading
from react_agent.toolkit.toolbox import portable_name


class Functions(Protocol):
    name = "functions"
    reader_class = FunctionsReader
    is_native = True

    def request(self, messages: Sequence[Message], choice: Choice, *, use_stop: bool) -> Request:
        demand = choice.demand if self.tools else None
        tool_choice = demand and portable_name(demand)
        return Request(messages, tools=self._offered(), tool_choice=tool_choice)

    def calls(self, reading: Reading, observations: Sequence[str], key: str) -> list[Message]:
        calls = tuple(replace(call, tool=portable_name(call.tool)) for call in reading.calls)
        return defuse_data(call_messages(replace(reading, calls=calls), observations, key))

    def _offered(self) -> list[dict[str, Any]]:
        offered = []
        for tool, schema in zip(self.tools, self.schemas, strict=True):
            name = portable_name(tool.name)
            if name != tool.name:
                # The real name moves to the description, since it says what the tool does.
                description = f"{schema['name']}: {schema['description']}"
                schema = schema | {"name": name, "description": description}
            offered.append(schema)
        return offered
