"""One call of a web tool: its language, its time limit and its citations."""

import time

from react_agent.errors import ToolError
from react_agent.support.language import translated
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext

_MOST_SECONDS = 20


class WebCall:
    """The context is None when a program calls the tool directly."""

    def __init__(self, context: ToolContext | None) -> None:
        self._context = context
        self._language = context.language if context else "en"
        # This ends just before the run's own limit, so that the error can name the slow service.
        self.seconds = min(_MOST_SECONDS, 0.9 * context.seconds) if context else _MOST_SECONDS
        self._deadline = time.monotonic() + self.seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def cite(self, source: Source) -> None:
        if self._context:
            self._context.cite(source)

    def say(self, words: str, *values: object) -> str:
        """The words in the call's language, with a value in place of each {}."""
        return translated(words, self._language).format(*values)

    def error(self, words: str, *values: object) -> ToolError:
        return ToolError(self.say(words, *values).strip())
