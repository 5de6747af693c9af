"""The text of a reply on its way to the client, as far as the client's first stop word."""

from collections.abc import Sequence
from dataclasses import replace

from react_agent.drivers.driver import Emit
from react_agent.events import AnswerText, AnswerWithdrawn, Event
from react_agent.server.gateway.chat import Completion


class StopFinder:
    """Finds the first stop word in a text that comes in pieces. Many servers do not obey them."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        # A tail of this length may be the start of a stop word.
        self._overlap = max(map(len, stops), default=1) - 1
        self._held = ""
        self.found: str | None = None

    def feed(self, piece: str) -> str:
        """Return the text that is now known to come before any stop word."""
        if self.found:
            return ""
        text = self._held + piece
        present = [stop for stop in self._stops if stop in text]
        if present:
            self.found = min(present, key=lambda stop: text.index(stop) + len(stop))
            return text[: text.index(self.found)]
        safe = max(len(text) - self._overlap, 0)
        self._held = text[safe:]
        return text[:safe]


class TextSender:
    """Passes on a reply's events, and makes the text in them add up to the reply's."""

    def __init__(self, emit: Emit, stops: Sequence[str]) -> None:
        self._emit = emit
        self._stops = stops
        self._finder = StopFinder(stops)
        self._sent: list[str] = []

    async def on_event(self, event: Event) -> None:
        if isinstance(event, AnswerText):
            if text := self._finder.feed(event.text):
                self._sent.append(text)
                await self._emit(AnswerText(text))
        elif isinstance(event, AnswerWithdrawn):
            self._finder = StopFinder(self._stops)
            if self._sent:
                self._sent.clear()
                await self._emit(event)
        else:
            await self._emit(event)

    async def finish(self, completion: Completion) -> Completion:
        """Send the rest of the text, and return the reply as the client has it."""
        if completion.calls:
            return completion
        text = completion.text or ""
        finder = StopFinder(self._stops)
        before_stop = finder.feed(text)
        if finder.found:
            text = before_stop
            completion = replace(completion, stop_word=finder.found, hit_token_cap=False)
        sent = "".join(self._sent)
        if not text.startswith(sent):  # The reply was cut in markup that followed the text.
            text = sent
        if len(text) > len(sent) or not sent:  # A stream must open its text even if that is empty.
            await self._emit(AnswerText(text.removeprefix(sent)))
        return replace(completion, text=text)
