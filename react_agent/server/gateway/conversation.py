"""Gathers a client's messages in OpenAI's chat shape, and mends what clients leave in them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from react_agent.errors import UsageError
from react_agent.prompts import Prompts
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
from react_agent.server.gateway.parts import text
from react_agent.server.guard import check_json
from react_agent.support.content import Content, Part, as_text

MOST_MESSAGES = 10_000  # Each call counts as one too.


class Conversation:
    """`translate` gives the messages that an item of the client's list stands for."""

    def __init__(
        self,
        name: str,
        items: Sequence[Any],
        translate: Callable[[Any], Iterable[Message]],
        prompts: Prompts,
    ) -> None:
        self._prompts = prompts
        # The type of a part of the user's question that has no text, if there is one.
        self._unread: str | None = None
        self.messages: list[Message] = []
        self.history = History()
        self._images: list[Part] = []  # Each waits to be put in a user's message.
        self._count = 0  # of messages and calls
        self._json_values = 0  # in all the calls' arguments
        for index, item in enumerate(items):
            with blaming(f"{name}[{index}]", "a well-formed message, call or result"):
                for message in translate(item):
                    self._add(message)
        with blaming(name, "well formed"):
            self._show_images()
            if self._unread:
                raise UsageError(
                    f"ends with a part of the type {self._unread!r:.60}, which the model cannot "
                    "read: this server keeps no files and opens none. Send text, or an image as "
                    "data or by its address."
                )
            if not self.messages:
                raise UsageError("holds nothing to reply to. Send a message with some content.")

    @property
    def has_calls(self) -> bool:
        return any(exchange.tools for exchange in self.history.exchanges)

    def _add(self, message: Message) -> None:
        message = self._with_notes(message)
        for call in calls_in(message):
            arguments = call["function"].get("arguments")
            if isinstance(arguments, str):
                subject = "has a call, and the calls' JSON"
                self._json_values = check_json(arguments, subject, self._json_values)
        is_result = message["role"] in ("tool", "function")
        if is_result:
            self._restore_call(message)
        else:
            self._show_images()
        if message["role"] != "user":
            message = self._without_images(message)
        if is_result:
            result = as_text(content_of(message), IMAGE)
            # What a client's tool returned is only text, even if it reads as one of our outcomes.
            marked = f"(error) {result}".strip() if message.get("is_error") else as_success(result)
            message = message | {"content": marked}
        self._keep(message)

    def _without_images(self, message: Message) -> Message:
        """Models take images only from the user, so these are kept for a message that follows."""
        parts = message.get("content")
        if not isinstance(parts, list):
            return message
        self._images += [part for part in parts if part["type"] == "image_url"]
        content = [text(IMAGE) if part["type"] == "image_url" else part for part in parts]
        return message | {"content": content}

    def _with_notes(self, message: Message) -> Message:
        """Put a note in the place of each part that is neither text nor an image."""
        if message["role"] not in ("system", "developer"):
            self._unread = None
        if not isinstance(message.get("content"), list):
            return message
        # What follows a result comes from a tool. If it were refused, the client would only
        # send it again.
        follows_result = bool(self.messages) and self.messages[-1]["role"] == "tool"
        is_question = message["role"] == "user" and not follows_result
        content = []
        for part in message["content"]:
            if part["type"] != "other":
                content.append(part)
                continue
            if is_question and part["text"] is None:
                self._unread = part["kind"]
            content.append(text(self._prompts.render("attachment", **part)))
        return message | {"content": content}

    def _restore_call(self, result: Message) -> None:
        """A result whose call was trimmed away gets one, or it would pass for the user's words."""
        call_id = result.get("tool_call_id")
        if not place_for_result(self.history, call_id):
            function = {"name": result.get("name") or "earlier_tool"}
            self._keep({"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]})

    def _show_images(self) -> None:
        if self._images:
            self._keep({"role": "user", "content": self._images})
            self._images = []

    def _keep(self, message: Message) -> None:
        self._count += 1 + len(calls_in(message))
        if self._count > MOST_MESSAGES:
            raise UsageError(
                f"is past the limit of {MOST_MESSAGES:,} messages and calls. Send fewer."
            )
        add_message(self.history, message)
        self.messages.append(message)

    def instruct(self, name: str, content: Content | None) -> None:
        """Put a system prompt first."""
        with blaming(name, "text, or a list of text blocks"):
            if content:
                self.messages.insert(0, {"role": "system", "content": as_text(content, IMAGE)})
