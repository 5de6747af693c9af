"""Reads text such as "Paris, France" or 浙江杭州 as a place's name and the regions around it."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from react_agent.tools.web.values import (
    script_language,
)

_MOST_INTERPRETATIONS = 5  # Each one costs requests.
_SUFFIX = "特别行政区|(?:壮族|回族|维吾尔)?自治区|自治州|地区|新区|[省市区县]"
# One administrative unit with its suffix, or else all the rest: 浙江省杭州 has 浙江省 and 杭州.
_UNIT = re.compile(rf".{{2,}}?(?:{_SUFFIX})(?=..)|.+")
_CHINESE_SEPARATOR = re.compile(r"[,、()\s]")
_OTHER_SEPARATOR = re.compile("[,()]")


class PlaceName(NamedTuple):
    name: str
    regions: tuple[str, ...] = ()


def interpretations(text: str) -> list[PlaceName]:
    """The ways to take `text` as a name and its regions, likeliest first."""
    ways = _region_first(text) if script_language(text) == "zh" else _region_last(text)
    return list(islice(dict.fromkeys(ways), _MOST_INTERPRETATIONS))


def _region_first(text: str) -> Iterator[PlaceName]:
    """In Chinese the region usually comes first, as in 北京市朝阳区 or 浙江杭州."""
    units = [unit for part in _parts(text, _CHINESE_SEPARATOR) for unit in _UNIT.findall(part)]
    if not units:
        return
    *regions, name = units
    yield PlaceName(name, tuple(regions))
    if _CHINESE_SEPARATOR.search(text):  # as in 杭州, 浙江
        yield PlaceName(units[0], tuple(units[1:]))
    if regions:  # What looked like a suffix may be part of the name.
        yield PlaceName("".join(units))
    for cut in range(2, len(name) - 1):
        yield PlaceName(name[cut:], (*regions, name[:cut]))


def _region_last(text: str) -> Iterator[PlaceName]:
    """As in "Paris, France" or "Paris France"."""
    parts = _parts(text, _OTHER_SEPARATOR)
    if not parts:
        return
    name, *regions = parts
    yield PlaceName(name, tuple(regions))
    words = name.split()
    for cut in reversed(range(1, len(words))):
        yield PlaceName(" ".join(words[:cut]), (" ".join(words[cut:]), *regions))


def _parts(text: str, separator: re.Pattern[str]) -> list[str]:
    return [part.strip() for part in separator.split(text) if part.strip()]


def stem(name: str) -> str:
    """A name without its case, accents, punctuation, and suffix such as 市."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return re.sub(rf"(?<=..)(?:{_SUFFIX})$", "", letters)


def is_inside(wanted: PlaceName, stems: frozenset[str]) -> bool:
    """Whether each wanted region is one of these stems, or several joined, as in 中国浙江省."""
    known = "|".join(re.escape(each) for each in stems if each)
    pattern = rf"(?:(?:{known})(?:{_SUFFIX}|[州都府])?){{1,4}}"
    return all(re.fullmatch(pattern, stem(region)) for region in wanted.regions)
