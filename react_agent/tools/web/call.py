"""One call of a web tool: its time limit and its citations."""

import time

from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext

_MOST_SECONDS = 20


class WebCall:
    """The context is None when a program calls the tool directly."""

    def __init__(self, context: ToolContext | None) -> None:
        self._context = context
        # This ends just before the run's own limit, so that the error can name the slow service.
        self.seconds = min(_MOST_SECONDS, 0.9 * context.seconds) if context else _MOST_SECONDS
        self._deadline = time.monotonic() + self.seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def cite(self, source: Source) -> None:
        if self._context:
            self._context.cite(source)
