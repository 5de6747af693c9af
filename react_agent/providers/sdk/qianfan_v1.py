"""The shape of a request to Qianfan v1."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from react_agent.errors import UsageError
from react_agent.providers.backend import Message, Request
from react_agent.providers.vendors.vendor import Fields
from react_agent.providers.wire.dialect import Dialect


class QianfanV1Dialect(Dialect):
    def body(self, request: Request) -> dict[str, Any]:
        if request.tools:
            raise UsageError('Qianfan v1 has no native tools. Use protocol="react" or "json", or a v2 model.')
        body = super().body(request)
        del body["model"]  # The model is named in the path.
        body.pop("stream_options", None)
        body["messages"] = self.vendor.adapt_messages(_alternating(request.messages))
        system = _joined([message for message in request.messages if message["role"] == "system"])
        return {"system": system, **body} if system else body

    def _max_tokens(self, most: int | None) -> Fields:
        return {"max_output_tokens": most} if most else {}


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """User and assistant take turns, and the user has the first and the last."""
    nothing = {"role": "user", "content": ""}
    spoken = [nothing, *(message for message in messages if message["role"] != "system"), nothing]
    turns = groupby(spoken, lambda message: "assistant" if message["role"] == "assistant" else "user")
    return [{"role": role, "content": _joined(list(turn))} for role, turn in turns]


def _joined(messages: Sequence[Message]) -> str:
    return "\n\n".join(message["content"] for message in messages if message.get("content"))
