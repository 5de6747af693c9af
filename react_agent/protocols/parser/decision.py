"""What the parts of the parser hand to each other."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from react_agent.run.reading import Call, Problem

Meaning = Call | Problem | str  # a string is an answer


class Input(NamedTuple):
    """What a call is given, and where that ends in the text."""

    value: Any
    end: int
    positional: tuple[Any, ...] = ()


@dataclass(slots=True)
class Parsed:
    """An outcome, and where in the text it stands."""

    outcome: Meaning
    start: int
    end: int
    thought: str = ""
    progress: str = ""
    ran_on: bool = False
    left_open: bool = False
    prose: bool = False  # an answer written as running text, in which tags are markup and not content
    shown_from: int | None = None  # where the answer starts, if more text could only lengthen it
    fenced: bool = False  # the answer stands inside a fence round the whole step


class Unreadable(Exception):
    """A value has no reading, or more than one."""

    left_open = False

    def __init__(self, at: int, detail: str = "the input is not one valid JSON object") -> None:
        self.at = at
        self.detail = detail

    def problem(self, tool: str) -> Problem:
        return Problem("bad_arguments", tool, self.detail)

    def decision(self, start: int, tool: str = "") -> Parsed:
        return Parsed(self.problem(tool), start, self.at, left_open=self.left_open)


class CutOff(Unreadable):
    """The text ends inside a value."""

    def __init__(self, at: int, *, left_open: bool = False) -> None:
        super().__init__(at)
        self.left_open = left_open

    def problem(self, tool: str) -> Problem:
        return Problem("cut_off", tool)
