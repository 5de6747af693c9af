"""Writes a request the way one model takes it, and corrects a request that its server has refused."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from react_agent.providers.backend import Message, Request
from react_agent.providers.model import ModelOptions
from react_agent.providers.vendors.table import Fields, Vendor, name_matches
from react_agent.providers.wire.failures import ReportedFailure

_ESSENTIAL = ("model", "messages", "system", "stream", "tools", "response_format")
_REASONING = "reasoning_content"
# These are one setting. A server may take it under one name, and complain of it under another.
_CAP_NAMES = {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens"}

# In these patterns, FIELD stands for the field's name, and quotation marks and apostrophes are left out.
_UNSUPPORTED = (
    r"(unsupported|unknown|unrecogni[sz]ed|unexpected) [\w ]{0,20}"
    r"(param(eter)?|field|argument|key|name)s?( supplied)?\W*(FIELD|$)|^unsupported\W*$"
    r"|FIELD( param\w*| field)?:? (is |are )?(not (supported|allowed|permitted)|unsupported(?! \w))(?! to)"
    r"|(not|nt) support (the |parameters?\W*)*FIELD|(不支持|未知)的?(参数|字段)?\W*FIELD"
    r"|extra[ _](input|field|forbidden)|additional properties"
)
# Any of these words shows that another value might be taken.
_BAD_VALUE = (
    r"\b(values?|range|empty|whitespace|only|pars(e|ing)|compil\w+|contain\w*)\b|at (most|least)"
    r"|too[ _](long|large|many)|(er|more|less) than|FIELD(\W{0,3}(of )?\d| (that|which|above|below|over)\b)"
    r"|超过|范围|为空"
)
# The field is refused only in combination with something else in this request.
_COMBINATION = (
    r"\b(tools?|tool_choice|tool_calls?|reasoning_content|response_format|json[ _](mode|object|schema))\b"
    r"|FIELD[^.;]{0,60}\b(when|while|if|unless|with)\b(?![^.;]{0,25}model)"
)
_BAD_SWITCH = (
    r"(not|nt) be (disabled|enabled|turned o|switched o)|不(能|可|支持)关闭|FIELD\.type|body\W+FIELD"
    r"|FIELD( parameter)? (must be (?!passed)|can only|is restricted)|invalid[\w ]{0,20}\W*FIELD(?! mode)"
)
_NUMBER = r"(\d{1,3}(?:,\d{3})+(?!\d)|\d{1,12}(?:\.\d{1,6})?)(?![\dk]|\.\d)"
_RANGE = rf"([\[(]|between )\s*(\d{{1,12}}(?:\.\d{{1,6}})?)\s*(?:,|and)\s*{_NUMBER}\s*(\)?)"
_AT_MOST = (
    r"(?:<=|\d >|less than(?: or equal to)?|at most|up to|(?:no|not|not \w+) more than|exceeds?"
    rf"|超过|最[大多]\w{{0,3}}?|(?:maximum|limit)(?: [a-z_]+){{0,4}})[:：]?\s*{_NUMBER}"
)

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
        refusal = _FieldRefusal(reasoning, sent, failure.message)
        if may_drop and refusal.find() and refusal.find(_UNSUPPORTED):
            self.unsupported.add(reasoning)
            return reasoning, None
        fixed = (*_ESSENTIAL, *(self.options.extra_body or ()))
        words = failure.param or failure.message
        blamed = [
            (name in self._switch, found.start(), name)
            for name in sent
            if name not in fixed and (found := _FieldRefusal(name, sent, words).find())
        ]
        if not blamed:
            return None
        is_switch, _, name = min(blamed)
        if name == "tool_choice":
            return name, None if isinstance(sent[name], str) else "required"
        refusal = _FieldRefusal(name, sent, failure.message)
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


class _FieldRefusal:
    """One message, read as being about one field of the request."""

    def __init__(self, name: str, sent: Fields, message: str) -> None:
        self.name = name
        self._value = value = sent.get(name)
        message = message[:2000].partition("expected one of")[
            0
        ]  # The fields listed there are not at fault.
        self._message = re.sub(r"""["'`’\\]""", "", message)
        inner = value.keys() - {"type", "function"} if isinstance(value, Mapping) else ()
        synonyms = _CAP_NAMES - sent.keys() if name in _CAP_NAMES else ()
        names = "|".join(re.escape(key).replace("_", "[_ ]?") for key in (name, *inner, *synonyms))
        self._field = rf"\b({names})([_ ]?(sequence|word|string)s?)?\b"
        if "thinking" in name:  # Zhipu's refusal in Chinese names no field.
            self._field = f"({self._field}|关闭思考)"

    def find(self, pattern: str = "FIELD") -> re.Match[str] | None:
        return re.search(
            pattern.replace("FIELD", self._field), self._message, re.ASCII | re.IGNORECASE
        )

    def is_unsupported(self, codes: Collection[str]) -> bool:
        """Whether the server takes no value of this field in any request. In doubt, this is False."""
        coded = "unsupported_parameter" in codes or "unknown_parameter" in codes
        if "unsupported_value" in codes or self.find(_BAD_VALUE) or self.find(_COMBINATION):
            return False
        return coded or bool(self.find(_UNSUPPORTED))

    def is_about_switch(self, param: str) -> bool:
        """Whether a thinking switch is itself at fault. Many messages name one only as a circumstance."""
        blamed = param or self.find(_UNSUPPORTED) or self.find(_BAD_SWITCH)
        return bool(blamed) and not self.find(_COMBINATION)

    def clamped(self) -> Any:
        """The value moved within the bounds that the message states, or None if that changes nothing."""
        value = self._value
        step = 0.01 if self.name == "temperature" else 1
        if found := re.search(_RANGE, self._message, re.IGNORECASE):
            low = float(found[2]) + (step if found[1] == "(" else 0)
            high = float(found[3].replace(",", "")) - (step if found[4] else 0)
        elif found := re.search(_AT_MOST, self._message, re.IGNORECASE):
            low, high = 0, float(found[1].replace(",", ""))
        else:
            return None
        allowed: Any = None
        if isinstance(
            value, list
        ):  # The bound is on the number of stop words, or else on their length.
            allowed = (
                value[: int(high)] if len(value) > high else [s for s in value if len(s) <= high]
            )
        elif isinstance(value, int | float) and not isinstance(value, bool):
            allowed = min(max(value, low), high)
            allowed = round(allowed, 2) if self.name == "temperature" else int(allowed)
        return allowed if allowed and allowed != value else None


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


def is_small(name: str) -> bool:
    """Whether a model's name gives its size as four billion parameters or fewer."""
    name = re.sub(r"(?<![\d.])([01])_(\d)", r"\1.\2", name.lower())
    billions = [
        float(size) for size in re.findall(r"(?<![a-z\d.])e?(\d+(?:\.\d+)?)b(?![a-z\d])", name)
    ]
    return max(billions) <= 4 if billions else name_matches(r"(?<![a-z\d.])\d{2,3}m(?![a-z])", name)
