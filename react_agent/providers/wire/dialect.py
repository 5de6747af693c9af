"""Writes a request the way one model takes it, and corrects a request that its server has refused."""

import json
import re
from collections.abc import Sequence
from typing import Any

from react_agent.providers.backend import Message, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.quirks import Fields
from react_agent.providers.vendors.vendor import Vendor, name_matches
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.refusals import FieldRefusal

_ESSENTIAL = ("model", "messages", "system", "stream", "tools", "response_format")
_REASONING = "reasoning_content"

# The process remembers the fields that a server does not support, by address, model and `thinking` option.
_unsupported: dict[tuple[str, str, bool], set[str]] = {}


class Dialect:
    """The fields and values that one model at one address takes."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions, address: str) -> None:
        self.vendor, self.name, self.options = vendor, name, options
        self.quirks = vendor.quirks_of(name)
        self.thinks = self.quirks.always_thinks or bool(options.thinking)
        self._switch = self.quirks.switch.get(bool(options.thinking), {})
        is_switched = self._switch and self._switch.keys().isdisjoint(options.extra_body or ())
        self._may_think = self.thinks or not is_switched
        self._unsupported = _unsupported.setdefault((address, name, bool(options.thinking)), set())

    @property
    def takes_stop(self) -> bool:
        return self.quirks.stop_count > 0 and "stop" not in self._unsupported

    @property
    def takes_grammar(self) -> bool:
        return self.quirks.grammar is not None and self._unsupported.isdisjoint(self.quirks.grammar(""))

    def notes(self) -> list[str]:
        return [*self.quirks.notes(), *(f"has refused {name}" for name in sorted(self._unsupported))]

    def body(self, request: Request) -> dict[str, Any]:
        quirks, caps = self.quirks, filter(None, (request.max_tokens, self.options.max_tokens))
        grammar = None if request.tools else request.grammar
        tools = self._tools(request)
        optional = {
            "stream_options": {"include_usage": True},
            **self._stop(request.stop),
            **self._temperature(request.temperature),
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
            **{name: v for name, v in corrected.items() if v is not None and name not in self._unsupported},
            **(self.options.extra_body or {}),
        }

    def correct(self, request: Request, sent: Fields, failure: ReportedFailure) -> tuple[str, Any] | None:
        """The optional field of `sent` that a failure blames, and its next value (None leaves it out).

        A field is changed at most once and then left out, so asking again always comes to an end.
        """
        has_reasoning = any(_REASONING in message for message in sent.get("messages", ()))
        may_drop = has_reasoning and _REASONING not in request.corrections
        if may_drop and FieldRefusal(_REASONING, "", failure.message).says_unsupported():
            self._unsupported.add(_REASONING)
            return _REASONING, None
        fixed = (*_ESSENTIAL, *(self.options.extra_body or ()))
        words = failure.param or failure.message
        blamed = [
            (name in self._switch, found.start(), name)
            for name, value in sent.items()
            if name not in fixed and (found := FieldRefusal(name, value, words).find())
        ]
        if not blamed:
            return None
        is_switch, _, name = min(blamed)
        if name == "tool_choice":
            return name, None if isinstance(sent[name], str) else "required"
        refusal = FieldRefusal(name, sent[name], failure.message)
        if is_switch and not refusal.is_about_switch(failure.param):
            return None  # Without its switch, a model may start to think.
        if refusal.is_unsupported(failure.codes):
            self._unsupported.add(name)
            return name, None
        return name, None if name in request.corrections else refusal.clamped()

    def _messages(self, messages: Sequence[Message]) -> list[Message]:
        adapted = [self._with_reasoning(each) if each.get("tool_calls") else each for each in messages]
        return list(map(_never_blank, adapted)) if self.quirks.refuses_blank_messages else adapted

    def _with_reasoning(self, calls: Message) -> Message:
        """A message of calls, with the reasoning that led to them as this model wants it back."""
        calls = calls.copy()
        reasoning = calls.pop(_REASONING, self.quirks.blank_reasoning if self._may_think else None)
        if reasoning is None or _REASONING in self._unsupported:
            return calls
        if self.quirks.reasoning_in_details:
            return calls | {"reasoning_details": [{"type": "reasoning.text", "text": reasoning}]}
        return calls | {_REASONING: reasoning}

    def _stop(self, wanted: Sequence[str]) -> Fields:
        characters, size = self.quirks.stop_characters or 1000, self.quirks.stop_bytes or 1000
        stops = [s for s in dict.fromkeys(wanted) if 0 < len(s) <= characters and len(s.encode()) <= size]
        return {"stop": stops[: self.quirks.stop_count]} if stops and self.takes_stop else {}

    def _temperature(self, asked: float | None) -> Fields:
        if not self.quirks.temperatures or (self._may_think and not self.quirks.temperature_while_thinking):
            return {}
        lowest, highest = self.quirks.temperatures
        wanted = self.options.temperature if asked is None else asked
        return {"temperature": min(max(wanted or 0, lowest), highest)}

    def _max_tokens(self, most: int | None) -> Fields:
        names = ["max_tokens", "max_completion_tokens"]
        if self.quirks.prefers_max_completion_tokens:
            names.reverse()
        name = names[1] if names[0] in self._unsupported else names[0]
        return {name: most} if most else {}

    def _tools(self, request: Request) -> Fields:
        """The tools, and the nearest `tool_choice` that this model takes. The loop checks the reply."""
        wanted, schemas = request.tool_choice, request.tools
        kind = wanted if wanted in (None, "none", "required") else "named"
        nearest = (kind, "required") if kind == "named" else (kind,)
        choice = request.corrections.get("tool_choice", next(filter(self._takes_choice, nearest), None))
        if choice != kind and kind != "required":
            # The model cannot be told what to call, so it is offered nothing else.
            schemas = [schema for schema in schemas if schema["name"] == wanted]
        if not schemas:
            return {}
        tools = {"tools": [{"type": "function", "function": schema} for schema in schemas]}
        if choice == "named":
            choice = {"type": "function", "function": {"name": wanted}}
        return {**tools, "tool_choice": choice} if choice else tools

    def _takes_choice(self, kind: str | None) -> bool:
        allowed_now = not self._may_think or kind in self.quirks.tool_choices_while_thinking
        return kind in self.quirks.tool_choices and allowed_now


def _never_blank(message: Message) -> Message:
    content = message.get("content")
    is_blank = not (content.strip() if isinstance(content, str) else content or message.get("tool_calls"))
    return message | {"content": "(empty)"} if is_blank else message


def encode(body: Fields) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:  # Servers refuse a lone surrogate, even an escaped one.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def is_small(name: str) -> bool:
    """Whether a model's name gives its size as four billion parameters or fewer."""
    name = re.sub(r"(?<![\d.])([01])_(\d)", r"\1.\2", name.lower())
    billions = [float(size) for size in re.findall(r"(?<![a-z\d.])e?(\d+(?:\.\d+)?)b(?![a-z\d])", name)]
    return max(billions) <= 4 if billions else name_matches(r"(?<![a-z\d.])\d{2,3}m(?![a-z])", name)
