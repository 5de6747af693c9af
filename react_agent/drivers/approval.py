"""What a person or a hook can say of a call."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from annotated_types import MaxLen

from react_agent.errors import UsageError
from react_agent.run.limits import MAX_QUESTION
from react_agent.run.records import Approval, Position
from react_agent.run.result import ToolCall
from react_agent.support import exact_json
from react_agent.support.checking import Instance, Wanted, check
from react_agent.support.language import phrase
from react_agent.support.text import well_formed
from react_agent.toolkit.schema import BadArguments, plain
from react_agent.toolkit.tool import Tool, check_arguments

_REASON = Annotated[
    Any, Instance(str), MaxLen(MAX_QUESTION), Wanted(f"text of at most {MAX_QUESTION:,} characters")
]
_ARGUMENTS = Annotated[Any, Instance(Mapping), Wanted("a dict of all the call's arguments")]


class GivenTool(partial[Any]):
    """An approver of ours that also takes the call's tool and folder, to check and show it."""


@dataclass(frozen=True)
class Refuse:
    """A verdict that stops a call from running. From a hook, it can also reject an answer.

    Attributes:
        reason: The explanation that the model is given.
    """

    reason: str = ""

    def __post_init__(self) -> None:
        check("The reason", self.reason, _REASON)

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class Edit:
    """A verdict that runs a call with other arguments.

    Attributes:
        args: All the call's arguments. They replace the model's, and must fit the tool's schema.
    """

    args: Mapping[str, Any]

    def __post_init__(self) -> None:
        check("An edit", self.args, _ARGUMENTS)


@dataclass(frozen=True)
class UserReply:
    """What `resume` was given as `reply`."""

    text: str | None


Verdict = bool | Refuse | Edit
Approver = Callable[[ToolCall], Verdict | Awaitable[Verdict | None] | None]


def reason_of(refusal: Refuse) -> str:
    return well_formed(refusal.reason).strip()


def edited_arguments(tool: Tool, edit: Edit) -> dict[str, Any]:
    """The edit's arguments, checked as the model's own are."""
    try:
        checked: dict[str, Any] = plain(check_arguments(tool, _as_data(edit.args)))
    except BadArguments as error:
        raise UsageError(
            phrase(
                "The edit does not fit {}: {}. The call has not run, and still waits.",
                tool.name,
                error,
            )
        ) from None
    return checked


def _as_data(args: Mapping[str, Any]) -> dict[str, Any]:
    """A copy made of JSON's own types, with each number as it is spelled."""
    try:
        plain(dict(args))
        return dict(exact_json.loads(exact_json.dumps(dict(args))))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadArguments(f"it must hold only JSON data ({error})") from None


def approval_of(verdict: object, tool: Tool | None, position: Position) -> Approval:
    """The record of a verdict. Only a real yes approves: text such as "no" is true in Python."""
    match verdict:
        case Refuse():
            return Approval(False, position, reason=reason_of(verdict))
        case Edit() if tool:
            return Approval(True, position, args=edited_arguments(tool, verdict))
        case Edit():
            raise UsageError(
                "The waiting call's tool is needed to check an edit. Resume with that tool."
            )
    if verdict not in (True, False, None):
        raise UsageError(
            phrase(
                "The approve function must return True or False, or a Refuse or an Edit, not "
                "{!r:.80}. The call has not run. "
                "Correct the function, or give the verdict to `resume`.",
                verdict,
            )
        )
    return Approval(bool(verdict), position)
