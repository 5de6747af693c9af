"""The loop for a chat with no tools. Its messages go out as they are, and no reply is parsed."""

from collections.abc import Sequence
from dataclasses import dataclass

from react_agent import events
from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.driver import Emit
from react_agent.loop.loop import Loop
from react_agent.loop.policy import Policy
from react_agent.loop.verbatim import VerbatimTranscript
from react_agent.protocols.choice import Choice
from react_agent.protocols.parser.restoring import Restorer
from react_agent.protocols.plain import Plain
from react_agent.providers.backend import Message, Request
from react_agent.providers.model import Model
from react_agent.run.history import content_of
from react_agent.run.reading import Reader
from react_agent.server.gateway.chat import Chat
from react_agent.server.gateway.plain_reader import PlainChatReader
from react_agent.support.content import as_text

_LATE_REASONING = (
    "the text was the model's reasoning. "
    "The operator can serve it with --model-option thinking=true."
)


@dataclass(kw_only=True)
class _PlainChat(Plain):
    chat: Chat
    prompt: str  # the text of all the messages

    def reader(self, *, thinks: bool, restorer: Restorer) -> Reader:
        return PlainChatReader(self.prompt, self.chat.stop, restorer, thinks=thinks)

    def request(self, messages: Sequence[Message], choice: Choice, *, use_stop: bool) -> Request:
        # A server does not say which stop word it met. The reader obeys them in any case.
        sends_stop = use_stop and not self.chat.names_stop_word
        stop = self.chat.stop if sends_stop else ()
        return Request(messages, stop=stop, response_format=self.chat.response_format)


def loop_for(chat: Chat, run: ActiveRun, model: Model) -> Loop:
    messages = [
        {"role": message["role"].replace("developer", "system"), "content": content_of(message)}
        for message in chat.conversation.messages
    ]
    protocol = _PlainChat(
        run.prompts,
        run.config.tools,
        small=False,
        takes_grammar=False,
        chat=chat,
        prompt="\n".join(as_text(message["content"], "") for message in messages),
    )
    return Loop(
        state=run.state,
        protocol=protocol,
        transcript=VerbatimTranscript(protocol, run.history, messages),
        policy=Policy(),
        limits=run.config.limits,
        parent_left=run.parent_left,
    )


def naming_late_reasoning(emit: Emit) -> Emit:
    """Text that is withdrawn with no retry was reasoning, which only its closing tag revealed."""
    was_withdrawn = False

    async def on_event(event: events.Event) -> None:
        nonlocal was_withdrawn
        if was_withdrawn and isinstance(event, events.AnswerText):
            await emit(events.Retry(_LATE_REASONING))
        was_withdrawn = isinstance(event, events.AnswerWithdrawn)
        await emit(event)

    return on_event
