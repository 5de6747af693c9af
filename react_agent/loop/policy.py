"""The say that a profile has in the loop. This one leaves everything to the model."""

from collections.abc import Sequence
from typing import Any

from react_agent.protocols.choice import ANYTHING, Choice
from react_agent.run.reading import Call
from react_agent.run.records import Ended, Observed, Replied, SetAside
from react_agent.run.state import Move, State
from react_agent.support.content import Content


class Policy:
    """Like the loop, a policy only reads the run."""

    trusts_forced_answer = True  # one that was demanded of a model that repeats itself

    def choice(self, state: State) -> Choice:
        """What the next reply may do."""
        return ANYTHING

    def checks_answer(self, state: State) -> bool:
        """Whether the next answer could be set aside, and so must not be shown as it comes."""
        return False

    def review(self, state: State, reply: Replied) -> Replied | SetAside:
        """The record to make of a reply."""
        return reply

    def ending(self, state: State) -> Ended | None:
        """How the run must end now, if it must."""
        return None

    def why_held(self, state: State, call: Call) -> str:
        """Why a person must see this call first, whatever its tool says. Empty if they need not."""
        return ""

    def glossed(self, question: Content, today: str) -> Content:
        """The question, followed by what code has worked out from it."""
        return question

    def moves_to_show(self, state: State) -> int:
        """How many of the run's moves the next prompt may have. The rest are kept back for now."""
        return len(state.moves)

    def hides(self, moves: Sequence[Move], index: int) -> bool:
        """Whether one of these moves would only mislead the model."""
        return False

    def hidden_before(self, moves: Sequence[Move], index: int) -> Sequence[Call]:
        """The calls that are hidden just before this move, which its result names."""
        return ()

    def leads(self, moves: Sequence[Move], index: int) -> Sequence[Call]:
        """The lookups to name to the model after one of these moves."""
        return ()

    def tally(self, result: Observed, question: str, *, is_cut: bool) -> dict[str, Any] | None:
        """What code has worked out from a result, as the variables of `tally.jinja`."""
        return None

    def for_program(self, parent: State) -> "Policy":
        """The policy for the calls of a program that this run has started."""
        return self
