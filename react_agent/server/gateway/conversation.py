"""Gathers a client's messages in OpenAI's chat shape, and mends what real clients leave in them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from react_agent.errors import UsageError
from react_agent.run.history import (
    IMAGE,
    History,
    Message,
    add_message,
    as_success,
    blaming,
    calls_in,
    content_of,
    place_for_result,
)
from react_agent.server.guard import check_json
from react_agent.support.content import Content, Part, as_text

MOST_MESSAGES = 10_000  # Each call counts as one too.


class Conversation:
    """`translate` gives the messages that an item of the client's list stands for."""

    def __init__(
        self, name: str, items: Sequence[Any], translate: Callable[[Any], Iterable[Message]]
    ) -> None:
        self.messages: list[Message] = []
        self.history = History()
        self._images: list[Part] = []  # that wait for a user's message to be in
        self._count = self._values = 0
        for index, item in enumerate(items):
            with blaming(f"{name}[{index}]", "a well-formed message, call or result"):
                for message in translate(item):
                    self._add(message)
        with blaming(name, "well formed"):
            self._show_images()
            if not self.messages:
                raise UsageError("holds nothing to reply to. Send a message with some content.")

    @property
    def has_calls(self) -> bool:
        return any(exchange.tools for exchange in self.history.exchanges)

    def _add(self, message: Message) -> None:
        for call in calls_in(message):
            if isinstance(arguments := call["function"].get("arguments"), str):
                self._values = check_json(arguments, "has a call, and the calls' JSON", self._values)
        if message["role"] in ("tool", "function"):
            self._restore_call(message)
        else:
            self._show_images()
        # Models take images only from the user, so those of a result follow the results.
        if message["role"] != "user" and isinstance(parts := message.get("content"), list):
            self._images += [part for part in parts if part["type"] == "image_url"]
            message = message | {"content": [text(IMAGE) if p["type"] == "image_url" else p for p in parts]}
        # What a client's tool returned is only text, even if it reads as one of our outcomes.
        if message["role"] in ("tool", "function") and not message.get("is_error"):
            message = message | {"content": as_success(as_text(content_of(message), IMAGE))}
        self._keep(message)

    def _restore_call(self, result: Message) -> None:
        """A result whose call was trimmed away gets one, so that it never passes for the user's words."""
        if not place_for_result(self.history, call_id := result.get("tool_call_id")):
            function = {"name": result.get("name") or "earlier_tool"}
            self._keep({"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]})

    def _show_images(self) -> None:
        if self._images:
            self._keep({"role": "user", "content": self._images})
            self._images = []

    def _keep(self, message: Message) -> None:
        self._count += 1 + len(calls_in(message))
        if self._count > MOST_MESSAGES:
            raise UsageError(f"is past the limit of {MOST_MESSAGES:,} messages and calls. Send fewer.")
        add_message(self.history, message)
        self.messages.append(message)

    def instruct(self, name: str, content: Content | None) -> None:
        """Put a system prompt first."""
        with blaming(name, "text, or a list of text blocks"):
            if content:
                self.messages.insert(0, {"role": "system", "content": as_text(content, IMAGE)})


def text(words: str) -> Part:
    return {"type": "text", "text": words}


def image(url: str) -> Part:
    return {"type": "image_url", "image_url": {"url": url}}


def unserved(part: Part) -> UsageError:
    return UsageError(
        f"has a part of the type {part['type']!r:.60} that cannot be served: this server keeps no files "
        "and has no tools of its own. Send text, or an image as data or by its address."
    )
