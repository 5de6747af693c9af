"""Which tools the model may choose among: those that its prompt shows."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from react_agent.protocols.base import Protocol
from react_agent.run.state import Move
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

_NAME = re.compile(r'"(?:[^"\\]|\\.)*"')  # as a JSON string


class Offered:
    """Adds to the protocol's tools, as the prompt comes to name more of them."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._added: set[Tool] = set()

    def add_those_in(self, move: Move) -> bool:
        """Offer each tool that the move calls, or that it has found. True if any is new."""
        tools = self._protocol.tools
        new = [tool for tool in dict.fromkeys(_named_in(move, tools)) if not tools.offers(tool)]
        if new:
            self._added.update(new)
            self._protocol.offer(tools.offering([*tools, *new]))
        return bool(new)

    def start_again(self) -> bool:
        """Take back all that were added. A shorter prompt may lose some, to be found anew."""
        if not self._added:
            return False
        tools = self._protocol.tools
        self._protocol.offer(tools.offering(tool for tool in tools if tool not in self._added))
        self._added.clear()
        return True


def _named_in(move: Move, tools: Toolbox) -> Iterator[Tool]:
    for call, result in move.finished:
        tool = tools.names.get(call.tool)
        if role_of(tool) is Role.FINDER:
            yield from _listed_in(result.text, tools)
        elif tool:
            yield tool


def _listed_in(text: str, tools: Toolbox) -> Iterator[Tool]:
    """The tools that the first line names. A history keeps nothing of a result but its text."""
    for written in _NAME.findall(text.partition("\n")[0]):
        with suppress(ValueError, KeyError):
            yield tools.names[json.loads(written)]
