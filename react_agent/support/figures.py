"""The numbers that a text states."""

import re
from decimal import Decimal

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![0-9A-Za-z)]) [-−] )?             # but not the hyphen of "R-7" or "3-5"
    (?P<digits>
        (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ )       # 1,250 or 1250
        (?: \.\d+ )? (?: [eE][-+]?\d{1,3}(?!\d) )?   # .5e-3
    )
    """,
    re.VERBOSE,
)
_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_WORDS = {
    word: number
    for words in (_CARDINALS, _ORDINALS, _MONTHS, _SHORT_MONTHS)
    for number, word in enumerate(words.split(), 1)
}
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 3)}
_WORDS |= {"thousand": 1000, "dozen": 12, "thirtieth": 30, "sept": 9, "noon": 12}
_HAN_POWERS = str.maketrans({"百": " 100 ", "千": " 1000 ", "万": " 10000 "})
_HAN_DIGITS = "〇一二三四五六七八九"
_HAN_VALUES = str.maketrans(f"{_HAN_DIGITS}零两", "012345678902")
# These are compiled at first use.
_ENGLISH_NUMBER = rf"(?a)\b(?:(?P<tens>twenty|thirty)[- ])?(?P<word>{'|'.join(_WORDS)})\b"
_CHINESE_NUMBER = f"[{_HAN_DIGITS}零两]*十[{_HAN_DIGITS}]?|[{_HAN_DIGITS}零两]+"  # 二十三, 二〇二五


def numbers_in(text: str) -> list[Decimal]:
    numbers = []
    for found in _NUMBER.finditer(text):
        sign = "-" if found["minus"] else ""
        numbers.append(Decimal(sign + found["digits"].replace(",", "")))
    return numbers


def rounds_to(number: Decimal, rounded: Decimal) -> bool:
    """Whether `rounded` is `number` to as many places as it is written with."""
    return abs(number - rounded) <= Decimal("0.5").scaleb(int(rounded.as_tuple().exponent))


def with_digits(text: str) -> str:
    """Put months, and the English or Chinese words for numbers, of a lower-case text in digits."""
    text = re.sub(_ENGLISH_NUMBER, _english_number, text)
    return re.sub(_CHINESE_NUMBER, _chinese_number, text.translate(_HAN_POWERS))


def _english_number(found: re.Match[str]) -> str:
    return str(_WORDS.get(found["tens"], 0) + _WORDS[found["word"]])


def _chinese_number(numeral: re.Match[str]) -> str:
    tens, ten, units = numeral[0].translate(_HAN_VALUES).partition("十")
    return f" {tens or 1}{units or 0} " if ten else f" {tens} "
