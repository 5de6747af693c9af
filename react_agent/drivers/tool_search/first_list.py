"""Whether a run has too many tools to list, and which of them its prompt begins with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.tool_search.find_tools import finder_for
from react_agent.providers.model import Model, backend_of
from react_agent.run.records import Listed
from react_agent.toolkit.listing import listing_of
from react_agent.toolkit.roles import role_of
from react_agent.toolkit.tool import Tool, is_built_in
from react_agent.toolkit.toolbox import Toolbox


class _Share(NamedTuple):
    """So many tokens, or this fraction of the model's context if that is less."""

    tokens: int
    of_context: float


# Past either of these, the tools are searched. Vendors' own lists take little more than a hundred.
_FOR_ALL_TOOLS = _Share(8000, 1 / 4)
_MOST_UNSEARCHED = 100

_FOR_LIST = _Share(2000, 1 / 8)
_MOST_LISTED = 12
# Even if none matches, a few show the model what the tools are about, and in which language.
_FEWEST_LISTED = 3


@dataclass(frozen=True)
class FirstList:
    """That of one run on one model, whose context decides how many tools fit."""

    run: ActiveRun
    model: Model

    async def record(self) -> None:
        """Choose the tools, unless all fit or the run has chosen. A session keeps its first."""
        run = self.run
        if run.state.seeded or self._kept(run.state.listed):  # A program's run has no prompt.
            return
        if await run.compute(self._are_too_many):
            earlier = (self._kept(each.listed) for each in reversed(run.history.exchanges))
            tools = next(filter(None, earlier), None) or await run.driver.block(self._choose)
            await run.record(Listed(tuple(tool.name for tool in tools)))

    def toolbox(self) -> Toolbox:
        """The run's tools, of which only the listed ones are offered if there are too many."""
        tools = self.run.config.tools
        if not self._are_too_many():
            return tools
        # A model that stands in for another may have less room than the list was made for.
        listed = self._fitting(self._kept(self.run.state.listed), self._room(_FOR_ALL_TOOLS))
        offered = [*listed, *(tool for tool in tools if role_of(tool))]
        return tools.offering(offered).with_tool(finder_for(tools))

    def _are_too_many(self) -> bool:
        config = self.run.config
        if not config.tool_search or len(config.tools) <= _FEWEST_LISTED:
            return False
        if len(config.tools) > _MOST_UNSEARCHED:
            return True
        room = self._room(_FOR_ALL_TOOLS)
        return any(total > room for total in accumulate(map(self._tokens, config.tools)))

    def _choose(self) -> list[Tool]:
        from react_agent.drivers.tool_search.index import index_of

        run = self.run
        tools = [tool for tool in run.config.tools if not role_of(tool)]
        # A caller who keeps the history itself has no record, and so must get the same list anew.
        questions = (each.question for each in run.history.exchanges)
        question = next(filter(None, questions), run.question)
        seconds = min(run.config.limits.seconds, run.config.limits.tool_seconds)
        found = index_of(tools).search(question, seconds).tools[:_MOST_LISTED]
        # The very best may take more than the list's share, so that no large tool is passed over.
        best = self._fitting(found[:1], self._room(_FOR_ALL_TOOLS))
        room = max(self._room(_FOR_LIST), sum(map(self._tokens, best)))
        # No question names the calculator, which any of them may come to need.
        general = self._fitting(filter(is_built_in, tools), room // 4)
        samples = islice(tools, max(0, _FEWEST_LISTED - len(found)))
        return self._fitting([*found[:_FEWEST_LISTED], *general, *found, *samples], room)

    def _kept(self, names: Sequence[str]) -> list[Tool]:
        """Those of these tools that the run still has."""
        tools = self.run.config.tools.names
        return [tools[name] for name in names if name in tools]

    def _fitting(self, tools: Iterable[Tool], room: int) -> list[Tool]:
        """The tools in order, less each that does not fit in the tokens that are left."""
        fitting = []
        for tool in dict.fromkeys(tools):
            if self._tokens(tool) <= room:
                fitting.append(tool)
                room -= self._tokens(tool)
        return fitting

    def _room(self, share: _Share) -> int:
        context = backend_of(self.model).context
        return min(share.tokens, int(context * share.of_context)) if context else share.tokens

    def _tokens(self, tool: Tool) -> int:
        listing = listing_of(tool, self.run.prompts.language)
        return listing.tokens(is_native=self.run.config.protocol.is_native)
