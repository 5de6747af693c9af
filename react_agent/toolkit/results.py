"""What the built-in tools are given of other calls: earlier results, and a program's own."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from react_agent.toolkit.toolbox import Toolbox


class CallResult(Protocol):
    """How a call ended. The run's `Observed` record is one."""

    @property
    def outcome(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def omitted(self) -> int: ...
    @property
    def withheld(self) -> bool: ...
    @property
    def returned(self) -> Literal["text", "nothing"] | None: ...


class ProgramCall(NamedTuple):
    tool: str
    args: dict[str, Any]  # checked


@dataclass(frozen=True, kw_only=True)
class ProgramAccess:
    """All that a program depends on. It is recorded, so the program can be run again exactly."""

    tools: Toolbox
    now: datetime
    seed: int
    call: Callable[[Sequence[ProgramCall]], Future[Sequence[CallResult]]]
