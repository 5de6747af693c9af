"""What the loop asks of a driver. Each docstring says what outcome it is sent back."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

from react_agent.events import Shortened
from react_agent.protocols.parser.restoring import Restorer
from react_agent.providers.backend import Request
from react_agent.run.records import Record
from react_agent.run.state import OpenCall
from react_agent.toolkit.tool import Tool


@dataclass(frozen=True, slots=True, kw_only=True)
class Ask:
    """Ask the model. The outcome is `Replied` or `Discarded`, or a `ServiceError` thrown in."""

    request: Request
    restorer: Restorer  # undoes the request's marks in the reply
    tokens: int  # our estimate of the prompt
    left_out: Shortened
    seconds: float
    shown: bool  # whether answer text may be shown as it comes
    keeps_cut_answer: bool = False  # an answer that hits the token cap is taken as it is


@dataclass(frozen=True, slots=True)
class Screen:
    """Show a call to the hooks. The outcome is `Screened`, or `Observed` if one refuses it."""

    tool: Tool
    open_call: OpenCall


@dataclass(frozen=True, slots=True)
class Approve:
    """Get approval for a call. The outcome is an `Approval`, or None if there is nobody to ask.

    It is `Observed` if the same call waits in another run, since approving both would make it
    twice.
    """

    tool: Tool
    open_call: OpenCall


@dataclass(frozen=True, slots=True)
class Execute:
    """Run a tool. The outcome is `Observed`, or None if its child run has to wait."""

    tool: Tool
    open_call: OpenCall
    room: int  # the tokens of its result that the model can be shown


@dataclass(frozen=True, slots=True)
class SideBySide:
    """Follow all of these at once, each to its end."""

    branches: "Sequence[Steps]"


Work = Ask | Execute | SideBySide  # what takes time, and what a host may pace or stop
LoopRequest = Work | Screen | Approve
Steps = Generator[LoopRequest | Record, Any, None]
