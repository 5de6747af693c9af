"""Writes a request the way one model takes it, and corrects a request that its server has refused."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from react_agent.providers.backend import Message, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Fields, Vendor
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.refusals import UNSUPPORTED, FieldRefusal

_ESSENTIAL = ("model", "messages", "system", "stream", "tools", "response_format")
_REASONING = "reasoning_content"
# The process remembers the fields that a server does not support, by address, model and `thinking` option.
_unsupported: dict[tuple[str, str, bool], set[str]] = {}


class Dialect:
    """The fields and values that one model at one address takes."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions, address: str) -> None:
        self.vendor, self.name, self.options = vendor, name, options
        self.quirks = vendor.quirks_of(name)
        is_asked_to_think = options.thinking or _turns_thinking_on(options.extra_body or {})
        self.thinks = self.quirks.always_thinks or is_asked_to_think
        self._switch = self.quirks.switch.get(bool(options.thinking), {})
        is_switched = self._switch and self._switch.keys().isdisjoint(options.extra_body or ())
        self._may_think = self.thinks or not is_switched
        self.unsupported = _unsupported.setdefault((address, name, bool(options.thinking)), set())

    def body(self, request: Request) -> dict[str, Any]:
        quirks = self.quirks
        thinks = self.thinks or request.thinks or self._refused_to_stop_thinking(request)
        own_cap = self.options.max_tokens or (None if thinks else quirks.default_max_tokens)
        caps = [cap for cap in (request.max_tokens, own_cap) if cap]
        grammar = None if request.tools else request.grammar
        tools = self._tools(request)
        optional = {
            "stream_options": {"include_usage": True},
            **self._stop(request.stop),
            **self._temperature(request.temperature, thinks=thinks),
            **self._max_tokens(min(caps, default=None)),
            **self._switch,
            **(quirks.grammar(grammar) if grammar and quirks.grammar else {}),
            **(quirks.extra_with_tools if tools else {}),
            **quirks.extra,
        }
        corrected = {name: request.corrections.get(name, value) for name, value in optional.items()}
        return {
            "model": self.name,
            "messages": self._messages(request.messages),
            "stream": True,
            **tools,
            **({"response_format": request.response_format} if request.response_format else {}),
            **{
                name: v
                for name, v in corrected.items()
                if v is not None and name not in self.unsupported
            },
            **(self.options.extra_body or {}),
        }

    def correct(
        self, request: Request, sent: Fields, failure: ReportedFailure
    ) -> tuple[str, Any] | None:
        """The optional field of `sent` that a failure blames, and its next value (None leaves it out).

        A field is changed at most once and then left out, so asking again always comes to an end.
        """
        reasoning = self.quirks.reasoning_field
        has_reasoning = any(reasoning in message for message in sent.get("messages", ()))
        may_drop = has_reasoning and reasoning not in request.corrections
        refusal = FieldRefusal(reasoning, sent, failure.message)
        if may_drop and refusal.find() and refusal.find(UNSUPPORTED):
            self.unsupported.add(reasoning)
            return reasoning, None
        fixed = (*_ESSENTIAL, *(self.options.extra_body or ()))
        words = failure.param or failure.message
        blamed = [
            (name in self._switch, found.start(), name)
            for name in sent
            if name not in fixed and (found := FieldRefusal(name, sent, words).find())
        ]
        if not blamed:
            return None
        is_switch, _, name = min(blamed)
        if name == "tool_choice":
            return name, None if isinstance(sent[name], str) else "required"
        refusal = FieldRefusal(name, sent, failure.message)
        if is_switch and not refusal.is_about_switch(failure.param):
            return None  # Without its switch, a model may start to think.
        if refusal.is_unsupported(failure.codes):
            self.unsupported.add(name)
            return name, None
        return name, None if name in request.corrections else refusal.clamped()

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
        characters, size = self.quirks.stop_characters or 1000, self.quirks.stop_bytes or 1000
        stops = [
            s for s in dict.fromkeys(wanted) if 0 < len(s) <= characters and len(s.encode()) <= size
        ]
        return {"stop": stops[: self.quirks.stop_count]} if stops and self.quirks.stop_count else {}

    def _temperature(self, asked: float | None, *, thinks: bool) -> Fields:
        if not self.quirks.temperatures or (
            self._may_think and not self.quirks.temperature_while_thinking
        ):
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
        name = names[1] if names[0] in self.unsupported else names[0]
        return {name: most} if most else {}

    def _tools(self, request: Request) -> Fields:
        """The tools, and the nearest `tool_choice` that this model takes. The loop checks the reply."""
        wanted, schemas = request.tool_choice, request.tools
        kind = wanted if wanted in (None, "none", "required") else "named"
        nearest = (kind, "required") if kind == "named" else (kind,)
        taken = (each for each in nearest if each in self.quirks.tool_choices)
        if self._may_think:
            taken = (each for each in taken if each in self.quirks.tool_choices_while_thinking)
        choice = request.corrections.get("tool_choice", next(taken, None))
        if choice != kind and kind != "required":
            # The model cannot be told what to call, so it is offered nothing else.
            schemas = [schema for schema in schemas if schema["name"] == wanted]
        if not schemas:
            return {}
        tools = {"tools": [{"type": "function", "function": schema} for schema in schemas]}
        if choice == "named":
            choice = {"type": "function", "function": {"name": wanted}}
        return {**tools, "tool_choice": choice} if choice else tools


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
    is_blank = not (
        content.strip() if isinstance(content, str) else content or message.get("tool_calls")
    )
    return message | {"content": "(empty)"} if is_blank else message


def encode(body: Fields) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:  # Servers refuse a lone surrogate, even an escaped one.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
