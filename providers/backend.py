"""What every way of reaching a model has in common."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from react_agent.errors import RequestError

Message = dict[str, Any]
"""A chat message in OpenAI's shape."""


@dataclass(frozen=True, slots=True)
class Request:
    """What the agent would like to send. A back end leaves out what its vendor does not take."""

    messages: Sequence[Message]
    stop: Sequence[str] = ()  # The most important comes first.
    grammar: str | None = None  # It is written in GBNF.
    tools: Sequence[dict[str, Any]] = ()  # These are function schemas, for native calling.
    tool_choice: str | None = None  # It is "none", "required" or a tool's name.
    temperature: float | None = None  # It replaces the model's own.
    max_tokens: int | None = None  # It can only lower the model's own.
    response_format: dict[str, Any] | None = None
    thinks: bool = False  # Whether the model is known, or has been seen, to reason first.
    # These replace fields of the body whose values the server has refused. None leaves a field out.
    corrections: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CallPiece:
    """Part of a native tool call, as the server sent it."""

    index: int | None = None
    id: str = ""
    name: str = ""
    arguments: str = ""


class Tokens(NamedTuple):
    """The server's counts for a whole request."""

    prompt: int
    completion: int
    cached: int = 0  # These are part of the prompt.


@dataclass(slots=True)
class Chunk:
    """The next part of a reply. An empty one only shows that the connection is alive."""

    text: str = ""
    reasoning: str = ""
    calls: Sequence[CallPiece] = ()
    finish: Literal["stop", "length"] | None = None  # A stream that never gives this was cut off.
    tokens: Tokens | None = None


class ImageRefusedError(RequestError):
    """A request with images was refused, and they may be why."""


class ParameterRefusedError(RequestError):
    """The server refused an optional field. Send `corrected`: corrections cannot go on for ever."""

    def __init__(self, message: str, corrected: Request) -> None:
        super().__init__(message)
        self.corrected = corrected


class Backend(ABC):
    """Sends one request and streams its reply. It never retries. Threads and tasks share it."""

    timeout: float = 60.0  # A stream has stalled after this many seconds of silence.
    context: int | None = None  # This is the context window in tokens, where it is known.
    hides_overflow: bool = False  # The server silently drops the start of too long a prompt.
    small: bool = False  # A small model needs worked examples and a search.
    thinks: bool = False  # Whether the model reasons before it replies.
    takes_stop: bool = True
    takes_grammar: bool = False
    slots: int | None = None  # It serves this many requests at once, and more would only queue.
    assume_yes: bool = False  # `prepare` may download without asking, even on a terminal.
    ready: bool = True  # Whether `prepare` has nothing left to do.
    needs_warm_up: bool = False  # Whether `warm_up` would help.
    paused_until: float = 0.0  # After a rate limit, no run sends before this monotonic time.
    next_retry_notice: float = 0.0  # Retries are not announced again before this monotonic time.

    def prepare(self) -> None:  # noqa: B027
        """Check the key, or fetch and load the model. The first call may block for minutes."""

    def warm_up(self, opening: Sequence[Message]) -> None:  # noqa: B027
        """Get ready for requests that begin with these messages. May block, as `prepare` may."""

    def quirks(self) -> list[str]:
        """What is known of the model's limits and habits, in words."""
        return []

    def loaded_context(self) -> tuple[int, str] | None:
        """The context that the server says it has given the model, and how to enlarge it."""
        return None

    @abstractmethod
    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        """Yield the reply's chunks, or raise a `ServiceError`. Closing the generator hangs up.

        It never blocks past `deadline`, a `time.monotonic()` value, nor for longer than `timeout`
        at once: both raise `UnavailableError`.
        """

    @abstractmethod
    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        """The async form of `stream`."""

    def close(self) -> None:  # noqa: B027
        """Release connections, and an embedded model's memory. A later request opens them again."""
