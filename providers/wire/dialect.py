"""Writes a request the way one model takes it, and corrects one that its server has refused."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from react_agent.providers.backend import Message, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Fields, Vendor
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.refusals import FieldRefusal

_ESSENTIAL = ("model", "messages", "system", "stream", "tools", "response_format")
_REASONING = "reasoning_content"

# The process remembers the fields that a server does not support. The key is the address, the
# model's name and the `thinking` option.
_unsupported: dict[tuple[str, str, bool], set[str]] = {}


class Dialect:
    """The fields and values that one model at one address takes."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions, address: str) -> None:
        self.vendor = vendor
        self.name = name
        self.options = options
        self.quirks = vendor.quirks_of(name)
        is_asked_to_think = options.thinking or _turns_thinking_on(options.extra_body or {})
        self.thinks = self.quirks.always_thinks or is_asked_to_think
        self._switch = self.quirks.switch.get(bool(options.thinking), {})
        is_switched = self._switch and self._switch.keys().isdisjoint(options.extra_body or ())
        self._may_think = self.thinks or not is_switched
        self.unsupported = _unsupported.setdefault((address, name, bool(options.thinking)), set())

    def body(self, request: Request) -> dict[str, Any]:
        tools = self._tools(request)
        body = {"model": self.name, "messages": self._messages(request.messages), "stream": True}
        body.update(tools)
        if request.response_format:
            body["response_format"] = request.response_format
        for name, wanted in self._optional_fields(request, has_tools=bool(tools)).items():
            value = request.corrections.get(name, wanted)
            if value is not None and name not in self.unsupported:
                body[name] = value
        body.update(self.options.extra_body or {})
        return body

    def correct(
        self, request: Request, sent: Fields, failure: ReportedFailure
    ) -> tuple[str, Any] | None:
        """The optional field of `sent` that a failure blames, and its next value, or None for none.

        A field is changed at most once and then left out, so asking again comes to an end.
        """
        if self._refuses_reasoning(request, sent, failure):
            self.unsupported.add(self.quirks.reasoning_field)
            return self.quirks.reasoning_field, None
        name = self._blamed_field(sent, failure)
        if name is None:
            return None
        if name == "tool_choice":  # A named tool is weakened to "required", and that is dropped.
            return name, None if isinstance(sent[name], str) else "required"
        refusal = FieldRefusal(name, sent, failure.message)
        if name in self._switch and not refusal.is_about_switch(failure.param):
            return None  # Without its switch, a model may start to think.
        if refusal.is_unsupported(failure.codes):
            self.unsupported.add(name)
            return name, None
        return name, None if name in request.corrections else refusal.clamped()

    def _optional_fields(self, request: Request, *, has_tools: bool) -> Fields:
        """The fields that are changed or left out if the server refuses them."""
        quirks = self.quirks
        thinks = self.thinks or request.thinks or self._refused_to_stop_thinking(request)
        own_cap = self.options.max_tokens or (None if thinks else quirks.default_max_tokens)
        caps = [cap for cap in (request.max_tokens, own_cap) if cap]
        grammar = None if request.tools else request.grammar
        return {
            "stream_options": {"include_usage": True},
            **self._stop(request.stop),
            **self._temperature(request.temperature, thinks=thinks),
            **self._max_tokens(min(caps, default=None)),
            **self._switch,
            **(quirks.grammar(grammar) if grammar and quirks.grammar else {}),
            **(quirks.extra_with_tools if has_tools else {}),
            **quirks.extra,
        }

    def _refuses_reasoning(self, request: Request, sent: Fields, failure: ReportedFailure) -> bool:
        """Whether the server will not take the reasoning that was sent back with earlier calls."""
        name = self.quirks.reasoning_field
        was_sent = any(name in message for message in sent.get("messages", ()))
        if not was_sent or name in request.corrections:
            return False
        refusal = FieldRefusal(name, sent, failure.message)
        return refusal.mention() is not None and refusal.says_unsupported()

    def _blamed_field(self, sent: Fields, failure: ReportedFailure) -> str | None:
        """The optional field that is named first. A thinking switch counts only if no other is."""
        fixed = (*_ESSENTIAL, *(self.options.extra_body or ()))
        ranks = {}
        for name in sent:
            mention = FieldRefusal(name, sent, failure.param or failure.message).mention()
            if mention and name not in fixed:
                ranks[name] = (name in self._switch, mention.start(), name)
        return min(ranks, key=ranks.__getitem__, default=None)

    def _refused_to_stop_thinking(self, request: Request) -> bool:
        """Whether the server knows the thinking switch, but would not have it set to off."""
        return any(name in request.corrections for name in self._switch.keys() - self.unsupported)

    def _messages(self, messages: Sequence[Message]) -> list[Message]:
        adapted = [
            self._with_reasoning(each) if each.get("tool_calls") else each for each in messages
        ]
        return list(map(_never_blank, adapted)) if self.quirks.refuses_blank_messages else adapted

    def _with_reasoning(self, calls: Message) -> Message:
        """A message of calls, with the reasoning that led to them as this model wants it back."""
        calls = calls.copy()
        reasoning = calls.pop(_REASONING, self.quirks.blank_reasoning if self._may_think else None)
        name = self.quirks.reasoning_field
        if reasoning is None or name in self.unsupported:
            return calls
        if name == "reasoning_details":
            return calls | {name: [{"type": "reasoning.text", "text": reasoning}]}
        return calls | {name: reasoning}

    def _stop(self, wanted: Sequence[str]) -> Fields:
        most_characters = self.quirks.stop_characters or 1000
        most_bytes = self.quirks.stop_bytes or 1000
        fitting = [
            stop
            for stop in dict.fromkeys(wanted)
            if 0 < len(stop) <= most_characters and len(stop.encode()) <= most_bytes
        ]
        stops = fitting[: self.quirks.stop_count]
        return {"stop": stops} if stops else {}

    def _temperature(self, asked: float | None, *, thinks: bool) -> Fields:
        is_barred = self._may_think and not self.quirks.temperature_while_thinking
        if is_barred or not self.quirks.temperatures:
            return {}
        lowest, highest = self.quirks.temperatures
        wanted = self.options.temperature if asked is None else asked
        if wanted is None and thinks:  # At temperature 0, reasoning tends to loop.
            return {}
        return {"temperature": min(max(wanted or 0, lowest), highest)}

    def _max_tokens(self, most: int | None) -> Fields:
        names = ["max_tokens", "max_completion_tokens"]
        if self.quirks.prefers_max_completion_tokens:
            names.reverse()
        preferred, other = names
        name = other if preferred in self.unsupported else preferred
        return {name: most} if most else {}

    def _tools(self, request: Request) -> Fields:
        """The tools, and the nearest `tool_choice` that the model takes. The loop enforces it."""
        wanted = request.tool_choice
        schemas = request.tools
        kind = wanted if wanted in (None, "none", "required") else "named"
        choice = request.corrections.get("tool_choice", self._nearest_choice(kind))
        if choice != kind and kind != "required":
            # The model cannot be told what to call, so it is offered nothing else.
            schemas = [schema for schema in schemas if schema["name"] == wanted]
        if not schemas:
            return {}
        tools = {"tools": [{"type": "function", "function": schema} for schema in schemas]}
        if choice == "named":
            choice = {"type": "function", "function": {"name": wanted}}
        return {**tools, "tool_choice": choice} if choice else tools

    def _nearest_choice(self, kind: str | None) -> str | None:
        taken = set(self.quirks.tool_choices)
        if self._may_think:
            taken &= set(self.quirks.tool_choices_while_thinking)
        if kind in taken:
            return kind
        return "required" if kind == "named" and "required" in taken else None


def _turns_thinking_on(fields: Fields) -> bool:
    """Whether these fields of a body hold any vendor's thinking switch, set to on."""
    template = fields.get("chat_template_kwargs")
    thinking = fields.get("thinking")
    return (
        fields.get("enable_thinking") is True
        or fields.get("reasoning_effort") not in (None, "none", "minimal")
        or thinking is True
        or (isinstance(thinking, Mapping) and thinking.get("type") != "disabled")
        or (isinstance(template, Mapping) and _turns_thinking_on(template))
    )


def _never_blank(message: Message) -> Message:
    content = message.get("content")
    if isinstance(content, str):
        is_blank = not content.strip()
    else:
        is_blank = not content and not message.get("tool_calls")
    return message | {"content": "(empty)"} if is_blank else message


def encode(body: Fields) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:  # Servers refuse a lone surrogate, even an escaped one.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
