"""The numbers that a text states."""

import re
from decimal import Decimal

# A minus counts only where it cannot be a hyphen, as it is in "R-7" or "3-5".
_NUMBER = re.compile(
    r"((?<![0-9A-Za-z)])[-−])?((?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?)"
)


def numbers_in(text: str) -> list[Decimal]:
    return [Decimal("-" * bool(minus) + digits.replace(",", "")) for minus, digits in _NUMBER.findall(text)]


def rounds_to(number: Decimal, rounded: Decimal) -> bool:
    """Whether `rounded` is `number` to as many places as it is written with."""
    return abs(number - rounded) <= Decimal("0.5").scaleb(int(rounded.as_tuple().exponent))
