"""Reading and showing the calculator's values, which are numbers and lists of numbers."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from react_agent.errors import ToolError
from react_agent.tools.arithmetic.reals import MOST_DIGITS, Real, from_float, show_real, simplified

Value = Real | list[float]

_MOST_ITEMS = 1000


def from_text(text: str) -> Real:
    """The exact value of a decimal number."""
    exponent = text.lower().partition("e")[2]
    if len(text) > MOST_DIGITS or abs(int(exponent or 0)) > MOST_DIGITS:
        raise OverflowError
    return simplified(Fraction(Decimal(text)))


def from_data(name: str, data: object) -> Value:
    if not isinstance(data, list | tuple):
        return _number(name, data)
    if not 0 < len(data) <= _MOST_ITEMS:
        raise ToolError(f"The list {name:.40} must hold from 1 to {_MOST_ITEMS} numbers.")
    return [float(_number(name, item).value) for item in data]


def numbers_in(values: Iterable[Value]) -> list[Real]:
    numbers: list[Real] = []
    for value in values:
        numbers += [value] if isinstance(value, Real) else map(_item, value)
    return numbers


def show(value: Value) -> str:
    if isinstance(value, Real):
        return show_real(value)
    return f"[{', '.join(show_real(simplified(item.value, item.error)) for item in map(_item, value))}]"


def _number(name: str, data: object) -> Real:
    if type(data) is int:
        return simplified(Fraction(data))
    if not re.fullmatch(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", text := str(data).strip()):
        raise ToolError(f"The variable {name:.40} must be a number or a list of numbers.")
    return from_text(text)


def _item(number: float) -> Real:
    """A list's item as a `Real`. A float with few digits is taken as exact, and any other as rounded."""
    short = f"{number:.13g}"
    if abs(number) < 2**53 and (number.is_integer() or float(short) == number):
        return Real(Fraction(repr(number)))
    rounded = from_float(number)
    return Real(rounded.value, 2 * rounded.error)
