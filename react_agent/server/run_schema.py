"""A run's fields and events, as the OpenAPI description gives them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from react_agent.run.records import Reason
from react_agent.server.errors import JsonObject

_EVENTS = (
    "With `stream` or `background`: lines of `data: {json}`. Each has an `event`, which is "
    "`queued`, `started`, `thought`, `progress`, `call`, `result`, `retry`, `fallback`, "
    "`shortened`, `answer` or `withdrawn`, and last `finished` or `error`. `shortened` says what "
    "the prompt leaves out: the numbers of the `results` shown in part, and how many `writes`, "
    "`steps` and `turns`."
)


class Pending(BaseModel):
    """The call that awaits approval, or the question that awaits a reply."""

    id: str = Field(description="Give it as `pending_id`.")
    tool: str
    args: JsonObject = Field(description="A question's text is in `question`.")
    reason: str = Field("", description="Why the small profile holds it, if it does.")
    diff: str | None = Field(description="What a file tool would change, as a unified diff.")


class File(BaseModel):
    """A file that the run made or changed."""

    name: str
    size: int = Field(description="In bytes.")
    url: str = Field(description="Where to download it, relative to the server's address.")


class RunBody(BaseModel):
    """The fields that say how a run stands. It has those of `ask --json` too."""

    model_config = ConfigDict(extra="allow")

    run_id: str
    status: str = Field(
        description="`answered`, `gave_up`, `needs_approval` or `needs_input`. A run that is "
        "read may also be `running`, `failed`, `cancelled` or `interrupted`."
    )
    answer: str | None
    reason: Reason | None = Field(description="Why it gave up.")
    can_go_on: bool = Field(description="It gave up at a limit, so `resume` takes `go_on`.")
    pending: Pending | None
    files: list[File]


Responses = dict[int | str, dict[str, Any]]
A_RUN: Responses = {200: {"model": RunBody}}
A_FILE: Responses = {200: {"content": {"application/octet-stream": {}}}}
A_RUN_OR_ITS_EVENTS: Responses = {
    200: {
        "model": RunBody,
        "content": {"text/event-stream": {"schema": {"type": "string", "description": _EVENTS}}},
    }
}
