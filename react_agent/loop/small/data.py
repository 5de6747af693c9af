"""Reading a tool's result, or a call's arguments, as named values."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from react_agent.support import exact_json

_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_DEEPEST = 30  # Data that nests further is taken as text.
# These words are as `words_of` gives them.
_TOTALS = {"total", "count"}
_MORE = {"mor", "next", "truncated"}


class Field(NamedTuple):
    name: str
    value: Any  # text, a number or a bool
    within: str  # the key of the object or the list that holds its record


@lru_cache(maxsize=8)
def data_of(text: str) -> Any:
    """The text's data if it is JSON, and otherwise the text. Callers must not change it."""
    try:
        data = exact_json.loads(text)
    except (ValueError, RecursionError):
        return text
    level = [data]
    for _ in range(_DEEPEST):
        level = [member for each in level for member in _members(each)]
    return text if level else data


def is_one_page(data: Any, count: int) -> bool:
    """Whether an envelope shows that its `count` records are only some of those that there are."""
    for name, value in data.items() if isinstance(data, dict) else ():
        words = set(words_of(name))
        most = 1 if "pag" in words and "siz" not in words else count
        is_total = words & _TOTALS or name.lower() == "pages"
        is_larger_total = is_total and type(value) is int and value > most
        if is_larger_total or (value and words & _MORE) or is_one_page(value, count):
            return True
    return False


def longest_list(data: Any) -> list[dict[str, Any]]:
    """The longest list of records, at the top or in an envelope."""
    if isinstance(data, dict):
        return max(map(longest_list, data.values()), key=len, default=[])
    is_records = isinstance(data, list) and all(isinstance(each, dict) for each in data)
    return data if is_records else []


def lengths_in(data: Any) -> list[int]:
    """How many items each of its lists has."""
    own = [len(data)] if isinstance(data, list) else []
    return own + [length for member in _members(data) for length in lengths_in(member)]


def fields_of(data: Any) -> Iterator[Field]:
    """Each plain value, however deep. The items of a list have the list's name."""
    waiting = [Field("", data, "")]
    for field in waiting:
        if isinstance(field.value, dict):
            waiting += [Field(name, item, field.name) for name, item in field.value.items()]
        elif isinstance(field.value, list):
            waiting += [field._replace(value=item) for item in field.value]
        elif field.value is not None:
            yield field


def words_of(name: str) -> list[str]:
    """The words of `order_ids` or `orderIds`, in lower case and with no plural ending."""
    return [singular(word.lower()) for word in _NAME_PART.findall(name)]


def singular(word: str) -> str:
    """Crude, but it gives a word and its plural the same form."""
    return re.sub(r"(?<=\w\w)(?:ies|y|(?<!s)s|es?)$", "", word)


def is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def exactly(number: float) -> Decimal:
    """The number as it was written, and not as a float holds it."""
    return Decimal(exact_json.dumps(number))


def is_id(name: str) -> bool:
    """Whether a parameter or a field says by its name that it is an id."""
    return words_of(name)[-1:] in (["id"], ["no"], ["sku"])


def _members(data: Any) -> Iterable[Any]:
    if isinstance(data, dict):
        return data.values()
    return data if isinstance(data, list) else ()
