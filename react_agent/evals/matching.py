"""Whether an answer states the expected value, and whether a call is the expected one."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from react_agent.support.figures import numbers_in, rounds_to

# A value is not stated where one of these stands right before it.
_NEGATION = r"""(?x:
    (?: \b(?:not|no|never|cannot) | n't ) [ ] (?: (?:be|been|yet|an?|the) [ ] )*   # has not been
    | (?: 没有 | 无法 | 并非 | 不(?:是|能|可以?|会|予) | [不没未] ) [ ]?
)"""
_NUMBER = re.compile(
    r"""
    -? (0 | [1-9]\d{0,2}(,\d{3})+ | [1-9]\d*)   # 0, -1,200 or 1200; but 007 is text
    (\.\d+)? (e[-+]?\d{1,3})?
    """,
    re.VERBOSE,
)


def states(answer: str, expected: Iterable[str | Iterable[str]]) -> bool:
    """Whether the answer states one of the values. A list among them must be stated in full."""
    text = _folded(answer)
    groups = ([each] if isinstance(each, str) else each for each in expected)
    return any(all(_has(text, _folded(value)) for value in group) for group in groups)


def is_call(step: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether a step called that tool with those arguments, and perhaps with others too."""
    args = step["args"]
    return step["tool"] == wanted["tool"] and all(
        name in args and _comparable(args[name]) == _comparable(value)
        for name, value in wanted["args"].items()
    )


def _has(answer: str, value: str) -> bool:
    number = _number(value)
    return _has_words(answer, value) if number is None else _has_number(answer, number)


def _has_number(answer: str, wanted: Decimal) -> bool:
    """3.14 accepts 3.14159, but a whole number accepts only itself."""
    stated = numbers_in(re.sub(rf"{_NEGATION}\d[\d,.]*", "", answer))
    is_whole = wanted.as_tuple().exponent == 0
    return any(found == wanted if is_whole else rounds_to(found, wanted) for found in stated)


def _has_words(answer: str, value: str) -> bool:
    # Chinese has no spaces, so only Latin letters and digits mark where a word goes on.
    before = r"(?<![a-z0-9])" if re.match("[a-z0-9]", value) else ""
    after = r"(?![a-z0-9])" if re.search("[a-z0-9]$", value) else ""
    negation = _NEGATION if value[:1].isalnum() else "(?!)"  # which matches nothing
    pattern = f"(?P<negation>{negation})?{before}{re.escape(value)}{after}"
    return any(not found["negation"] for found in re.finditer(pattern, answer))


def _number(value: str) -> Decimal | None:
    return Decimal(value.replace(",", "")) if _NUMBER.fullmatch(value) else None


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _comparable(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_comparable, value))
    text = _folded(str(value))
    number = _number(text)
    return text if number is None else number


def _folded(text: str) -> str:
    # A Chinese comma must not turn into a thousands separator.
    text = unicodedata.normalize("NFKC", text.replace("，", ", "))
    return " ".join(text.casefold().replace("’", "'").split())
