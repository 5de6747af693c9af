"""The tools of one agent, under every name that a model may call them by."""

import copy
import difflib
import re
import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from types import MappingProxyType
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.toolkit.langchain import is_langchain_tool
from react_agent.toolkit.tool import Tool, aliases_of, qualified_name_of, tool

_MOST_TOOLS = 5000
_MOST_SIMILAR = 3


class Toolbox:
    """An agent's tools, in the order given.

    Iterating gives those that the model is offered. Any of `names` can be called.
    """

    def __init__(self, tools: Iterable[Tool | Callable[..., Any]] = ()) -> None:
        if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
            raise UsageError(
                phrase(
                    "tools must be a list of tools, not a {}. Use tools=[...].",
                    type(tools).__name__,
                )
            )
        given = [_as_tool(each) for each in islice(tools, _MOST_TOOLS + 1)]
        if len(given) > _MOST_TOOLS:
            raise UsageError(
                phrase(
                    "An agent takes at most {:,} tools. Share them among sub-agents.", _MOST_TOOLS
                )
            )
        self._tools: dict[str, Tool] = {}
        for each in qualify_clashing(given):
            if each.name in self._tools:
                raise UsageError(
                    phrase(
                        'Two tools are named {}. Rename one with tool(..., name="...").', each.name
                    )
                )
            self._tools[each.name] = each
        other_names = self._qualified_aliases()
        other_names += [(alias, each) for each in self for alias in aliases_of(each)]
        other_names += [(portable_name(each.name), each) for each in self]
        aliases = {alias: each for alias, each in other_names if alias not in self._tools}
        self.names: Mapping[str, Tool] = MappingProxyType(self._tools | aliases)
        """Every accepted name, with the aliases last."""

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    @property
    def everything(self) -> list[Tool]:
        """Each tool, whether it is offered or not."""
        return list(dict.fromkeys(self.names.values()))

    def offers(self, tool: Tool) -> bool:
        return tool.name in self._tools

    def offering(self, offered: Iterable[Tool]) -> "Toolbox":
        """The same names, with only these tools offered."""
        fewer = copy.copy(self)
        fewer._tools = {each.name: each for each in offered}
        return fewer

    def similar_to(self, name: str) -> list[str]:
        """The names that a mistaken one may have been meant for, the likeliest first."""
        names = {each.name.lower(): each.name for each in self.everything}
        close = difflib.get_close_matches(name[:200].lower(), names, _MOST_SIMILAR)
        return [names[each] for each in close]

    def with_tool(self, added: Tool) -> "Toolbox":
        """These tools under the names that they have, and one more."""
        more = copy.copy(self)
        more._tools = self._tools | {added.name: added}
        more.names = MappingProxyType({**self.names, added.name: added})
        return more

    def only_reads(self, name: str) -> bool:
        """A tool that is not here may change anything."""
        return name in self.names and self.names[name].read_only

    def _qualified_aliases(self) -> list[tuple[str, Tool]]:
        """An MCP tool answers to its qualified name even when nothing clashes with it.

        So a run that was recorded with that name resumes after the other tool is gone.
        """
        aliases: dict[str, Tool] = {}
        taken = set(self._tools)
        for each in self:
            qualified = qualified_name_of(each)
            if qualified and qualified != each.name:
                alias = _unused(qualified, taken)
                taken.add(alias)
                aliases[alias] = each
        return list(aliases.items())


def qualify_clashing(tools: Sequence[Tool]) -> list[Tool]:
    """The tools, where each MCP tool that shares its name with another has its qualified name."""
    claims = Counter(each.name for each in set(tools))
    taken = set(claims)
    distinct = []
    for each in tools:
        qualified = qualified_name_of(each)
        if qualified and claims[each.name] > 1:
            each = replace(each, name=_unused(qualified, taken))
            taken.add(each.name)
        distinct.append(each)
    return distinct


def _unused(name: str, taken: Container[str]) -> str:
    if name not in taken:
        return name
    numbered = (f"{name}_{number}" for number in count(2))
    return next(each for each in numbered if each not in taken)


def portable_name(name: str) -> str:
    """A name that every vendor takes for native calls. It depends on no other tool's."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        return name
    stem = "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", name))[:55] or "tool"
    return f"{stem}_{zlib.crc32(ascii(name).encode()):08x}"


def _as_tool(item: Any) -> Tool:
    if isinstance(item, Tool):
        return item
    if callable(item) or is_langchain_tool(item):
        return tool(item)
    raise UsageError(
        phrase(
            "{!r:.80} is not a tool. Pass a function, a built-in from react_agent.tools, a "
            "LangChain tool, or Tool.from_schema(schema, function).",
            item,
        )
    )
