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
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {
    word: number
    for words in (_CARDINALS, _ORDINALS)
    for number, word in enumerate(words.split(), 1)
}
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_WORDS |= {"thirtieth": 30}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10000, "k": 1000}
_HAN_VALUES = str.maketrans("〇一二三四五六七八九零两", "012345678902")
# These are compiled at first use.
_ENGLISH_WORD = "|".join([*_WORDS, "hundred", "thousand"])
_ENGLISH_NUMBER = rf"""(?ax) \b
    (?: {_ENGLISH_WORD} )
    (?: (?: (?<=ty)[- ] | (?:(?<=hundred)|(?<=thousand)) [ ](?:and[ ])? | [ ](?=hundred|thousand) )
        (?: {_ENGLISH_WORD} ) \b
    ){{0,8}} \b"""  # two hundred and twenty-five
_SCALED_NUMBER = r"(?<![a-z\d.])(\d{1,9}(?:\.\d{1,4})?)([百千万](?![克米])|k(?![a-z]))"  # 3万, 2.5k
# 二十三 and 二〇二五, but not 一下, the 三 of 周三 or the 千 of 千克
_CHINESE_NUMBER = r"""(?x)
    (?<![周期拜]) (?! 一[下共起些点直样定] | [千百万][克米] )
    [〇一二三四五六七八九零两十百千万]{1,12} (?<! 千(?=[克米]) )"""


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
    """Put the English or Chinese words for numbers, in a lower-case text, in digits."""
    text = re.sub(_ENGLISH_NUMBER, _english_number, text)
    text = re.sub(_SCALED_NUMBER, _scaled_number, text)
    return re.sub(_CHINESE_NUMBER, _chinese_number, text)


def _scaled_number(found: re.Match[str]) -> str:
    return f"{(Decimal(found[1]) * _POWERS[found[2]]).normalize():f}"


def _english_number(found: re.Match[str]) -> str:
    total = group = 0
    for word in re.findall("[a-z]+", found[0]):
        if word == "thousand":
            total += (group or 1) * 1000
            group = 0
        elif word == "hundred":
            group = (group or 1) * 100
        else:
            group += _WORDS.get(word, 0)
    return str(total + group)


def _chinese_number(found: re.Match[str]) -> str:
    numeral = found[0].translate(_HAN_VALUES)
    if numeral.isdecimal():
        return f" {numeral} "
    total = 0
    power = 10
    for digits, name in re.findall(r"(\d*)(\D|$)", numeral):
        if name == "万":
            total = (total + int(digits or not total)) * _POWERS[name]
        elif name:
            total += int(digits or 1) * _POWERS[name]
        elif digits:  # 三百五 is 350, and 三百零五 is 305.
            total += int(digits) * (1 if digits.startswith("0") else power // 10)
        power = _POWERS.get(name, power)
    return f" {total} "
