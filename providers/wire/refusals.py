"""Reads why a server refused a field."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from react_agent.providers.vendors.vendor import Fields

# These are one setting. A server may take it under one name, and complain of it under another.
_CAP_NAMES = {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens"}

# In these patterns, FIELD stands for the field's name, and quotation marks and apostrophes are left out.
UNSUPPORTED = (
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


class FieldRefusal:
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
        return coded or bool(self.find(UNSUPPORTED))

    def is_about_switch(self, param: str) -> bool:
        """Whether a thinking switch is itself at fault. Many messages name one only as a circumstance."""
        blamed = param or self.find(UNSUPPORTED) or self.find(_BAD_SWITCH)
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
