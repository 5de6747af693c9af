"""Writes a request the way one model takes it, and learns from what its server refuses."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from react_agent.providers.backend import Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Fields, Vendor, fits

_ALWAYS_THINKS = r"(?<!no-)(?<!non-)thinking|reasoner|\bqwq\b|\b[rz]1\b"
_ESSENTIAL = ("model", "messages", "stream", "tools", "tool_choice", "response_format")

# The fields that each address and model has refused. A set only grows, and a field in it is never sent
# again, so asking again after a refusal always comes to an end.
_refused: dict[tuple[str, str], set[str]] = {}


class Dialect:
    def __init__(self, vendor: Vendor, name: str, options: ModelOptions, address: str) -> None:
        self.vendor, self.name, self.options = vendor, name, options
        self._refused = _refused.setdefault((address, name), set())
        self._always_thinks = fits(_ALWAYS_THINKS, name) or fits(vendor.always_thinks, name)
        self.thinks = self._always_thinks or bool(options.thinking)

    @property
    def takes_stop(self) -> bool:
        # A stop word inside the reasoning would end the whole reply.
        return not (self.thinks or "stop" in self._refused or fits(self.vendor.refuses_stop, self.name))

    @property
    def takes_grammar(self) -> bool:
        # A grammar binds from the first token, which leaves no room for reasoning.
        field = self.vendor.grammar
        return field is not None and not self.thinks and self._refused.isdisjoint(field(""))

    def body(self, request: Request) -> dict[str, Any]:
        caps = filter(None, (request.max_tokens, self.options.max_tokens))
        optional = {
            "stream_options": {"include_usage": True},
            **self._stop(request.stop),
            **self._temperature(request.temperature),
            **self._max_tokens(min(caps, default=None)),
            **self._thinking(),
            **self._grammar(request),
            **self.vendor.extra,
        }
        return {
            "model": self.name,
            "messages": self.vendor.adapt_messages(request.messages),
            "stream": True,
            **self._tools(request),
            **({"response_format": request.response_format} if request.response_format else {}),
            **{name: value for name, value in optional.items() if name not in self._refused},
            **(self.options.extra_body or {}),
        }

    def learn(self, sent: Fields, complaint: str) -> str | None:
        """Remember and return the optional field of `sent` that a complaint names, if it names one."""
        fixed = (*_ESSENTIAL, *(self.options.extra_body or ()))
        named = [
            (name == "thinking", found.start(), name)  # "thinking" is also an everyday word
            for name, value in sent.items()
            if name not in fixed and (found := _mention(name, value, complaint))
        ]
        if not named:
            return None
        name = min(named)[-1]
        self._refused.add(name)
        return name

    def _stop(self, wanted: Sequence[str]) -> Fields:
        vendor = self.vendor
        stops = [
            stop
            for stop in dict.fromkeys(wanted)
            if 0 < len(stop) <= vendor.stop_characters and len(stop.encode()) <= vendor.stop_bytes
        ]
        return {"stop": stops[: vendor.stop_count]} if stops and self.takes_stop else {}

    def _temperature(self, asked: float | None) -> Fields:
        if fits(self.vendor.refuses_temperature, self.name):
            return {}
        lowest, highest = self.vendor.temperatures
        wanted = self.options.temperature if asked is None else asked
        return {"temperature": min(max(wanted or 0, lowest), highest)}

    def _max_tokens(self, most: int | None) -> Fields:
        names = ["max_tokens", "max_completion_tokens"]
        if fits(self.vendor.prefers_max_completion_tokens, self.name):
            names.reverse()
        name = names[1] if names[0] in self._refused else names[0]
        return {name: most} if most else {}

    def _thinking(self) -> Fields:
        if self._always_thinks:
            return {}
        return self.vendor.thinking_on if self.options.thinking else self.vendor.thinking_off

    def _grammar(self, request: Request) -> Fields:
        if request.grammar and self.vendor.grammar and self.takes_grammar and not request.tools:
            return self.vendor.grammar(request.grammar)
        return {}

    def _tools(self, request: Request) -> Fields:
        tools = [{"type": "function", "function": schema} for schema in request.tools]
        choice = request.tool_choice
        by_name = choice not in (None, "auto", "none", "required")
        if not self.vendor.takes_tool_choice and (by_name or choice == "none"):
            # The nearest thing to a choice is to offer nothing else.
            tools = [{"type": "function", "function": t} for t in request.tools if t["name"] == choice]
        if not tools:
            return {}
        if choice is None or not self.vendor.takes_tool_choice:
            return {"tools": tools}
        named = {"type": "function", "function": {"name": choice}}
        return {"tools": tools, "tool_choice": named if by_name else choice}


def _mention(name: str, value: object, text: str) -> re.Match[str] | None:
    """Where the text names a field, or a field inside it."""
    inner = [key for key in value if key != "type"] if isinstance(value, Mapping) else []
    names = "|".join(key.replace("_", "[_ ]?") for key in (name, *inner))
    return re.search(rf"\b({names})(_?sequences?)?\b", text, re.ASCII | re.IGNORECASE)


def encode(body: Fields) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:  # lone surrogates, which servers refuse even when escaped
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def is_small(name: str) -> bool:
    """Whether a model's name gives its size as four billion parameters or fewer."""
    name = re.sub(r"(?<![\d.])([01])_(\d)", r"\1.\2", name.lower())
    billions = [float(size) for size in re.findall(r"(?<![a-z\d.])e?(\d+(?:\.\d+)?)b(?![a-z\d])", name)]
    return max(billions) <= 4 if billions else fits(r"(?<![a-z\d.])\d{2,3}m(?![a-z])", name)
