"""Shows a value with all the digits that can be trusted, and no others."""

import math
from decimal import Context, Decimal
from fractions import Fraction

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.arithmetic.values import (
    EXACT_DECIMALS,
    MOST_DIGITS,
    TOO_ROUGH,
    Real,
    Value,
    rounded,
    trusted_digits,
)


def show(value: Value) -> str:
    if isinstance(value, Real):
        return _show_real(value)
    return f"[{', '.join(map(_show_real, value))}]"


def _show_real(number: Real) -> str:
    value = number.value
    error = number.error
    if not error:
        return _show_exact(value)
    if not value and error < 1e-9 and not number.has_lost_part:
        return "0"
    digits = trusted_digits(value, error) if value else 0
    if digits < 3:
        raise ToolError(say(TOO_ROUGH))
    shown = rounded(value, digits if digits < 14 else 16)
    if digits >= 14 and 1e-300 < abs(value) < 1e300:  # It is as good as a float, so show that.
        shown = Decimal(repr(float(value)))
    return _format(shown, plain_below=min(digits + 1, 16))


def _show_exact(value: Fraction) -> str:
    whole_digits = max(rounded(value, 20).adjusted() + 1, 0)
    shown = rounded(value, whole_digits + EXACT_DECIMALS)
    if shown != value:
        shown = rounded(value, max(16, whole_digits + 6))
    return _format(shown, plain_below=math.inf)


def _format(number: Decimal, plain_below: float) -> str:
    number = number.normalize(Context(prec=2 * MOST_DIGITS))
    return format(number, "f" if -12 <= number.adjusted() < plain_below else "e")
