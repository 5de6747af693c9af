"""Writes the number of a list's item as a word processor shows it. Formats have Word's names."""

import re
from dataclasses import dataclass, field

_DIGITS = "〇一二三四五六七八九"
_COUNTING = {  # the digits, and then the signs for 10, 100 and 1,000
    "chineseCounting": ("零一二三四五六七八九", "十百千"),
    "chineseCountingThousand": ("零一二三四五六七八九", "十百千"),
    "japaneseCounting": ("零一二三四五六七八九", "十百千"),
    "taiwaneseCounting": ("零一二三四五六七八九", "十百千"),
    "taiwaneseCountingThousand": ("零一二三四五六七八九", "十百千"),
    "chineseLegalSimplified": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
    "ideographLegalTraditional": ("零壹貳參肆伍陸柒捌玖", "拾佰仟"),
}
_DIGIT_BY_DIGIT = {
    "ideographDigital": _DIGITS,
    "taiwaneseDigital": _DIGITS,
    "japaneseDigitalTenThousand": _DIGITS,
    "decimalFullWidth": "０１２３４５６７８９",
    "decimalFullWidth2": "０１２３４５６７８９",
}
_SERIES = {  # Beyond its last sign, a series goes on in plain digits.
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
}
_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_FIRST_TAG = 0xF500  # private characters that symbol fonts do not use
_TAGGED = re.compile("([0-9]{1,9})?([\uf500-\uf7ff])")


def numeral(number: int, style: str) -> str:
    """A format that is not known gives the right number in plain digits."""
    if style == "none":
        return ""
    if not 0 < number < 10_000:
        return str(number)
    if style in _COUNTING:
        return _counted(number, *_COUNTING[style])
    if style in _DIGIT_BY_DIGIT:
        return "".join(_DIGIT_BY_DIGIT[style][int(digit)] for digit in str(number))
    if number <= len(_SERIES.get(style, "")):
        return _SERIES[style][number - 1]
    if style.endswith(("Roman", "Letter")):
        capitals = _roman(number) if style.endswith("Roman") else _letters(number)
        return capitals.lower() if style.startswith("lower") else capitals
    return f"{number:02}" if style == "decimalZero" else str(number)


def _counted(number: int, digits: str, powers: str) -> str:
    """As in 十二, 二十 and 一百零五."""
    zero = digits[0]
    text = ""
    for digit, power in zip(f"{number:04}", [*reversed(powers), ""], strict=True):
        text += zero if digit == "0" else digits[int(digit)] + power
    text = re.sub(f"{zero}+", zero, text).strip(zero)
    return text.removeprefix("一") if 10 <= number < 20 else text


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text


def _letters(number: int) -> str:
    """After Z come AA and BB."""
    rounds, position = divmod(number - 1, 26)
    return chr(ord("A") + position) * (rounds + 1)


@dataclass
class NumberTags:
    """Carries a number's format through anydoc, which writes 第1条 for 第一条.

    A private character is put after the number in the list's pattern, and is looked for afterwards.
    """

    _meanings: dict[str, tuple[str, str]] = field(default_factory=dict)

    def tag(self, style: str, replaces: str = "") -> str:
        for tag, meaning in self._meanings.items():
            if meaning == (style, replaces):
                return tag
        tag = chr(_FIRST_TAG + len(self._meanings))
        self._meanings[tag] = (style, replaces)
        return tag

    def applied(self, text: str) -> str:
        return _TAGGED.sub(self._restored, text) if self._meanings else text

    def _restored(self, found: re.Match[str]) -> str:
        digits, tag = found.groups()
        if tag not in self._meanings:
            return found[0]
        style, replaced = self._meanings[tag]
        return (numeral(int(digits), style) if digits else "") + replaced
