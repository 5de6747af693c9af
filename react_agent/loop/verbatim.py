"""The prompt of a plain chat through the gateway, whose messages go out as the client sent them."""

from collections.abc import Sequence

from react_agent.loop.policy import Policy
from react_agent.loop.transcript import Transcript
from react_agent.protocols.base import Protocol
from react_agent.protocols.quoting import defuse_tokens
from react_agent.providers.backend import Message
from react_agent.run.history import History
from react_agent.run.state import State
from react_agent.support.content import rewritten, tokens_in


class VerbatimTranscript(Transcript):
    """A reply that could not be used adds nothing, so the same request is simply made again."""

    def __init__(self, protocol: Protocol, history: History, messages: Sequence[Message]) -> None:
        super().__init__(protocol, "", history=history, policy=Policy(), is_relayed=True)
        self._sent = messages
        self._size = sum(tokens_in(message["content"]) for message in messages)

    def messages(self, state: State, demand: str) -> list[Message]:
        asked = [n for n, message in enumerate(self._sent) if message["role"] == "user"]
        latest = max(asked, default=0)
        messages = []
        for n, message in enumerate(self._sent):
            content = message["content"]
            if state.compacted.images_dropped and n < latest:
                content = self.protocol.without_images(content)
            messages.append(message | {"content": rewritten(content, defuse_tokens)})
        return messages

    def size(self, state: State) -> int:
        return self._size
