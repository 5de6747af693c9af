"""A chat with no tools: the client's messages as they are, and the model's reply with no labels read."""

from collections.abc import Sequence
from dataclasses import dataclass

from react_agent.drivers.client import Client
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.drivers.runner import prepare
from react_agent.drivers.speaker import Speaker
from react_agent.loop.loop import Ask
from react_agent.protocols.plain import Plain
from react_agent.protocols.quoting import defuse
from react_agent.providers.backend import Request
from react_agent.providers.model import backend_of
from react_agent.run.history import Message, text_of
from react_agent.run.limits import MAX_REPLY
from react_agent.run.reading import Reader, Reading
from react_agent.run.records import Discarded, Ended, Reason
from react_agent.run.state import State
from react_agent.server.completion import Completion
from react_agent.server.failures import Failure
from react_agent.server.wire import Data
from react_agent.support.text import estimate_tokens


async def chat(
    config: Config, messages: Sequence[Message], stops: Sequence[str], form: Data | None, driver: Driver
) -> Completion:
    await prepare(driver, config)
    plain = [
        {"role": each["role"].replace("developer", "system"), "content": defuse(text_of(each.get("content")))}
        for each in messages
    ]
    stops = [stop for stop in stops if stop]
    request = Request(
        plain, stop=stops, temperature=config.temperature, max_tokens=config.max_tokens, response_format=form
    )
    protocol = _Chat(config.prompts["en"], config.tools, small=False, takes_grammar=False, stops=stops)
    speaker = Speaker(driver.emit, State())
    client = Client(driver, speaker, protocol, backend_of(config.model), config.model.retries)
    size = sum(estimate_tokens(each["content"]) for each in plain)
    outcome = await client.ask(Ask(request, size, config.limits.seconds, shown=True))
    if isinstance(outcome, Discarded) and outcome.why == "time":
        raise Failure(504, Reason.TIME_LIMIT, "The model did not finish within the server's time limit.")
    reply = client.reply
    text = reply.reader.finish().answer or ""
    await speaker.settle(text)
    await speaker.tell(Ended(text))
    cut = not reply.reader.ran_on and (reply.finish == "length" or reply.length > MAX_REPLY)
    return Completion(text, (), outcome.usage, cut)


@dataclass
class _Chat(Plain):
    stops: Sequence[str]

    def reader(self, *, thinks: bool) -> Reader:
        return _UpToStop(super().reader(thinks=thinks), self.stops)


class _UpToStop(Reader):
    """Obeys the client's stop words, since many servers do not."""

    def __init__(self, reader: Reader, stops: Sequence[str]) -> None:
        self._reader, self._stops = reader, stops
        self._undecided = max(map(len, stops), default=1) - 1  # characters that may begin a stop word
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + self._reader.feed(text)
        kept = self._cut(text)
        self.saw_reasoning = self._reader.saw_reasoning
        self.ran_on = self._reader.ran_on or len(kept) < len(text)
        safe = min(len(kept), max(len(text) - self._undecided, 0))
        self._held = text[safe:]
        return text[:safe]

    def finish(self) -> Reading:
        return Reading(answer=self._cut(self._reader.finish().answer or ""))

    def _cut(self, text: str) -> str:
        return text[: min((at for stop in self._stops if (at := text.find(stop)) >= 0), default=None)]
