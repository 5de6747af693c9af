"""Whether an answer states the expected value."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from react_agent.support.figures import numbers_in, rounds_to


def states(answer: str, expected: Iterable[str]) -> bool:
    return any(_has(_folded(answer), _folded(value)) for value in expected)


def _has(answer: str, value: str) -> bool:
    if (wanted := _number(value)) is not None:
        # 3.14 accepts 3.14159, but a whole number accepts only itself.
        exact = wanted.as_tuple().exponent == 0
        return any(found == wanted if exact else rounds_to(found, wanted) for found in numbers_in(answer))
    # Chinese has no spaces, so only Latin letters and digits mark where a word goes on.
    before = r"(?<![a-z0-9])" if re.match("[a-z0-9]", value) else ""
    after = r"(?![a-z0-9])" if re.search("[a-z0-9]$", value) else ""
    return bool(re.search(before + re.escape(value) + after, answer))


def _number(value: str) -> Decimal | None:
    if not re.fullmatch(r"-?(0|[1-9]\d{0,2}(,\d{3})+|[1-9]\d*)(\.\d+)?(e[-+]?\d{1,3})?", value):
        return None
    return Decimal(value.replace(",", ""))


def _folded(text: str) -> str:
    # A Chinese comma must not turn into a thousands separator.
    return " ".join(unicodedata.normalize("NFKC", text.replace("，", ", ")).casefold().split())
