"""Reads why a server refused a field of a request, and which value it would take."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from react_agent.providers.vendors.vendor import Fields

# These are one setting. A server may take it under one name, and complain of it under another.
_CAP_NAMES = {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens"}

# FIELD stands for the field's name. Messages lose their quotation marks and apostrophes first.
_UNSUPPORTED = r"""
      (unsupported|unknown|unrecogni[sz]ed|unexpected) \ [\w ]{0,20}
      (param(eter)?|field|argument|key|name)s?
      (\ supplied)? \W* (FIELD|$)                       # Unknown parameter: stop
    | ^unsupported\W*$                                  # Unsupported.
    | FIELD (\ param\w*|\ field)? :? \ (is\ |are\ )?
      (not\ (supported|allowed|permitted) | unsupported(?!\ \w))
      (?!\ to)                                          # stop is not supported
    | (not|nt)\ support\ (the\ |parameters?\W*)* FIELD  # doesnt support the stop
    | (不支持|未知) 的? (参数|字段)? \W* FIELD          # 不支持的参数：stop
    | extra[ _](input|field|forbidden)                  # Extra inputs are not permitted
    | additional\ properties                            # Additional properties are not allowed
"""
# Any of these shows that another value might be taken.
_BAD_VALUE = r"""
      \b(values?|range|empty|whitespace|only|pars(e|ing)|compil\w+|contain\w*)\b
    | at\ (most|least) | too[ _](long|large|many) | (er|more|less)\ than
    | FIELD \W{0,3} (of\ )? \d                   # a temperature of 2
    | FIELD \ (that|which|above|below|over)\b    # max_tokens above 4096
    | 超过 | 范围 | 为空
"""
# The field is refused only in combination with something else in this request.
_COMBINATION = r"""
      \b(tools?|tool_choice|tool_calls?|reasoning_content|response_format)\b
    | \bjson[ _](mode|object|schema)\b
    | FIELD [^.;]{0,60} \b(when|while|if|unless|with)\b  # stop is not supported when streaming
      (?![^.;]{0,25}model)                               # but not: ... with this model
"""
_BAD_SWITCH = r"""
      (not|nt)\ be\ (disabled|enabled|turned\ o|switched\ o)  # Thinking cannot be disabled
    | 不(能|可|支持)关闭                                      # 不支持关闭思考
    | FIELD\.type | body\W+FIELD                              # a validator's path to the field
    | FIELD (\ parameter)?
      \ (must\ be\ (?!passed) | can\ only | is\ restricted)   # enable_thinking must be true
    | invalid [\w ]{0,20} \W* FIELD (?!\ mode)                # Invalid value for thinking
"""
_NUMBER = r"""
    ( \d{1,3} (?:,\d{3})+ (?!\d)  # 4,096
    | \d{1,12} (?:\.\d{1,6})?     # 4096 or 1.5
    )
    (?![\dk]|\.\d)                # not 4k, nor the start of a longer number
"""
_RANGE = rf"""
    (?P<opening> [\[(] | between\ ) \s*              # [1, 4096] or (0, 1) or between 0 and 1
    (?P<low> \d{{1,12}} (?:\.\d{{1,6}})? ) \s* (?:,|and) \s*
    (?P<high> {_NUMBER} ) \s* (?P<closing> \)? )
"""
_AT_MOST = rf"""
    (?: <= | \d\ > | less\ than(?:\ or\ equal\ to)? | at\ most | up\ to
      | (?:no|not|not\ \w+)\ more\ than | exceeds?
      | 超过 | 最[大多]\w{{0,3}}?                    # 最大值为 4096
      | (?:maximum|limit) (?:\ [a-z_]+){{0,4}}       # maximum allowed value is 4096
    )
    [:：]? \s* (?P<high> {_NUMBER} )
"""


class FieldRefusal:
    """One message, read as being about one field of the request."""

    def __init__(self, name: str, sent: Fields, message: str) -> None:
        self._name = name
        self._value = sent.get(name)
        self._field = _pattern_for(name, sent)
        # The fields that a message lists as expected are not at fault.
        complaint, _, _expected = message[:2000].partition("expected one of")
        self._message = re.sub(r"""["'`’\\]""", "", complaint)

    def mention(self) -> re.Match[str] | None:
        """Where the message first names the field."""
        return self._find("FIELD")

    def says_unsupported(self) -> bool:
        return self._says(_UNSUPPORTED)

    def is_unsupported(self, codes: Collection[str]) -> bool:
        """Whether the server takes no value of this field in any request. In doubt, it may."""
        if "unsupported_value" in codes or self._says(_BAD_VALUE) or self._says(_COMBINATION):
            return False
        is_coded = "unsupported_parameter" in codes or "unknown_parameter" in codes
        return is_coded or self.says_unsupported()

    def is_about_switch(self, param: str) -> bool:
        """Whether a thinking switch is itself at fault, and not named only as a circumstance."""
        is_blamed = bool(param) or self.says_unsupported() or self._says(_BAD_SWITCH)
        return is_blamed and not self._says(_COMBINATION)

    def clamped(self) -> Any:
        """The value moved within the bounds that the message states, or None if that is no help."""
        bounds = self._bounds()
        if not bounds:
            return None
        low, high = bounds
        value = self._value
        allowed: Any = None
        if isinstance(value, list) and len(value) > high:  # There are too many stop words.
            allowed = value[: int(high)]
        elif isinstance(value, list):  # Some stop words are too long.
            allowed = [stop for stop in value if len(stop) <= high]
        elif isinstance(value, int | float) and not isinstance(value, bool):
            nearest = min(max(value, low), high)
            allowed = round(nearest, 2) if self._name == "temperature" else int(nearest)
        return allowed if allowed and allowed != value else None

    def _bounds(self) -> tuple[float, float] | None:
        """The lowest and the highest value that the message allows."""
        flags = re.IGNORECASE | re.VERBOSE
        interval = re.search(_RANGE, self._message, flags)
        if interval:
            step = 0.01 if self._name == "temperature" else 1  # A round bracket excludes its end.
            low = _number(interval["low"]) + (step if interval["opening"] == "(" else 0)
            high = _number(interval["high"]) - (step if interval["closing"] == ")" else 0)
            return low, high
        limit = re.search(_AT_MOST, self._message, flags)
        return (0, _number(limit["high"])) if limit else None

    def _says(self, pattern: str) -> bool:
        return self._find(pattern) is not None

    def _find(self, pattern: str) -> re.Match[str] | None:
        flags = re.ASCII | re.IGNORECASE | re.VERBOSE
        return re.search(pattern.replace("FIELD", self._field), self._message, flags)


def _pattern_for(name: str, sent: Fields) -> str:
    """The ways to name a field, such as "max tokens" or "stop sequences"."""
    value = sent.get(name)
    inner = value.keys() - {"type", "function"} if isinstance(value, Mapping) else ()
    synonyms = _CAP_NAMES - sent.keys() if name in _CAP_NAMES else ()
    names = "|".join(re.escape(key).replace("_", "[_ ]?") for key in (name, *inner, *synonyms))
    pattern = rf"\b({names})([_ ]?(sequence|word|string)s?)?\b"
    if "thinking" in name:  # Zhipu's refusal in Chinese names no field.
        return f"({pattern}|关闭思考)"
    return pattern


def _number(text: str) -> float:
    return float(text.replace(",", ""))
