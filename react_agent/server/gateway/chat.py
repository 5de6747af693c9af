"""The one request and the one response that every format is translated to and from."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Annotated, Any, ClassVar, Generic

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from typing_extensions import TypeVar

from react_agent import events
from react_agent.prompts import Prompts
from react_agent.protocols.choice import ToolChoice
from react_agent.run.result import ToolCall
from react_agent.server.encoding import Frame
from react_agent.server.errors import OVERFLOW, ApiError, JsonObject, invalid_request
from react_agent.server.gateway.conversation import MOST_MESSAGES, Conversation
from react_agent.server.gateway.tools import MOST_TOOLS, ClientName, ClientTools
from react_agent.server.responses import AgentResponse
from react_agent.toolkit.toolbox import Toolbox
from react_agent.usage import Usage

Messages = Annotated[
    list[JsonObject], Field(min_length=1, max_length=MOST_MESSAGES, fail_fast=True)
]
Tools = Annotated[list[JsonObject], Field(max_length=MOST_TOOLS, fail_fast=True)]
TokenCap = Annotated[int, Field(ge=1)]
StopWords = Annotated[
    list[str],
    Field(max_length=16),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(lambda stops: [stop for stop in stops if stop]),
]


@dataclass(frozen=True, kw_only=True)
class Chat:
    conversation: Conversation
    tools: ClientTools
    toolbox: Toolbox  # those of the tools that the model is offered
    tool_choice: ToolChoice
    one_call: bool
    max_tokens: int | None
    output: JsonObject | None  # the answer's schema
    stop: Sequence[str] = ()
    names_stop_word: bool = False  # whether the response says which one ended the text
    response_format: JsonObject | None = None  # only for plain chat


@dataclass(frozen=True)
class Completion:
    """It has text or calls, never both."""

    text: str | None
    usage: Usage
    calls: Sequence[tuple[ClientName, ToolCall]] = ()
    hit_token_cap: bool = False
    stop_word: str | None = None  # the one that ended the text


class ChatRequest(BaseModel):
    """A request in one of the formats."""

    model: str | None = None
    stream: bool | None = False
    temperature: float | None = Field(None, ge=0, le=2)
    tools: Tools | None = None

    @abstractmethod
    def chat(self, prompts: Prompts) -> Chat: ...

    def refuse(self, *names: str) -> None:
        """Refuse any of these fields, which need a server that keeps state."""
        for name in names:
            if getattr(self, name) not in (None, False, "", []):
                message = (
                    f"{name} is not supported: this server keeps no state. Leave it out, and send "
                    "the whole conversation and your tools with each request."
                )
                raise invalid_request(message, name)


Body = TypeVar("Body", bound=ChatRequest, default=Any)


@dataclass(eq=False)
class ChatResponse(AgentResponse[Completion], Generic[Body]):
    """A response in one of the formats. Only text is streamed as it comes."""

    model: str
    request: Body
    id: str = field(default_factory=lambda: token_hex(12))
    created: int = field(default_factory=lambda: int(time.time()))
    has_begun: bool = False
    # How the format's own vendor reports a full context. Clients compact when they see these words.
    overflow_wording: ClassVar[str]

    @abstractmethod
    def text_frames(self, text: str) -> list[Frame]:
        """Those for a piece of text, after those that open the stream if it has not begun."""

    def frames_for(self, event: events.Event) -> list[Frame]:
        if not isinstance(event, events.AnswerText):
            return []
        frames = self.text_frames(event.text)
        self.has_begun = True
        return frames

    def worded(self, error: ApiError) -> ApiError:
        """The error, in the words that this format's clients know."""
        if error.code != OVERFLOW:
            return error
        return replace(error, message=f"{self.overflow_wording} {error.message}")

    def error_body(self, error: ApiError) -> JsonObject:
        return self.worded(error).body()


def schema_in(form: JsonObject | None, param: str) -> JsonObject | None:
    """The schema that a response format asks for, whichever of the three spellings it has."""
    match form:
        case None | {"type": "text"}:
            return None
        case {"type": "json_schema", "schema": dict(schema)}:
            return schema
        case {"json_schema": {"schema": dict(schema)}}:
            return schema
        case {"type": "json_object"}:
            return {"type": "object"}
    raise invalid_request(
        f'{param} must be of the type "json_object", or "json_schema" with a schema.', param
    )
