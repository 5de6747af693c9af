"""Making chat messages, and measuring them."""

from collections.abc import Iterable

from react_agent.protocols.quoting import defuse
from react_agent.providers.backend import Message
from react_agent.support.content import Content, tokens_in
from react_agent.support.text import estimate_tokens

_ROLE_TOKENS = 5  # what a chat template puts round each message


def user(content: Content) -> Message:
    return {"role": "user", "content": content}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": defuse(text)}


def size_of(messages: Iterable[Message]) -> int:
    """The estimated tokens."""
    return sum(map(_size_of_one, messages))


def _size_of_one(message: Message) -> int:
    beside_content = f"{message.get('tool_calls', '')}{message.get('reasoning_content', '')}"
    return _ROLE_TOKENS + tokens_in(message["content"] or "") + estimate_tokens(beside_content)
