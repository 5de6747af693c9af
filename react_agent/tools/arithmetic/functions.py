"""The calculator's operators, functions and constants."""

import math
import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from itertools import chain

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.arithmetic import values
from react_agent.tools.arithmetic.values import (
    MOST_BITS,
    Real,
    Value,
    apply,
    approximate,
    simplified,
)

CONSTANTS = {name: values.from_float(getattr(math, name)) for name in ("pi", "e", "tau")}

_ZERO = Real(Fraction(0))
_HALF = Real(Fraction(1, 2))
_MANY = range(1, 10**6)  # the arity of an aggregate, such as sum


@dataclass(frozen=True)
class Operation:
    on_numbers: Callable[..., Real]
    arity: range = range(1, 2)  # the numbers of arguments that it takes

    @property
    def is_aggregate(self) -> bool:
        return self.arity == _MANY

    def apply_to(self, *numbers: Real) -> Real:
        result = self.on_numbers(*numbers)
        return replace(result, has_lost_part=any(each.has_lost_part for each in (result, *numbers)))


def call(name: str, *arguments: Value) -> Value:
    """An aggregate takes a list's items as its arguments. Any other operation maps over them."""
    operation = OPERATIONS[name]
    if len(arguments) not in operation.arity:
        wanted = (
            say("at least 1")
            if operation.is_aggregate
            else say(" or ").join(map(str, operation.arity))
        )
        raise ToolError(say("{} takes {} argument(s), not {}.", name, wanted, len(arguments)))
    lengths = {len(argument) for argument in arguments if isinstance(argument, list)}
    if not lengths or operation.is_aggregate:
        numbers = (each if isinstance(each, list) else [each] for each in arguments)
        return operation.apply_to(*chain.from_iterable(numbers))
    if len(lengths) > 1:
        raise ToolError(say("The lists must all have the same length."))
    columns = [each if isinstance(each, list) else [each] * max(lengths) for each in arguments]
    return list(map(operation.apply_to, *columns))


def _power(base: Real, exponent: Real, modulus: Real | None = None) -> Real:
    if modulus is not None:
        return _modular_power(base, exponent, modulus)
    power, degree = exponent.value.as_integer_ratio()
    is_odd_root = degree % 2 == 1 and (degree == 1 or not exponent.error)
    if base.value < 0 and is_odd_root:  # Such a root of a negative number is real.
        result = _power(Real(-base.value, base.error), exponent)
        return Real(-result.value, result.error) if power % 2 else result
    root = None if base.error or exponent.error else _exact_root(base.value, degree)
    if root is not None:
        bits = math.log2(max(abs(root.numerator), root.denominator))
        if Fraction(bits) * abs(power) <= MOST_BITS:
            return simplified(root**power)
        if root.denominator == 1 or root.numerator == 1:
            raise OverflowError
    if exponent == _HALF:
        return approximate("sqrt", "sqrt(x)", base)
    return approximate("pow", "x ** y", base, exponent)


def _exact_root(value: Fraction, degree: int) -> Fraction | None:
    if degree == 1:
        return value
    if value < 0 or degree > 20:
        return None
    root = Fraction(_floor_root(value.numerator, degree), _floor_root(value.denominator, degree))
    return root if root**degree == value else None


def _floor_root(number: int, degree: int) -> int:
    """The whole part of a root, by Newton's method from a first guess that is too large."""
    root = 1 << (number.bit_length() // degree + 1)
    while root**degree > number:
        root = ((degree - 1) * root + number // root ** (degree - 1)) // degree
    return root


def _modular_power(*numbers: Real) -> Real:
    base, exponent, modulus = (_whole("pow", number) for number in numbers)
    if max(exponent, modulus).bit_length() > 1024:
        raise OverflowError
    if not modulus:
        raise ZeroDivisionError
    return Real(Fraction(pow(base, exponent, modulus)))


def _log(number: Real, base: Real | None = None) -> Real:
    if number.value <= 0 or (base is not None and (base.value <= 0 or base.value == 1)):
        raise ToolError(
            say("A logarithm is undefined unless its number and base are positive, the base not 1.")
        )
    if base is None:
        return approximate("log", "log(x)", number)
    return approximate("log", "log(x) / log(y)", number, base)


def _tan(angle: Real) -> Real:
    if not approximate("cos", "cos(x)", angle).value:
        raise ToolError(say("tan is undefined at an odd multiple of pi/2 (90 degrees)."))
    return approximate("tan", "tan(x)", angle)


def _to_whole(rule: Callable[[Fraction], int], number: Real) -> Real:
    """Round to a whole number, unless the number is too rough for that to mean anything."""
    could_go_either_way = rule(number.value - number.error) != rule(number.value + number.error)
    if number.has_lost_part and could_go_either_way:
        raise ToolError(values.TOO_ROUGH)
    if number.error > Fraction(1, 100):
        return Real(number.value, number.error + 1)
    return Real(Fraction(rule(number.value)))


def _round(number: Real, places: Real = _ZERO) -> Real:
    """Round to some decimal places. Halves go away from zero, as they do at school."""
    if places.value.denominator != 1:
        raise ToolError(say("round needs a whole number of decimal places."))
    scale = _power(Real(Fraction(10)), Real(places.value))
    return _divide(_to_whole(_nearest_whole, _multiply(number, scale)), scale)


def _nearest_whole(value: Fraction) -> int:
    return int(value + _HALF.value) if value > 0 else int(value - _HALF.value)


def _floor_divide(left: Real, right: Real) -> Real:
    return _to_whole(math.floor, _divide(left, right))


def _modulo(left: Real, right: Real) -> Real:
    return apply(operator.sub, left, _multiply(right, _floor_divide(left, right)))


def _whole(name: str, number: Real) -> int:
    if number.value.denominator != 1 or number.value < 0 or number.error > 1e-9:
        raise ToolError(say("{} is defined only for whole numbers that are not negative.", name))
    return int(number.value)


def _counting(function: Callable[..., int], arity: range, factors: Callable[..., int]) -> Operation:
    """Such as factorial. `factors` counts its multiplications, so as to refuse a huge result."""

    def count(*numbers: Real) -> Real:
        wholes = [_whole(function.__name__, number) for number in numbers]
        if factors(*wholes) * wholes[0].bit_length() > 10 * MOST_BITS:
            raise OverflowError
        return simplified(Fraction(function(*wholes)))

    return Operation(count, arity)


def _divisibility(function: Callable[[int, int], int]) -> Operation:
    def pair(left: Real, right: Real) -> Real:
        wholes = [
            _whole(function.__name__, Real(abs(each.value), each.error)) for each in (left, right)
        ]
        return simplified(Fraction(function(*wholes)))

    return Operation(lambda *numbers: reduce(pair, numbers, numbers[0]), _MANY)


def _median(*numbers: Real) -> Real:
    median = statistics.median(each.value for each in numbers)
    return simplified(median, error=max(each.error for each in numbers))


def _mean(*numbers: Real) -> Real:
    return _divide(_sum(*numbers), Real(Fraction(len(numbers))))


def _sum(*numbers: Real) -> Real:
    return reduce(partial(_add_or_subtract, operator.add), numbers)


def _add_or_subtract(function: Callable[..., Fraction], left: Real, right: Real) -> Real:
    result = apply(function, left, right)
    # A term is lost if it is within the result's error, as 1e-20 is beside pi.
    is_lost = any(0 < abs(term.value) <= result.error for term in (left, right))
    return replace(result, has_lost_part=is_lost or left.has_lost_part or right.has_lost_part)


def _real(name: str, formula: str = "", arity: int = 1) -> Operation:
    formula = formula or f"{name}(x)"
    return Operation(partial(approximate, name, formula), range(arity, arity + 1))


def _binary(function: Callable[[Real, Real], Real]) -> Operation:
    return Operation(function, range(2, 3))


_multiply = partial(apply, operator.mul)
_divide = partial(apply, operator.truediv)

OPERATIONS = {
    "+": _binary(_sum),
    "-": _binary(partial(_add_or_subtract, operator.sub)),
    "*": _binary(_multiply),
    "/": _binary(_divide),
    "//": _binary(_floor_divide),
    "mod": _binary(_modulo),
    "pow": Operation(_power, range(2, 4)),
    "sqrt": Operation(lambda x: _power(x, _HALF)),
    "cbrt": Operation(lambda x: _power(x, Real(Fraction(1, 3)))),
    "abs": Operation(lambda x: Real(abs(x.value), x.error)),
    "round": Operation(_round, range(1, 3)),
    "floor": Operation(partial(_to_whole, math.floor)),
    "ceil": Operation(partial(_to_whole, math.ceil)),
    "trunc": Operation(partial(_to_whole, math.trunc)),
    "log": Operation(_log, range(1, 3)),
    "log2": _real("log2", "log(x) / log(2)"),
    "tan": Operation(_tan),
    "atan2": _real("atan2", "arctan2(x, y)", arity=2),
    "hypot": _real("hypot", "sqrt(x * x + y * y)", arity=2),
    "degrees": _real("degrees", f"x * 180 / {math.pi}"),
    "radians": _real("radians", f"x * {math.pi} / 180"),
    "factorial": _counting(math.factorial, range(1, 2), lambda n: n),
    "comb": _counting(math.comb, range(2, 3), lambda n, k: min(k, n - k)),
    "perm": _counting(math.perm, range(2, 3), min),
    "gcd": _divisibility(math.gcd),
    "lcm": _divisibility(math.lcm),
    "min": Operation(lambda *numbers: min(numbers, key=lambda each: each.value), _MANY),
    "max": Operation(lambda *numbers: max(numbers, key=lambda each: each.value), _MANY),
    "sum": Operation(_sum, _MANY),
    "prod": Operation(lambda *numbers: reduce(_multiply, numbers), _MANY),
    "mean": Operation(_mean, _MANY),
    "median": Operation(_median, _MANY),
}
OPERATIONS |= {name: _real(name) for name in ("exp", "log10", "sin", "cos", "sinh", "cosh", "tanh")}
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    OPERATIONS[f"a{_name}"] = OPERATIONS[f"arc{_name}"] = _real(f"arc{_name}")
_ALIASES = {
    "ln": "log",
    "lg": "log10",
    "power": "pow",
    "fabs": "abs",
    "int": "trunc",
    "avg": "mean",
    "average": "mean",
}
OPERATIONS |= {alias: OPERATIONS[name] for alias, name in _ALIASES.items()}
