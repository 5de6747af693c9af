"""What a run tells its trace. This span is that of a run with no trace, and does nothing."""

from contextlib import AbstractContextManager, nullcontext

from react_agent.providers.backend import Request
from react_agent.providers.model import Model
from react_agent.run.reading import Call
from react_agent.run.records import Discarded, Ended, Observed, Replied


class Span:
    """It is passed along, and never left current, since a run is suspended between its events."""

    def __bool__(self) -> bool:
        return False

    def agent(
        self, name: str | None, model: Model, session: str | None
    ) -> AbstractContextManager["Span"]:
        return nullcontext(self)

    def chat(self, model: Model, request: Request) -> AbstractContextManager["Span"]:
        return nullcontext(self)

    def tool(self, call: Call) -> AbstractContextManager["Span"]:
        return nullcontext(self)

    def as_current(self) -> AbstractContextManager[object]:
        """Lets the spans that a tool makes for itself nest under this one."""
        return nullcontext()

    def ended_with(
        self, outcome: Replied | Discarded | Observed | Ended | Exception | None
    ) -> None:
        pass
