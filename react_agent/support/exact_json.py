"""JSON in which a number keeps its own spelling, so that 3.10 is not 3.1 and no digit is lost."""

import json
import math
import re
from decimal import Decimal
from typing import Any

_WORDS = {"true": True, "false": False, "null": None, "none": None, "undefined": None}
_NUMBER = re.compile(
    r"""
    -? (?: 0 | [1-9][0-9]{0,400} )                                  # -12, but not 012
    (?P<rest> (?:\.[0-9]{1,400})? (?:[eE][-+]?[0-9]{1,4})? )        # .50e-3
    """,
    re.VERBOSE,
)
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Spelled(float):
    """A number with a fraction or an exponent, and the JSON text that it was read from."""

    spelling: str

    def __new__(cls, spelling: str) -> "Spelled":
        self = super().__new__(cls, spelling)
        self.spelling = spelling
        return self

    @property
    def fits_float(self) -> bool:
        return Decimal(self.spelling) == Decimal(repr(self))


class Bare(str):
    """A value that a model wrote without quotes. The type that is wanted decides what it is."""

    @property
    def literal(self) -> Any:
        """What it stands for where no type wants text."""
        text = str(self)
        number = _NUMBER.fullmatch(text)
        if not number:
            return _WORDS.get(text.lower(), text)
        if not number["rest"]:
            return int(text)
        return Spelled(text) if math.isfinite(float(text)) else text


def loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Spelled)


def dumps(data: Any) -> str:
    """As `json.dumps`, but Chinese is not escaped, and a number keeps its spelling."""
    if isinstance(data, Bare):
        data = data.literal
    if isinstance(data, Spelled):
        return data.spelling
    if isinstance(data, dict):
        members = (f"{_encode(str(key))}: {dumps(value)}" for key, value in data.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(data, list):
        return f"[{', '.join(map(dumps, data))}]"
    return _encode(data)
