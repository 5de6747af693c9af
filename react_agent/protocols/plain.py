"""The protocol that has no tools and no format."""

from collections.abc import Sequence

from react_agent.protocols.base import Protocol
from react_agent.protocols.messages import user
from react_agent.protocols.quoting import defuse
from react_agent.providers.backend import Message
from react_agent.run.history import Exchange
from react_agent.support.content import Content, rewritten


class Plain(Protocol):
    """A bare prompt and its reply, for a tool that asks the model."""

    name = "plain"

    def opening(self, instructions: str, examples: Sequence[Exchange], room: int) -> list[Message]:
        return []

    def question(self, content: Content) -> Message:
        return user(rewritten(content, defuse))
