"""The calculator's values: lists, and numbers that are exact or know how far off they may be.

The error bound is what tells rounding noise (`sin(pi)`) from a result that is really small.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction

from react_agent.errors import ToolError
from react_agent.support.language import say, to_say

MOST_DIGITS = 4000
MOST_BITS = math.ceil(MOST_DIGITS * math.log2(10))
TOO_ROUGH = to_say("Too much precision is lost to give a result. Simplify the expression first.")
_MOST_ITEMS = 1000
EXACT_DECIMALS = 40
_FORMULA_ULPS = 3  # How far a formula such as log(x) / log(y) may miss, in units of the last place.
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_IRRATIONAL = {
    *("exp(x)", "log(x)", "sqrt(x)"),
    *(f"{name}(x)" for name in _TRIGONOMETRIC),
    *(f"arc{name}(x)" for name in _TRIGONOMETRIC),
}
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")  # -1.5e3


@dataclass(frozen=True)
class Real:
    value: Fraction
    error: Fraction = Fraction(0)
    has_lost_part: bool = False
    """Whether the error is known to hide something real, as when exp(1e-20) comes out as 1."""


Value = Real | list[Real]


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
        raise ToolError(say("The list {:.40} must hold from 1 to {} numbers.", name, _MOST_ITEMS))
    return [_number(name, item) for item in data]


def _number(name: str, data: object) -> Real:
    if type(data) is int:
        return simplified(Fraction(data))
    text = str(data).strip()
    if not _DECIMAL.fullmatch(text):
        raise ToolError(say("The variable {:.40} must be a number or a list of numbers.", name))
    return from_text(text)


def from_float(number: float) -> Real:
    return Real(Fraction(number), Fraction(math.ulp(number)))


def simplified(value: Fraction, error: Fraction = Fraction(0)) -> Real:
    """A `Real` for the value, or for a much shorter one within its error. Refuses a huge value."""
    if abs(value.numerator.bit_length() - value.denominator.bit_length()) > MOST_BITS:
        raise OverflowError
    if value.denominator.bit_length() > MOST_BITS:
        error += abs(value) / 10**EXACT_DECIMALS
    if not error:
        return Real(value)
    error = Fraction(rounded(error, 3))
    if abs(value) <= error:
        return Real(Fraction(0), error)
    # If the last three trusted digits are all 0 or all 9, the short value is very likely true.
    short = Fraction(rounded(value, max(trusted_digits(value, error) - 3, 1)))
    return Real(short if abs(short - value) <= error else Fraction(rounded(value, 50)), error)


def apply(function: Callable[..., Fraction], *operands: Real) -> Real:
    """The function's value. Its error is how far it moves when each operand moves by its own."""
    values = [operand.value for operand in operands]
    result = function(*values)
    error = Fraction(0)
    for index, operand in enumerate(operands):
        if not operand.error:
            continue
        shifts = [Fraction(0)]
        for bound in (operand.value - operand.error, operand.value + operand.error):
            shifted = values.copy()
            shifted[index] = bound
            with suppress(ToolError, ArithmeticError):  # The bound may be outside the domain.
                shifts.append(abs(function(*shifted) - result))
        error += max(shifts)
    return simplified(result, error)


def approximate(name: str, formula: str, *operands: Real) -> Real:
    """A real-valued function of `x` and `y`, worked out in float64."""

    def function(*values: Fraction) -> Fraction:
        return Fraction(run_numexpr(name, formula, *map(float, values)))

    result = apply(function, *map(_as_float64, operands))
    last_place = from_float(float(result.value)).error
    result = simplified(result.value, result.error + _FORMULA_ULPS * last_place)
    # Of an exact number, these functions are never a short one, except at 0 or 1.
    first = operands[0]
    is_irrational = formula in _IRRATIONAL and not first.error and first.value not in (0, 1)
    is_lost = (is_irrational and _is_short(result.value)) or any(map(_loses_its_tail, operands))
    return replace(result, has_lost_part=is_lost)


def _is_short(value: Fraction) -> bool:
    return rounded(value, 12) == value


def _loses_its_tail(number: Real) -> bool:
    """Whether float64 takes an exact number for a short one, as it takes 1 + 1e-20 for 1."""
    as_read = Fraction(repr(float(number.value)))
    return not number.error and as_read != number.value and _is_short(as_read)


def run_numexpr(name: str, formula: str, *operands: float) -> float:
    """Evaluate a formula of `x` and `y`. It must be ours, since numexpr passes it to `eval`."""
    import numexpr
    import numpy

    names = {
        key: numpy.asarray(each, numpy.float64) for key, each in zip("xy", operands, strict=False)
    }
    # With either dictionary missing, numexpr would read the caller's variables.
    result = float(numexpr.evaluate(formula, local_dict=names, global_dict={}))
    if not math.isfinite(result):
        shown = ", ".join(f"{each:g}" for each in operands)
        if math.isnan(result):
            raise ToolError(say("{}({}) is undefined: it has no real value.", name, shown))
        raise ToolError(say("{}({}) is infinite, or too large to work with.", name, shown))
    return result


def _as_float64(number: Real) -> Real:
    nearest = from_float(float(number.value))
    if number.value and not nearest.value:
        raise OverflowError
    is_exact = not number.error and nearest.value == number.value
    return number if is_exact else Real(number.value, max(number.error, nearest.error))


def rounded(value: Fraction, digits: int) -> Decimal:
    return Context(prec=digits).divide(value.numerator, value.denominator)


def trusted_digits(value: Fraction, error: Fraction) -> int:
    return rounded(value / error, 3).adjusted()
