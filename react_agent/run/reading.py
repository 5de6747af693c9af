"""What a model's reply was read as.

These are stored in the journal, so they hold plain data only.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

# Why the small profile takes back a reply that is well formed.
Fault = Literal[
    "repeated_call",
    "needless_call",
    "unasked_change",
    "made_up_value",
    "early_answer",
    "made_up_number",
    "false_claim",
]


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a reply cannot be used. The model is told, and asked again."""

    kind: (
        Literal[
            "no_decision", "cut_off", "too_long", "unknown_tool", "bad_arguments", "wrong_choice"
        ]
        | Literal["bad_answer"]  # it does not fit the run's output type
        | Literal["refused_answer"]  # by a hook
    )
    tool: str = ""  # the name that the reply gave, if any
    # What is wrong with the arguments or the answer; with no decision, JSON that was withheld.
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Call:
    """A tool's real name, and the arguments that the reply gave it, coerced by its schema."""

    tool: str
    args: dict[str, Any]
    id: str = ""  # the server's id, for a native call
    problem: Problem | None = None  # on a native call that cannot run, which still needs a result
    edited: bool = False  # a person gave these arguments in place of the model's
    held: str = field(default="", compare=False)  # why the small profile has it wait for approval


@dataclass(frozen=True, slots=True)
class Reading:
    """A reply's one decision: exactly one of `calls`, `answer` and `problem` is set."""

    calls: tuple[Call, ...] = ()
    answer: str | None = None
    problem: Problem | None = None
    thought: str = ""
    progress: str = ""  # a remark meant for the user
    # The reply as far as the end of its decision, without reasoning. Nothing after that is ever
    # sent back.
    said: str = ""
    reasoning: str = ""  # what led to native calls; a thinking model must be given it back
    is_cut: bool = False  # the token cap cut the answer, which only the gateway passes on
    has_dropped_calls: bool = False  # the reply made more than these, and the model is told so


class Reader(ABC):
    """Reads one streamed reply, in linear time, with the same result however it is chunked."""

    thought: str = ""  # final by the time that `feed` first returns text
    ran_on: bool = False  # text goes on past the decision, and no more of it can change the reading
    saw_reasoning: bool = False  # the reply has had reasoning tags
    # After `finish`: it ended inside a string, a code fence or reasoning, so a stop word may have
    # cut it.
    left_open: bool = False

    @abstractmethod
    def feed(self, text: str) -> str:
        """Take the next chunk, and return the answer text that has become safe to show."""

    @abstractmethod
    def finish(self) -> Reading:
        """Read the reply as complete. Never raises."""

    def cut_answer(self) -> str:
        """As much of an answer as the reply held when the token cap cut it."""
        return self.finish().answer or ""
