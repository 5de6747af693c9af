"""What the parts of the parser share: the values that they pass on, and steps through a text."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from react_agent.run.reading import Call, Problem

MAX_CALLS = 500  # in one decision
_MAX_REPEATS = 32  # of one call; a model that writes more is going round in circles

BLANK = r"[^\S\n]"  # white space within a line
SPACE = re.compile(r"\s*")

Meaning = Call | Problem | str  # a string is an answer


class Input(NamedTuple):
    """What a call is given, and where that ends in the text."""

    value: Any
    end: int = 0
    positional: tuple[Any, ...] = ()  # the values that came before it in call syntax


@dataclass(slots=True)
class Parsed:
    """A decision, and where in the text it stands."""

    outcome: Meaning
    start: int
    end: int
    thought: str = ""
    progress: str = ""  # a remark meant for the user
    ran_on: bool = False  # the text goes on past the decision, which no more of it can change
    left_open: bool = False  # the text ends inside a string, a fence or reasoning
    prose: bool = False  # it is running text, in which a tag is markup and not part of a value
    shown_from: int | None = None  # where the answer starts, if more text could only lengthen it
    fenced: bool = False  # the answer stands inside a fence round the whole step
    later: list[Call] = field(default_factory=list)  # the calls that follow the first
    has_dropped_calls: bool = False  # there were more than one decision can hold

    def add(self, *outcomes: Meaning | None) -> bool:
        """Take further calls, even those that cannot run. False means that something else came."""
        for outcome in outcomes:
            if isinstance(outcome, Problem) and outcome.tool:
                outcome = Call(outcome.tool, {}, problem=outcome)
            if not isinstance(outcome, Call):
                return False
            calls = [self.outcome, *self.later]
            if len(calls) == MAX_CALLS or calls.count(outcome) == _MAX_REPEATS:
                self.has_dropped_calls = True
                return False
            self.later.append(outcome)
        return True


@dataclass
class Unreadable(Exception):
    """A value has no reading, or more than one."""

    at: int
    detail: str = "the input is not one valid JSON object"
    left_open: bool = False

    def problem(self, tool: str) -> Problem:
        return Problem("bad_arguments", tool, self.detail)

    def decision(self, start: int, tool: str = "") -> Parsed:
        return Parsed(self.problem(tool), start, self.at, left_open=self.left_open)


class CutOff(Unreadable):
    """The text ends inside a value."""

    def problem(self, tool: str) -> Problem:
        return Problem("cut_off", tool)


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Where a match at `at` ends, or `at` if there is none."""
    match = pattern.match(text, at)
    return match.end() if match else at


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end
