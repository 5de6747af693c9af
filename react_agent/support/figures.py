"""The numbers that a text states."""

import re
from decimal import Decimal

# A minus counts only where it cannot be a hyphen, as it is in "R-7" or "3-5".
_NUMBER = re.compile(
    r"((?<![0-9A-Za-z)])[-−])?((?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?)"
)
_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
)
_CARDINALS += " sixteen seventeen eighteen nineteen twenty"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth"
)
_ORDINALS += " fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
_MONTHS = "january february march april may june july august september october november december"
_WORDS = {
    word: number
    for words in (_CARDINALS, _ORDINALS, _MONTHS, " ".join(month[:3] for month in _MONTHS.split()))
    for number, word in enumerate(words.split(), 1)
}
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 3)}
_WORDS |= {"thousand": 1000, "dozen": 12, "thirtieth": 30, "sept": 9, "noon": 12}
_HAN_POWERS = str.maketrans({"百": " 100 ", "千": " 1000 ", "万": " 10000 "})
_HAN_DIGITS = "〇一二三四五六七八九"
_HAN_VALUES = str.maketrans(f"{_HAN_DIGITS}零两", "012345678902")


def numbers_in(text: str) -> list[Decimal]:
    return [
        Decimal("-" * bool(minus) + digits.replace(",", ""))
        for minus, digits in _NUMBER.findall(text)
    ]


def rounds_to(number: Decimal, rounded: Decimal) -> bool:
    """Whether `rounded` is `number` to as many places as it is written with."""
    return abs(number - rounded) <= Decimal("0.5").scaleb(int(rounded.as_tuple().exponent))


def with_digits(text: str) -> str:
    """Lower-case text in which months, and the words for numbers in English or Chinese, are in digits."""
    text = re.sub(rf"(?a)\b(?:(twenty|thirty)[- ])?({'|'.join(_WORDS)})\b", _english_number, text)
    return re.sub(
        f"[{_HAN_DIGITS}零两]*十[{_HAN_DIGITS}]?|[{_HAN_DIGITS}零两]+",
        _chinese_number,
        text.translate(_HAN_POWERS),
    )


def _english_number(words: re.Match[str]) -> str:
    return str(_WORDS.get(words[1], 0) + _WORDS[words[2]])


def _chinese_number(numeral: re.Match[str]) -> str:
    tens, ten, units = numeral[0].translate(_HAN_VALUES).partition("十")
    return f" {tens or 1}{units or 0} " if ten else f" {tens} "
