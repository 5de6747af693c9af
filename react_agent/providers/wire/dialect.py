"""Writes a request the way one model takes it, and corrects a request that its server has refused."""

import json
import re
from collections.abc import Sequence
from typing import Any

from react_agent.providers.backend import Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Fields, Vendor, name_matches
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.refusals import FieldRefusal

_ALWAYS_THINKS = r"(?<!no-)(?<!non-)thinking|reasoner|\bqwq\b|\b[rz]1\b"
_ESSENTIAL = ("model", "messages", "system", "stream", "tools", "tool_choice", "response_format")

# The process remembers the fields that a server does not support, by address, model and `thinking` option.
_unsupported: dict[tuple[str, str, bool], set[str]] = {}


class Dialect:
    """The fields and values that one model at one address takes."""

    def __init__(self, vendor: Vendor, name: str, options: ModelOptions, address: str) -> None:
        self.vendor, self.name, self.options = vendor, name, options
        self.always_thinks = name_matches(_ALWAYS_THINKS, name) or name_matches(vendor.always_thinks, name)
        self._unsupported = _unsupported.setdefault((address, name, bool(options.thinking)), set())

    @property
    def takes_stop(self) -> bool:
        return "stop" not in self._unsupported and not name_matches(self.vendor.refuses_stop, self.name)

    @property
    def takes_grammar(self) -> bool:
        return self.vendor.grammar is not None and self._unsupported.isdisjoint(self.vendor.grammar(""))

    def body(self, request: Request) -> dict[str, Any]:
        caps = filter(None, (request.max_tokens, self.options.max_tokens))
        grammar = None if request.tools else request.grammar
        optional = {
            "stream_options": {"include_usage": True},
            **self._stop(request.stop),
            **self._temperature(request.temperature),
            **self._max_tokens(min(caps, default=None)),
            **self._thinking(),
            **(self.vendor.grammar(grammar) if grammar and self.vendor.grammar else {}),
            **self.vendor.extra,
        }
        corrected = {name: request.corrections.get(name, value) for name, value in optional.items()}
        return {
            "model": self.name,
            "messages": self.vendor.adapt_messages(request.messages),
            "stream": True,
            **self._tools(request),
            **({"response_format": request.response_format} if request.response_format else {}),
            **{name: v for name, v in corrected.items() if v is not None and name not in self._unsupported},
            **(self.options.extra_body or {}),
        }

    def correct(self, request: Request, sent: Fields, failure: ReportedFailure) -> tuple[str, Any] | None:
        """The optional field of `sent` that a failure blames, and its next value (None leaves it out).

        A field is clamped at most once and then left out, so asking again always comes to an end.
        """
        fixed, switches = (*_ESSENTIAL, *(self.options.extra_body or ())), self._thinking()
        words = failure.param or failure.message
        blamed = [
            (name in switches, found.start(), name)
            for name, value in sent.items()
            if name not in fixed and (found := FieldRefusal(name, value, words).find())
        ]
        if not blamed:
            return None
        is_switch, _, name = min(blamed)
        refusal = FieldRefusal(name, sent[name], failure.message)
        if is_switch and not refusal.is_about_switch(failure.param):
            return None  # Without its switch, a model may start to think.
        if refusal.is_unsupported(failure.codes):
            self._unsupported.add(name)
            return name, None
        return name, None if name in request.corrections else refusal.clamped()

    def _stop(self, wanted: Sequence[str]) -> Fields:
        vendor = self.vendor
        stops = [
            stop
            for stop in dict.fromkeys(wanted)
            if 0 < len(stop) <= vendor.stop_characters and len(stop.encode()) <= vendor.stop_bytes
        ]
        return {"stop": stops[: vendor.stop_count]} if stops and self.takes_stop else {}

    def _temperature(self, asked: float | None) -> Fields:
        if name_matches(self.vendor.refuses_temperature, self.name):
            return {}
        lowest, highest = self.vendor.temperatures
        wanted = self.options.temperature if asked is None else asked
        return {"temperature": min(max(wanted or 0, lowest), highest)}

    def _max_tokens(self, most: int | None) -> Fields:
        names = ["max_tokens", "max_completion_tokens"]
        if name_matches(self.vendor.prefers_max_completion_tokens, self.name):
            names.reverse()
        name = names[1] if names[0] in self._unsupported else names[0]
        return {name: most} if most else {}

    def _thinking(self) -> Fields:
        return {} if self.always_thinks else self.vendor.thinking.get(bool(self.options.thinking), {})

    def _tools(self, request: Request) -> Fields:
        tools = [{"type": "function", "function": schema} for schema in request.tools]
        choice = request.tool_choice
        by_name = choice not in (None, "auto", "none", "required")
        if not self.vendor.takes_tool_choice and (by_name or choice == "none"):
            # This vendor cannot be told which tool to call, so it is offered no other.
            tools = [{"type": "function", "function": t} for t in request.tools if t["name"] == choice]
        if not tools:
            return {}
        if choice is None or not self.vendor.takes_tool_choice:
            return {"tools": tools}
        named = {"type": "function", "function": {"name": choice}}
        return {"tools": tools, "tool_choice": named if by_name else choice}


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
