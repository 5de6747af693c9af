"""What a rule is given, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple

from react_agent.protocols.choice import Choice, Cue, Offer
from react_agent.run.reading import Fault, Reading


class Draft(NamedTuple):
    """A reply, as the rules see it: an answer, or one call."""

    reading: Reading
    lacks_something: bool | None = None  # by its own thought. None if it does not say.
    facts: str = ""  # what its answer states


class Redraw(NamedTuple):
    """A rule's verdict on a draft that is at fault."""

    fault: Fault
    draws: Sequence[Choice]  # to try in turn
    can_stand: bool = True  # whether the draft is used after all, if no draw does better


def look(offers: Sequence[Offer], cue: Cue = "look") -> list[Choice]:
    """A draw that must be one of these lookups, or no draw if there are none."""
    return [Choice(tuple(offers), may_answer=False, cue=cue)] if offers else []


def answer(cue: Cue, about: str = "") -> Choice:
    """A draw that must be an answer."""
    return Choice(offers=(), cue=cue, about=about)
