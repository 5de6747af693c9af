"""Making chat messages, and measuring them."""

from collections.abc import Iterable

from react_agent.protocols.quoting import defuse
from react_agent.providers.backend import Message
from react_agent.support.content import Content, tokens_in
from react_agent.support.text import estimate_tokens


def user(content: Content) -> Message:
    return {"role": "user", "content": content}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": defuse(text)}


def size_of(messages: Iterable[Message]) -> int:
    """The estimated tokens."""
    return sum(
        5
        + tokens_in(each["content"] or "")
        + estimate_tokens(f"{each.get('tool_calls', '')}{each.get('reasoning_content', '')}")
        for each in messages
    )
