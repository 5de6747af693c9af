"""What a person can say of a call that needs approval."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from react_agent.errors import UsageError, expect
from react_agent.run.limits import MAX_QUESTION
from react_agent.run.records import Approval, Position
from react_agent.support import exact_json
from react_agent.support.text import well_formed
from react_agent.toolkit.schema import BadArguments, plain
from react_agent.toolkit.tool import Tool, check_arguments


class GivenTool(partial[Any]):
    """Marks an approver of ours that takes the tool after the call, so that it can check an edit."""


@dataclass(frozen=True)
class Refuse:
    """Do not run the call, and tell the model why."""

    reason: str = ""

    def __post_init__(self) -> None:
        is_text = isinstance(self.reason, str) and len(self.reason) <= MAX_QUESTION
        expect(is_text, "The reason", f"text of at most {MAX_QUESTION:,} characters", self.reason)

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class Edit:
    """Run the call with these arguments, in place of all that the model gave."""

    args: Mapping[str, Any]

    def __post_init__(self) -> None:
        expect(
            isinstance(self.args, Mapping),
            "An edit",
            "a dict of all the call's arguments",
            self.args,
        )


Verdict = bool | Refuse | Edit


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
        case Refuse(reason):
            return Approval(False, position, reason=well_formed(reason).strip())
        case Edit(args) if tool:
            try:
                return Approval(True, position, args=plain(check_arguments(tool, _as_data(args))))
            except BadArguments as error:
                raise UsageError(
                    f"The edit does not fit {tool.name}: {error}. The call has not run, and still waits."
                ) from None
        case Edit():
            raise UsageError(
                "The waiting call's tool is needed to check an edit. Resume with that tool."
            )
    if verdict not in (True, False, None):
        raise UsageError(
            f"The approve function must return True or False, or a Refuse or an Edit, not {verdict!r:.80}. "
            "The call has not run. Correct the function, or give the verdict to `resume`."
        )
    return Approval(bool(verdict), position)
