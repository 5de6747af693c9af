"""A run's prompt. It grows only at the end, so that prefix caches hit, until it is shortened."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from react_agent.errors import ContentFilterError, ContextError, ServiceError
from react_agent.loop.policy import Policy
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ANYTHING
from react_agent.protocols.messages import size_of, user
from react_agent.protocols.quoting import defuse
from react_agent.providers.backend import ImageRefusedError, Message
from react_agent.run.history import Exchange, History, without_unchecked
from react_agent.run.limits import MAX_HISTORY
from react_agent.run.records import Compacted
from react_agent.run.state import State
from react_agent.support.content import Content, joined
from react_agent.support.text import estimate_tokens

# In tokens, for the results of one step.
FULL_RESULT = 6000
_CLIPPED_RESULT = 60
_EXAMPLES = 2000  # tokens, for all of the user's own


class Transcript:
    """Renders a run as messages. One that `is_relayed` is never shortened: its client does that."""

    def __init__(
        self,
        protocol: Protocol,
        question: Content,
        *,
        history: History,
        instructions: str = "",
        examples: Sequence[Exchange] = (),
        context: int | None = None,
        policy: Policy | None = None,
        is_relayed: bool = False,
    ) -> None:
        self.protocol = protocol
        self.asked = Exchange(question)
        self.history = history
        self.context = context
        self.policy = policy
        self.is_relayed = is_relayed

        instructions = "\n\n".join(filter(None, [instructions, *history.instructions]))
        room = min(_EXAMPLES, context // 4) if context else _EXAMPLES
        self.opening = protocol.opening(instructions, examples, room)
        self._question = protocol.asked(question)
        native_tools = protocol.request((), ANYTHING, use_stop=False).tools
        self._native_tools = estimate_tokens(str(native_tools))
        self._fixed = self._native_tools + size_of([*self.opening, self._question])

        # Messages are rendered once and kept here, until the compaction changes.
        self._compacted: Compacted | None = None
        self._messages: list[Message] = []
        self._moves = 0  # how many have been rendered
        self._size = 0

    def messages(self, state: State, demand: str | None) -> list[Message]:
        self._render_new(state, state.compacted)
        messages = self._messages.copy()
        if demand:
            _append(messages, [user(self.protocol.render("choice", choice=defuse(demand)))])
        return messages

    def size(self, state: State) -> int:
        """The prompt's estimated tokens."""
        self._render_new(state, state.compacted)
        return self._size

    def room(self, compacted: Compacted) -> int:
        """The tokens that one step's results may take."""
        if self.is_relayed:
            return MAX_HISTORY
        window = compacted.window or self.context
        if not window:
            return FULL_RESULT
        # Our estimate errs high, so there may be some room even where it says that there is none.
        free = max(window // 16, (_usable(window) - self._fixed) * 2 // 3)
        return max(_CLIPPED_RESULT, min(FULL_RESULT, window // 4, free))

    def make_room(self, state: State, *, overflowed: bool = False) -> Compacted | None:
        """How to shorten the prompt, if it needs to be shortened and can be."""
        if self.is_relayed:
            return None
        size = self.size(state)
        window = state.compacted.window or self.context
        # If the server's complaint or its count shows our estimate to be low, assume a smaller
        # window.
        if overflowed:
            window = min(size, window * 3 // 4) if window else size
        elif window and self.context and state.prompt_tokens > _usable(self.context):
            window = min(size, window)
        if not window or size <= _usable(window):
            return None
        compacted = self._shorten(state, replace(state.compacted, window=window))
        self._render_new(state, compacted)
        return compacted if self._size < size else None

    def shorten_after_error(self, error: ServiceError, state: State) -> Compacted | None:
        """What to leave out so that the server may take the prompt, if anything would help."""
        has_old_images = self.history.has_images and not state.compacted.images_dropped
        if isinstance(error, ImageRefusedError) and has_old_images:
            return replace(state.compacted, images_dropped=True)
        if isinstance(error, ContentFilterError) and self._may_hold_refused_results(state):
            return replace(state.compacted, results_withheld=True)
        return self.make_room(state, overflowed=True) if isinstance(error, ContextError) else None

    def _may_hold_refused_results(self, state: State) -> bool:
        """Whether the history has text that no service has accepted, as a stopped run leaves."""
        if state.moves or state.compacted.results_withheld or self.is_relayed:
            return False
        return any(without_unchecked(each, "") != each for each in self.history.exchanges)

    def _shorten(self, state: State, start: Compacted) -> Compacted:
        """Give up the least useful parts first, until half of the room for them is free again."""
        assert start.window
        kept_moves = range(start.turns_dropped, len(state.moves))
        old_moves = kept_moves[:-1]
        exchanges = range(start.history_dropped, len(self.history.exchanges))
        move_sizes = {n: size_of(self._move(state, n, start)) for n in kept_moves}
        exchange_sizes = {n: size_of(self._exchange(n, start)) for n in exchanges}

        size = self._fixed + sum(move_sizes.values()) + sum(exchange_sizes.values())
        target = (self._fixed + _usable(start.window)) // 2

        plan = start
        for n in old_moves:
            if size > target and n >= start.turns_clipped:
                plan = replace(plan, turns_clipped=n + 1)
                clipped_size = size_of(self._move(state, n, plan))
                size -= move_sizes[n] - clipped_size
                move_sizes[n] = clipped_size
        for n in exchanges:
            if size > target:
                plan = replace(plan, history_dropped=n + 1)
                size -= exchange_sizes[n]
        # Whole moves are dropped only if the prompt would otherwise soon be full again.
        if size > (target + _usable(start.window)) // 2:
            for n in old_moves:
                if size > target:
                    plan = replace(plan, turns_dropped=n + 1)
                    size -= move_sizes[n]
        return plan

    def _render_new(self, state: State, compacted: Compacted) -> None:
        if compacted != self._compacted:
            self._compacted = compacted
            self._moves = compacted.turns_dropped
            self._messages = []
            self._size = self._native_tools
            self._add(self.opening)
            for n in range(compacted.history_dropped, len(self.history.exchanges)):
                self._add(self._exchange(n, compacted))
            self._add([self._question])
            if count := compacted.turns_dropped:
                self._add([user(self.protocol.render("omitted", what="steps", count=count))])
        for n in range(self._moves, len(state.moves)):
            self._add(self._move(state, n, compacted))
        self._moves = len(state.moves)

    def _add(self, messages: Sequence[Message]) -> None:
        _append(self._messages, messages)
        self._size += size_of(messages)

    def _move(self, state: State, n: int, compacted: Compacted) -> list[Message]:
        room = _CLIPPED_RESULT if n < compacted.turns_clipped else self.room(compacted)
        leads = self.policy.leads(state.moves[: n + 1]) if self.policy else ()
        return self.protocol.move_messages(
            state.moves[n], self.asked.question, room=room, key=str(n), leads=leads
        )

    def _exchange(self, n: int, compacted: Compacted) -> list[Message]:
        room = _CLIPPED_RESULT if compacted.window else self.room(compacted)
        exchange = self.history.exchanges[n]
        if compacted.images_dropped:
            exchange = replace(exchange, content=self.protocol.without_images(exchange.content))
        if compacted.results_withheld:
            exchange = without_unchecked(exchange, self.protocol.render("withheld"))
        return self.protocol.exchange(exchange, room=room, key=f"h{n}")


def _usable(window: int) -> int:
    """What is left for the prompt once the reply has its share."""
    return window - min(window // 5, 2048)


def _append(messages: list[Message], more: Iterable[Message]) -> None:
    """Join neighbours of one role, since many chat templates need the roles to alternate."""
    for message in more:
        last = messages[-1] if messages else {}
        if last.get("role") == message["role"] and last.keys() == message.keys() == {
            "role",
            "content",
        }:
            messages[-1] = last | {"content": joined(last["content"], message["content"])}
        else:
            messages.append(message)
