"""Reading a place's name, which may come with those of the regions around it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from react_agent.tools.web.values import script_language

_MOST_INTERPRETATIONS = 5  # Each one costs requests.
_SUFFIX = "特别行政区|(?:壮族|回族|维吾尔)?自治区|自治州|地区|新区|[省市区县]"
_UNIT = re.compile(rf".{{2,}}?(?:{_SUFFIX})(?=..)|.+")


@dataclass(frozen=True)
class PlaceName:
    name: str
    regions: tuple[str, ...] = ()


def interpretations(text: str) -> list[PlaceName]:
    """The ways to take `text` as a name and its regions, likeliest first."""
    return list(islice(dict.fromkeys(_interpretations(text)), _MOST_INTERPRETATIONS))


def _interpretations(text: str) -> Iterator[PlaceName]:
    chinese = script_language(text) == "zh"
    separators = r"[,、()\s]" if chinese else "[,()]"
    parts = [part.strip() for part in re.split(separators, text) if part.strip()]
    if chinese:
        parts = [unit for part in parts for unit in _UNIT.findall(part)]
    if not parts:
        return
    first, last = PlaceName(parts[0], tuple(parts[1:])), PlaceName(parts[-1], tuple(parts[:-1]))
    if chinese:  # The region usually comes first, as in 北京市朝阳区 or 浙江杭州.
        yield last
        if re.search(separators, text):
            yield first
        if len(parts) > 1:  # What looked like a suffix may be part of the name.
            yield PlaceName("".join(parts))
        for cut in range(2, len(last.name) - 1):
            yield PlaceName(last.name[cut:], (*last.regions, last.name[:cut]))
    else:  # The region comes last, as in "Paris, France" or "Paris France".
        yield first
        words = first.name.split()
        for cut in range(len(words) - 1, 0, -1):
            yield PlaceName(" ".join(words[:cut]), (" ".join(words[cut:]), *first.regions))


def enclosing_city(text: str) -> str:
    """The city that a district's name starts with, such as 北京市 for 北京市朝阳区, or an empty string."""
    found = re.fullmatch(r"(.{2,}?市).+(?:区|街道)", text)
    return found[1] if found else ""


def stem(name: str) -> str:
    """A name without its case, accents, punctuation, and suffix such as 市."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return re.sub(rf"(?<=..)(?:{_SUFFIX})$", "", letters)


def is_made_of(region: str, names: frozenset[str]) -> bool:
    """Whether `region` is one of these stems, or several run together as in 中国浙江省."""
    known = "|".join(re.escape(name) for name in names if name)
    return re.fullmatch(rf"(?:(?:{known})(?:{_SUFFIX}|[州都府])?){{1,4}}", stem(region)) is not None
