"""Counts a Word file's numbered paragraphs as Word does."""

import re
from collections import defaultdict
from dataclasses import dataclass

from react_agent.tools.documents.formats.numerals import numeral
from react_agent.tools.documents.formats.package import Element, attribute, child

_PLACEHOLDER = re.compile(r"%([1-9])")  # "%1.%2" shows the numbers of the first two levels.
_LONGEST_STYLE_CHAIN = 20


@dataclass(frozen=True, kw_only=True)
class _List:
    counter: str  # Lists that share a definition go on from each other's numbers.
    levels: dict[int, Element]
    restarts: dict[int, int]  # where a level starts, the first time that this list uses it


class Numbering:
    def __init__(self, numbering: Element, styles: Element | None) -> None:
        every_style = () if styles is None else styles.iterfind("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in every_style}
        definitions = numbering.findall("{*}abstractNum")
        self._definitions = {attribute(each, "abstractNumId"): each for each in definitions}
        self._by_list_style = {attribute(child(each, "styleLink")): each for each in definitions}
        self._lists = {
            attribute(each, "numId"): self._list(each) for each in numbering.iterfind("{*}num")
        }
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def next_label(self, properties: Element) -> str | None:
        """Count the paragraph that has these properties. None means that it has no number."""
        found = self._list_and_depth(properties)
        if not found:
            return None
        numbered, depth = found
        self._count(numbered, depth)
        level = numbered.levels[depth]
        if attribute(child(level, "numFmt")) == "bullet":
            return None
        is_legal = child(level, "isLgl") is not None  # Every level is then shown in digits.

        def shown(placeholder: re.Match[str]) -> str:
            shown_depth = int(placeholder[1]) - 1
            shown_level = numbered.levels.get(shown_depth)
            number = self._counts[numbered.counter].get(shown_depth, _start(shown_level))
            return numeral(number, "decimal" if is_legal else _style_of(shown_level))

        return _PLACEHOLDER.sub(shown, attribute(child(level, "lvlText")))

    def _list(self, instance: Element) -> _List:
        definition = self._definitions.get(attribute(child(instance, "abstractNumId")))
        list_style = attribute(child(definition, "numStyleLink"))
        if list_style:
            definition = self._by_list_style.get(list_style, definition)
        own_levels = [] if definition is None else definition.findall("{*}lvl")
        levels = own_levels + instance.findall("{*}lvlOverride/{*}lvl")
        return _List(
            counter=attribute(definition, "abstractNumId"),
            levels={_integer(attribute(level, "ilvl")): level for level in levels},
            restarts={
                _integer(attribute(start.getparent(), "ilvl")): _integer(attribute(start))
                for start in instance.iterfind("{*}lvlOverride/{*}startOverride")
            },
        )

    def _list_and_depth(self, properties: Element) -> tuple[_List, int] | None:
        """What a paragraph does not state, it takes from its style and that style's ancestors."""
        list_id = attribute(child(properties, "numPr/numId"))
        depth = attribute(child(properties, "numPr/ilvl"))
        style_id = attribute(child(properties, "pStyle"))
        for _ in range(_LONGEST_STYLE_CHAIN):
            if style_id not in self._styles:
                break
            style = self._styles[style_id]
            list_id = list_id or attribute(child(style, "pPr/numPr/numId"))
            depth = depth or self._depth_of_style(list_id, style_id)
            depth = depth or attribute(child(style, "pPr/numPr/ilvl"))
            style_id = attribute(child(style, "basedOn"))
        numbered = self._lists.get(list_id)
        if not numbered or _integer(depth) not in numbered.levels:
            return None
        return numbered, _integer(depth)

    def _depth_of_style(self, list_id: str, style_id: str) -> str:
        levels = self._lists[list_id].levels if list_id in self._lists else {}
        for depth, level in levels.items():
            if attribute(child(level, "pStyle")) == style_id:
                return str(depth)
        return ""

    def _count(self, numbered: _List, depth: int) -> None:
        counts = self._counts[numbered.counter]
        if depth in numbered.restarts:
            counts[depth] = numbered.restarts.pop(depth)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start(numbered.levels[depth])
        for other, level in numbered.levels.items():
            # A level starts again after any higher one, unless it names the lowest that counts.
            restarts_after = _integer(attribute(child(level, "lvlRestart")) or str(other))
            if other < depth:
                counts.setdefault(other, _start(level))
            elif other > depth and depth < restarts_after:
                counts.pop(other, None)


def _style_of(level: Element | None) -> str:
    style = None if level is None else level.find(".//{*}numFmt")
    return attribute(style)


def _start(level: Element | None) -> int:
    return _integer(attribute(child(level, "start")))


def _integer(text: str) -> int:
    return int(text) if text.isdecimal() else 0
