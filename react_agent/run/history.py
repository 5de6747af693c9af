"""What a run starts from: a question, and the earlier conversation as OpenAI-shaped messages."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from react_agent.errors import UsageError
from react_agent.run.limits import MAX_HISTORY, MAX_QUESTION
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Observed, Outcome
from react_agent.run.state import Move
from react_agent.support import exact_json
from react_agent.support.checking import Text, check
from react_agent.support.content import Content, Part, as_text, images_in
from react_agent.support.language import phrase
from react_agent.support.text import well_formed

Message = dict[str, Any]
IMAGE = "[image]"  # stands for one wherever a question is needed as text
# In a session's messages, a question has these keys too. No caller is given them.
DATE = "react_agent_today"
LISTED = "react_agent_listed"

# OpenAI's tool message has no field for an outcome, so a call that did not succeed says so in its
# text.
_MARKED_RESULT = re.compile(
    r"(?s)\((ok|error|refused|interrupted)\) (.+)"
    r"|\((ok|error|timeout|interrupted|refused|repeated|withheld)\)"
)
# Nor has an assistant's message, so the last one of a run with no answer says how the run stands.
_MARKED_ENDING = re.compile(
    r"(?s)\((?P<how>stopped|gave up|waiting for approval)\)(?: (?P<call>\S.*\}))?"
)
# A result that messages cannot hold whole keeps this many characters at each end.
_KEPT_AT_EACH_END = 25_000
_GAP = "\n[...]\n"
ROOM_FOR_RESULTS = MAX_HISTORY * 3 // 5  # characters of JSON, for those that stay whole
_NO_RESULT_YET = Observed("interrupted")
# Given a path, an SDK or a server would read its own files for whoever sent the message.
_IMAGE_URL = re.compile(r"(?i)data:image/|https?://|ms://")


class Unfinished(NamedTuple):
    """How an earlier run was left without an answer."""

    how: str  # "stopped", "gave up" or "waiting for approval"
    call: str = ""  # the tool and the arguments that wait

    @property
    def message(self) -> Message:
        return {"role": "assistant", "content": f"({self.how}) {self.call}".strip()}


@dataclass(slots=True)
class Exchange:
    """A user's message and all that followed it.

    There is no question where the assistant spoke first.
    """

    content: Content
    moves: list[Move] = field(default_factory=list)
    unfinished: Unfinished | None = None
    today: str = ""  # when it was asked, if that is known
    listed: Sequence[str] = ()  # the tools that its prompt began with, if not all

    @property
    def question(self) -> str:
        return as_text(self.content, IMAGE)

    @property
    def tools(self) -> set[str]:
        return {call.tool for move in self.moves for call in move.reading.calls}


@dataclass(slots=True)
class History:
    instructions: list[str] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    older_turns: int = 0  # a session's turns before these, which were not loaded
    older_calls: int = 0  # made in those turns
    load_older: Callable[[], list[Message]] = list

    @property
    def moves(self) -> list[Move]:
        return [move for exchange in self.exchanges for move in exchange.moves]

    @property
    def has_images(self) -> bool:
        return any(images_in(exchange.content) for exchange in self.exchanges)

    def text(self) -> str:
        """All that was said and observed."""
        parts = self.instructions.copy()
        for exchange in self.exchanges:
            parts.append(exchange.question)
            for move in exchange.moves:
                parts += [move.reading.answer or "", *(result.text for result in move.results)]
        return "\n".join(parts)


def roundest(first: int, last: int) -> int:
    """The number from `first` to `last` that can be halved most often.

    As a range of turns slides along a conversation, this one stays the same for a long time.
    """
    return max(range(first, last + 1), key=lambda number: number & -number) if first > 0 else 0


def checked_question(question: str) -> str:
    check("The question", question, Text)
    if len(question) > MAX_QUESTION:
        raise UsageError(
            phrase(
                "The question has {:,} characters, and the limit is {:,}. "
                "Put the long part in a file, and give the agent the read_file tool.",
                len(question),
                MAX_QUESTION,
            )
        )
    if not question.strip():
        raise UsageError("The question is empty.")
    return well_formed(question)


def checked_content(question: Content) -> Content:
    """A question, which may be a list of text and image parts."""
    if not isinstance(question, list):
        return checked_question(question)
    [message] = plain_messages([{"role": "user", "content": question}], "The question")
    with blaming("The question", "text, or a list of parts in OpenAI's shape"):
        content = content_of(message)
        text = as_text(content, IMAGE)
    checked_question(text)
    return content


def plain_messages(messages: Iterable[Any] | None, name: str = "history") -> list[Message]:
    """A copy of the caller's history, as JSON data."""
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable | None):
        raise UsageError(
            'history must be a list of messages, such as [{"role": "user", "content": "Hi"}].'
        )
    try:
        # The openai package's own message objects are pydantic models.
        text = json.dumps(
            list(messages or ()), ensure_ascii=False, default=lambda item: item.model_dump()
        )
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{name} must hold only JSON data: {error}") from None
    if len(text) > MAX_HISTORY:
        raise UsageError(
            f"{name} is over {MAX_HISTORY:,} characters. Pass less of it, or smaller images."
        )
    copy: list[Message] = json.loads(well_formed(text))
    return copy


def without_own_fields(messages: Iterable[Message]) -> list[Message]:
    """The messages as a caller gets them, without what a session adds to each question."""
    own = (DATE, LISTED)
    return [{key: value for key, value in each.items() if key not in own} for each in messages]


def read_history(messages: Sequence[Message], name: str = "history") -> History:
    """Group messages into exchanges. `name` is what an error calls the list."""
    history = History()
    for index, message in enumerate(messages):
        with blaming(f"{name}[{index}]", "a message in OpenAI's shape, with a role and a content"):
            add_message(history, message)
    return history


@contextmanager
def blaming(name: str, shape: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{name} {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise UsageError(f"{name} is not {shape}.") from None


def add_message(history: History, message: Message) -> None:
    role = message["role"]
    content = content_of(message)
    text = as_text(content, IMAGE)
    if role in ("system", "developer"):
        history.instructions.append(text)
    elif role == "user":
        listed = tuple(map(str, message.get(LISTED, ())))
        history.exchanges.append(Exchange(content, today=message.get(DATE, ""), listed=listed))
    elif role == "assistant":
        if not history.exchanges:
            history.exchanges.append(Exchange(""))
        if calls := _calls(message):
            results = [_NO_RESULT_YET] * len(calls)
            reasoning = as_text(message.get("reasoning_content") or "", "")
            reading = Reading(calls=calls, thought=text, reasoning=reasoning)
            history.exchanges[-1].moves.append(Move(reading, results))
        elif ending := _MARKED_ENDING.fullmatch(text):
            history.exchanges[-1].unfinished = Unfinished(ending["how"], ending["call"] or "")
        elif text.strip():
            history.exchanges[-1].moves.append(Move(Reading(answer=text)))
    elif role in ("tool", "function"):
        place = place_for_result(history, message.get("tool_call_id"))
        if not place:
            raise UsageError(
                "is a tool result with no call. "
                "Put the assistant message with its tool_calls first."
            )
        move, index = place
        move.results[index] = _read_result(text)
    else:
        raise UsageError(f"has the role {role!r}. Use system, user, assistant or tool.")


def content_of(message: Message) -> Content:
    """A message's content, which is text unless it has an image."""
    content = message.get("content")
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list) or any(
        part.get("type") not in ("text", "image_url") for part in content
    ):
        raise UsageError(
            "has content that is not text or an image. Give a string, or text and image_url parts."
        )
    if not images_in(content):
        return well_formed(as_text(content, ""))
    if message["role"] != "user":
        raise UsageError("has an image, which only a user's message can hold.")
    return [_text(part) if part["type"] == "text" else _image(part) for part in content]


def _text(part: Part) -> Part:
    return part | {"text": well_formed(part["text"])}


def _image(part: Part) -> Part:
    image = part.get("image_url")
    if not (isinstance(image, dict) and _IMAGE_URL.match(str(image.get("url")))):
        raise UsageError(
            'has an image_url that is not {"url": ...} with a data:image/ or an http(s) address.'
        )
    # Qwen takes sizes beside the image. Any other field there could name a file too.
    return {
        name: v for name, v in part.items() if name in ("type", "image_url") or isinstance(v, int)
    }


def calls_in(message: Message) -> Sequence[Message]:
    legacy = message.get("function_call")
    return [{"function": legacy}] if legacy else message.get("tool_calls") or ()


def _calls(message: Message) -> tuple[Call, ...]:
    return tuple(
        Call(str(call["function"]["name"]), _arguments(call["function"]), str(call.get("id") or ""))
        for call in calls_in(message)
    )


def _arguments(function: Message) -> dict[str, Any]:
    given = function.get("arguments") or {}
    try:
        args = exact_json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        args = given  # models do write broken JSON, and clients send it back
    return args if isinstance(args, dict) else {"input": args}


def place_for_result(history: History, call_id: str | None) -> tuple[Move, int] | None:
    """The move and the position of the call that is waiting for this result."""
    # The user may have spoken again before the result came.
    for exchange in reversed(history.exchanges[-5:]):
        for move in reversed(exchange.moves):
            for index, call in enumerate(move.reading.calls):
                matches = (
                    call.id == call_id if call.id and call_id else exchange is history.exchanges[-1]
                )
                if matches and move.results[index] is _NO_RESULT_YET:
                    return move, index
    return None


def result_text(call: Call, result: Observed) -> str:
    """A call's result as a tool message's content, in which `_read_result` can see its outcome."""
    if call.problem:
        return f"(error) {call.problem.detail or call.problem.kind}"
    text = _ends_of(result.text) if result.omitted else result.text
    if result.withheld and result.outcome == "ok":
        return "(withheld)"
    if not text:
        return f"({result.outcome})"
    return as_success(text) if result.outcome == "ok" else f"({result.outcome}) {text}"


def cut_oldest_results(messages: list[Message], room: int) -> int:
    """Keep the newest results whole while they fit, or a long chat would outgrow every limit.

    It changes the list, and returns the room that is left for older messages.
    """
    for index, message in reversed(list(enumerate(messages))):
        text = message.get("content")
        if message["role"] == "tool" and isinstance(text, str):
            size = len(json.dumps(text, ensure_ascii=False))
            if size <= room:
                room -= size
            elif len(text) > 2 * _KEPT_AT_EACH_END:
                messages[index] = message | {"content": _ends_of(text)}
    return room


def _ends_of(text: str) -> str:
    if len(text) <= 2 * _KEPT_AT_EACH_END:
        return text
    return text[:_KEPT_AT_EACH_END] + _GAP + text[-_KEPT_AT_EACH_END:]


def with_results_withheld(move: Move) -> Move:
    """The move without the text of its results, which a service's moderation has refused."""
    results = [replace(result, text="", withheld=bool(result.text)) for result in move.results]
    return Move(move.reading, results)


def without_unchecked(exchange: Exchange, note: str) -> Exchange:
    """The exchange without any text that no model has replied to, and so no moderation has seen.

    That is a question with no reply, results that end the exchange, or a tool's direct answer.
    """
    if exchange.unfinished and not exchange.moves:
        return replace(exchange, content=note)
    moves = exchange.moves.copy()
    if moves and moves[-1].results:
        moves[-1] = with_results_withheld(moves[-1])
    elif len(moves) > 1 and _is_direct_answer(moves[-1], moves[-2]):
        moves[-2:] = [with_results_withheld(moves[-2]), Move(Reading(answer=note))]
    return replace(exchange, moves=moves)


def _is_direct_answer(move: Move, before: Move) -> bool:
    texts = [result.text for result in before.results]
    return move.reading.answer in (*texts, "\n\n".join(texts))


def as_success(text: str) -> str:
    """A real result is marked too if it could be taken for a marked one."""
    return f"(ok) {text}" if _MARKED_RESULT.fullmatch(text) else text


def _read_result(text: str) -> Observed:
    marked = _MARKED_RESULT.fullmatch(text)
    if not marked:
        was_cut = text[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] == _GAP
        return Observed("ok", text, omitted=int(was_cut))  # How much was cut is not known.
    outcome = marked[1] or marked[3]
    if outcome == "withheld":
        return Observed("ok", withheld=True)
    return Observed(cast(Outcome, outcome), marked[2] or "")


def call_messages(reading: Reading, results: Sequence[str], prefix: str) -> list[Message]:
    """A reply's calls and their results in OpenAI's shape.

    `prefix` makes ids for calls that have none.
    """
    calls = [
        replace(call, id=call.id or f"call_{prefix}_{n}") for n, call in enumerate(reading.calls)
    ]
    tool_calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.tool, "arguments": exact_json.dumps(call.args)},
        }
        for call in calls
    ]
    reasoning = {"reasoning_content": reading.reasoning} if reading.reasoning else {}
    return [
        {
            "role": "assistant",
            "content": reading.thought or None,
            "tool_calls": tool_calls,
            **reasoning,
        },
        *(
            {"role": "tool", "tool_call_id": call.id, "content": result}
            for call, result in zip(calls, results, strict=True)
        ),
    ]
