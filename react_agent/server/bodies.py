"""The bodies of the requests that start a run or resume one."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from react_agent.drivers.approval import Edit, Refuse, Verdict
from react_agent.run.result import Status
from react_agent.server.errors import ApiError, JsonObject, invalid_request

_ROLES = {"human": "user", "ai": "assistant"}


def _as_message(given: Any) -> Any:
    """Langchain-Chatchat also takes pairs, and LangChain's names for the roles."""
    if isinstance(given, list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if isinstance(given, dict) and isinstance(given.get("role"), str):
        return given | {"role": _ROLES.get(given["role"], given["role"])}
    return given


def _session_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@:+=-]{0,199}", name):  # It has to stand in an address.
        raise ValueError(
            "Give 1 to 200 letters, digits or _.@:+=-, beginning with a letter or a digit"
        )
    return name


_Message = Annotated[JsonObject, BeforeValidator(_as_message)]
Action = Literal["approve", "refuse", "resume"]


class RunRequest(BaseModel):
    stream: bool | None = False
    background: bool | None = Field(False, description="Stream, and go on if the caller hangs up.")


class AgentChatRequest(RunRequest):
    query: str = Field(examples=["What is 37593 * 67?"])
    history: list[_Message] | None = Field(None, description="Earlier messages.", examples=[[]])
    session: Annotated[str, AfterValidator(_session_name)] | None = Field(
        None,
        description="The conversation that the server keeps, in place of `history`.",
        examples=["demo"],
    )
    shared_memory: bool | Literal["if_allowed"] | None = Field(
        False, description="Use the memories that callers share, not the session's own."
    )
    model_name: str | None = Field(None, description="A name from /v1/models.", examples=[""])
    temperature: float | None = Field(None, ge=0, le=2, examples=[0])


class ResumeRequest(RunRequest):
    pending_id: str | None = Field(
        None, description="The `pending.id` of the call that the verdict or the reply is for."
    )
    reason: str | None = Field(None, description="To refuse: what the model is told.")
    args: JsonObject | None = Field(
        None, description="To approve: all the arguments, in place of the model's."
    )
    reply: str | None = Field(
        None, description="To resume a run that `needs_input`: the reply to its question."
    )
    go_on: bool | None = Field(
        False, description="To resume a run that hit a limit: grant the server's limits once more."
    )

    def check(self, action: Action, run: JsonObject) -> None:
        """Refuse a request that is not for the run as it stands now."""
        is_reply = self.reply is not None
        if action != "resume" and (is_reply or self.go_on):
            field = "reply" if is_reply else "go_on"
            raise invalid_request(f"Send `{field}` to resume, not to {action}.", field)
        stands = f"Run {run['run_id']} is {run['status']}"
        if self.go_on and not run["can_go_on"]:
            raise ApiError(409, "not_at_limit", f"{stands}, and not at a limit. Read it again.")
        if action == "resume" and not is_reply:
            return
        is_question = run["status"] == Status.NEEDS_INPUT
        is_waiting = run["pending"] and self.pending_id in (None, run["pending"]["id"])
        if not is_waiting or (is_reply and not is_question):
            what = "question" if is_reply else "call"
            message = f"{stands}, and not waiting on that {what}. Read it again."
            raise ApiError(409, "not_waiting", message)
        if is_question and action == "approve":
            message = f"{stands}. Approval answers no question: send `reply` to resume, or refuse."
            raise ApiError(409, "needs_reply", message)

    def verdict(self, action: Action) -> Verdict | None:
        if action == "approve":
            return True if self.args is None else Edit(self.args)
        return Refuse(self.reason or "") if action == "refuse" else None
