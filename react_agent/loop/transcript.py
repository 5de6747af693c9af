"""A run's prompt. It grows only at the end, so that prefix caches hit, until it is shortened."""

import copy
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from react_agent.errors import ContentFilterError, ContextError, ServiceError
from react_agent.events import Shortened
from react_agent.loop.offered import Offered
from react_agent.loop.policy import Policy
from react_agent.loop.views import View, Viewer
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import ANYTHING
from react_agent.protocols.messages import size_of, user
from react_agent.providers.backend import ImageRefusedError, Message
from react_agent.run.history import Exchange, History, roundest, without_unchecked
from react_agent.run.limits import MAX_HISTORY
from react_agent.run.records import Compacted
from react_agent.run.state import State
from react_agent.support.content import Content, joined
from react_agent.support.text import estimate_tokens
from react_agent.toolkit.tool import Tool

# In tokens, for the results of one step.
FULL_RESULT = 6000  # if the context is not known, and the most for a small model
_CLIPPED_RESULT = 100
_EXAMPLES = 2000  # tokens, for all of the user's own
_TRAIL_LINE = 35  # tokens, about


class _Part(NamedTuple):
    """A move or an exchange, as the prompt shows it."""

    messages: list[Message]
    views: Sequence[View] = ()


class Transcript:
    """Renders a run as messages. One that `is_relayed` is never shortened: its client does that.

    `reader` is the tool that reads what the prompt leaves out. It is offered once there is any.
    """

    def __init__(
        self,
        protocol: Protocol,
        question: Content,
        *,
        history: History,
        instructions: str = "",
        examples: Sequence[Exchange] = (),
        context: int | None = None,
        policy: Policy,
        today: str = "",
        reader: Tool | None = None,
        is_relayed: bool = False,
    ) -> None:
        self.protocol = protocol
        self.asked = Exchange(policy.glossed(question, today))
        self.history = history
        self.context = context
        self.policy = policy
        self.is_relayed = is_relayed

        instructions = "\n\n".join(filter(None, [instructions, *history.instructions]))
        room = min(_EXAMPLES, context // 4) if context else _EXAMPLES
        self.opening = protocol.opening(instructions, examples, room)
        self._question = protocol.asked(self.asked.content)
        self._days = _days_of(history.exchanges, today)
        self._count_fixed_parts()
        self._reader = reader
        self._offered = Offered(protocol)
        self._viewer = Viewer(protocol, policy, reader.name if reader else "")

        # The number of each exchange's first result, and of each move's. One more ends each list.
        counts = (sum(len(move.results) for move in each.moves) for each in history.exchanges)
        self._exchange_numbers = list(accumulate(counts, initial=history.older_calls + 1))
        self._move_numbers = [self._exchange_numbers[-1]]

        # Messages are rendered once and kept here, until the compaction changes.
        self._compacted: Compacted | None = None
        self._messages: list[Message] = []
        self._moves = 0  # how many have been rendered
        self._size = 0
        self.left_out = Shortened()

    def catch_up(self, state: State) -> None:
        """Offer what a run had been offered. It may be resumed at a call, before any prompt."""
        called = {call.tool for move in state.moves[-1:] for call in move.reading.calls}
        if self._reader and self._reader.name in called:
            self._offer_reader()
        if state.open and state.listed:
            before_call = copy.copy(state)
            before_call.moves = state.moves[:-1]
            self._render_new(before_call, state.compacted)

    def messages(self, state: State, demand: str) -> list[Message]:
        self._render_new(state, state.compacted)
        messages = self._messages.copy()
        if demand:
            _append(messages, [user(demand)])
        return messages

    def size(self, state: State) -> int:
        """The prompt's estimated tokens."""
        self._render_new(state, state.compacted)
        return self._size + self._native_tools

    def room(self, compacted: Compacted) -> int:
        """The tokens that one step's results may take."""
        if self.is_relayed:
            return MAX_HISTORY
        window = compacted.window or self.context
        if not window:
            return FULL_RESULT
        # Our estimate errs high, so there may be some room even where it says that there is none.
        free = max(window // 16, (_usable(window) - self._fixed) * 2 // 3)
        if self.protocol.small:  # It reads slowly, and loses its way in a long prompt.
            share = min(window // 4, FULL_RESULT)
        else:
            share = max(window // 4, min(window // 2, FULL_RESULT))
        return max(_CLIPPED_RESULT, min(share, free))

    def make_room(self, state: State, *, overflowed: bool = False) -> Compacted | None:
        """How to shorten the prompt, if it needs to be shortened and can be."""
        if self.is_relayed:
            return None
        window = state.compacted.window or self.context
        starts_turn = not (state.moves or state.compacted.window or overflowed)
        if starts_turn and window and self.history.older_turns:  # It has outgrown the context.
            return self._shorten_history(replace(state.compacted, window=window))
        size = self.size(state)
        # If the server's complaint or its count shows our estimate to be low, assume a smaller
        # window.
        if overflowed:
            window = min(size, window * 3 // 4) if window else size
        elif window and self.context and state.prompt_tokens > _usable(self.context):
            window = min(size, window)
        if not window or size <= _usable(window):
            return None
        start = replace(state.compacted, window=window)
        compacted = self._shorten_history(start) if starts_turn else self._shorten(state, start)
        self._render_new(state, compacted)
        return compacted if self._size + self._native_tools < size else None

    def shorten_after_error(self, error: ServiceError, state: State) -> Compacted | None:
        """What to leave out so that the server may take the prompt, if anything would help."""
        has_old_images = self.history.has_images and not state.compacted.images_dropped
        if isinstance(error, ImageRefusedError) and has_old_images:
            return replace(state.compacted, images_dropped=True)
        if isinstance(error, ContentFilterError) and self._may_hold_refused_results(state):
            return replace(state.compacted, results_withheld=True)
        return self.make_room(state, overflowed=True) if isinstance(error, ContextError) else None

    def explained(self, error: ServiceError, state: State) -> ServiceError:
        """The error of a prompt that is too long, blaming the tools if they are most of it."""
        tokens = self.protocol.tokens_for_tools()
        if not isinstance(error, ContextError) or 2 * tokens < self.size(state):
            return error
        return ContextError(
            f"The {len(self.protocol.tools):,} tools take about {tokens:,} tokens, which is most "
            "of a prompt that is too long. Offer fewer. (A run with tool search lists only a few "
            f"if the model's `context` is set.) {error}"
        )

    def _may_hold_refused_results(self, state: State) -> bool:
        """Whether the history has text that no service has accepted, as a stopped run leaves."""
        if state.moves or state.compacted.results_withheld or self.is_relayed:
            return False
        return any(without_unchecked(each, "") != each for each in self.history.exchanges)

    def _shorten_history(self, start: Compacted) -> Compacted:
        """Drop the oldest turns, so that the rest take from half to three quarters of the room.

        The cut is at a round number. The next few turns then choose the same one, so their
        prompts begin alike and the prefix cache hits.
        """
        assert start.window
        room = _usable(start.window) - self._fixed
        sizes = (
            size_of([*self._date(n, start), *self._exchange(n, start).messages])
            for n in reversed(range(len(self.history.exchanges)))
        )
        totals = list(takewhile(lambda total: total <= room * 3 // 4, accumulate(sizes)))
        most_kept = len(totals)
        fewest_kept = min(most_kept, max(1, bisect_right(totals, room // 2)))
        turns = self.history.older_turns + len(self.history.exchanges)
        return replace(start, history_dropped=roundest(turns - most_kept, turns - fewest_kept))

    def _shorten(self, state: State, start: Compacted) -> Compacted:
        """Give up the least useful parts first, until half of the room for them is free again."""
        assert start.window
        usable = _usable(start.window)
        target = (self._fixed + usable) // 2
        kept_moves = range(start.turns_dropped, len(state.moves))
        old_moves = kept_moves[:-1]
        exchanges = range(self._first_shown(start), len(self.history.exchanges))
        move_sizes = {n: size_of(self._move(state, n, start).messages) for n in kept_moves}
        exchange_sizes = {n: size_of(self._exchange(n, start).messages) for n in exchanges}
        trails = size_of([*self._dropped_turns(start), *self._dropped_steps(state, start)])
        size = self._fixed + trails + sum(move_sizes.values()) + sum(exchange_sizes.values())

        plan = start
        clippings = [("writes_clipped", n) for n in kept_moves if n >= start.writes_clipped]
        clippings += [("turns_clipped", n) for n in old_moves if n >= start.turns_clipped]
        for name, n in clippings:
            if size > target:
                plan = replace(plan, **{name: n + 1})  # type: ignore[arg-type]
                clipped_size = size_of(self._move(state, n, plan).messages)
                size -= move_sizes[n] - clipped_size
                move_sizes[n] = clipped_size
        for n in exchanges:
            if size > target:
                plan = replace(plan, history_dropped=self.history.older_turns + n + 1)
                size -= exchange_sizes[n]
        size += size_of(self._dropped_turns(plan)) - size_of(self._dropped_turns(start))
        # Whole moves are dropped only if the prompt would otherwise soon be full again.
        if size > (target + usable) // 2:
            trail_left = self._trail_room(plan) - size_of(self._dropped_steps(state, start))
            for n in old_moves:
                if size > target:
                    plan = replace(plan, turns_dropped=n + 1)
                    lines = max(0, min(trail_left, _TRAIL_LINE * len(state.moves[n].results)))
                    trail_left -= lines
                    size -= move_sizes[n] - lines
        return plan

    def _render_new(self, state: State, compacted: Compacted) -> None:
        for move in state.moves[len(self._move_numbers) - 1 :]:
            self._move_numbers.append(self._move_numbers[-1] + len(move.results))
        if compacted != self._compacted:
            self._render_start(state, compacted)
        for n in range(self._moves, self.policy.moves_to_show(state)):
            self._add(self._move(state, n, compacted))
            self._moves = n + 1

    def _render_start(self, state: State, compacted: Compacted) -> None:
        """Begin again, with all that comes before the moves which are kept."""
        self._compacted = compacted
        self._moves = compacted.turns_dropped
        self._messages = []
        self._size = 0
        if self._offered.start_again():
            self._count_fixed_parts()
        self.left_out = Shortened(steps=compacted.turns_dropped, turns=compacted.history_dropped)
        self._add(_Part([*self.opening, *self._dropped_turns(compacted)]))
        first_shown = self._first_shown(compacted)
        for n in range(first_shown, len(self.history.exchanges)):
            self._add(_Part(self._date(n, compacted)))
            self._add(self._exchange(n, compacted))
        self._add(_Part(self._date(len(self.history.exchanges), compacted)))
        self._add(_Part([self._question, *self._dropped_steps(state, compacted)]))
        has_dropped_results = self._exchange_numbers[first_shown] > 1
        if has_dropped_results or compacted.turns_dropped:
            self._offer_reader()

    def _first_shown(self, compacted: Compacted) -> int:
        """The index of the first exchange that is kept, among those that were loaded."""
        index = compacted.history_dropped - self.history.older_turns
        return min(max(index, 0), len(self.history.exchanges))

    def _date(self, n: int, compacted: Compacted) -> list[Message]:
        """The day is told before the first question that is shown, and whenever it changes."""
        is_news = n == self._first_shown(compacted) or self._days[n] != self._days[n - 1]
        told = is_news and self._days[n] and self.protocol.dated(self._days[n])
        return [user(told)] if told else []

    def _add(self, part: _Part) -> None:
        _append(self._messages, part.messages)
        self._size += size_of(part.messages)
        for view in part.views:
            if view.cut or view.writes:
                results = (*self.left_out.results, *view.cut)
                writes = self.left_out.writes + view.writes
                self.left_out = replace(self.left_out, results=results, writes=writes)
            if view.cut:
                self._offer_reader()
            if self._offered.add_those_in(view.move):
                self._count_fixed_parts()

    def _move(self, state: State, n: int, compacted: Compacted) -> _Part:
        if self.policy.hides(state.moves, n):
            return _Part([])
        view = self._viewer.view(
            state.moves,
            n,
            self._move_numbers[n],
            question=self.asked.question,
            room=_CLIPPED_RESULT if n < compacted.turns_clipped else self.room(compacted),
            clips_writes=n < compacted.writes_clipped,
        )
        leads = self.policy.leads(state.moves, n)
        question = self.asked.question
        messages = self.protocol.move_messages(view.move, question, key=str(n), leads=leads)
        return _Part(messages, [view])

    def _exchange(self, n: int, compacted: Compacted) -> _Part:
        exchange = self.history.exchanges[n]
        exchange = replace(exchange, content=self.policy.glossed(exchange.content, self._days[n]))
        if compacted.images_dropped:
            exchange = replace(exchange, content=self.protocol.without_images(exchange.content))
        if compacted.results_withheld:
            exchange = without_unchecked(exchange, self.protocol.render("withheld"))
        is_clipped = compacted.window is not None
        room = _CLIPPED_RESULT if is_clipped else self.room(compacted)
        number = self._exchange_numbers[n]
        views = []
        for index, move in enumerate(exchange.moves):
            if not self.policy.hides(exchange.moves, index):
                view = self._viewer.view(
                    exchange.moves,
                    index,
                    number,
                    question=exchange.question,
                    room=room,
                    clips_writes=is_clipped,
                )
                views.append(view)
            number += len(move.results)
        shown = replace(exchange, moves=[view.move for view in views])
        return _Part(self.protocol.exchange(shown, key=f"h{n}"), views)

    def _dropped_turns(self, compacted: Compacted) -> list[Message]:
        """The trail of the earlier turns that are dropped. Those with no calls leave none."""
        count = compacted.history_dropped
        first_shown = self._first_shown(compacted)
        numbers = range(1, self._exchange_numbers[first_shown])
        if not (count and numbers):
            return []
        moves = [move for each in self.history.exchanges[:first_shown] for move in each.moves]
        # Only a very long question changes this, so the trail reads the same in the next turn.
        after_opening = _usable(compacted.window or 0) - size_of(self.opening)
        room = min(after_opening // 8, FULL_RESULT // 2, self._trail_room(compacted))
        return [user(self._viewer.trail(moves, numbers, what="turns", count=count, room=room))]

    def _dropped_steps(self, state: State, compacted: Compacted) -> list[Message]:
        count = compacted.turns_dropped
        if not count:
            return []
        moves = state.moves[:count]
        numbers = range(self._move_numbers[0], self._move_numbers[count])
        room = self._trail_room(compacted)
        return [user(self._viewer.trail(moves, numbers, what="steps", count=count, room=room))]

    def _trail_room(self, compacted: Compacted) -> int:
        return min(_usable(compacted.window or 0) - self._fixed, 4 * FULL_RESULT) // 4

    def _offer_reader(self) -> None:
        if self._reader and self._reader.name not in self.protocol.tools.names:
            self.protocol.offer(self.protocol.tools.with_tool(self._reader))
            self._count_fixed_parts()

    def _count_fixed_parts(self) -> None:
        native_tools = self.protocol.request((), ANYTHING, use_stop=False).tools
        self._native_tools = estimate_tokens(str(native_tools))
        date = [user(self.protocol.dated(self._days[-1]))] if self._days[-1] else []
        self._fixed = self._native_tools + size_of([*self.opening, *date, self._question])


def _days_of(exchanges: Sequence[Exchange], today: str) -> list[str]:
    """The day of each exchange, and then today. One with none has that of the next."""
    days = [today]
    for exchange in reversed(exchanges):
        days.append(today and (exchange.today or days[-1]))
    return days[::-1]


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
