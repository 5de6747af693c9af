"""What the prompt shows of a move that does not fit, and of those that it drops."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from react_agent.loop.policy import Policy
from react_agent.protocols.base import Protocol, label_of
from react_agent.protocols.quoting import quote
from react_agent.run.reading import Call
from react_agent.run.records import Observed
from react_agent.run.state import Move
from react_agent.support.layout import Layout
from react_agent.support.text import estimate_tokens, fits, head, one_line
from react_agent.toolkit.roles import Role, role_of

_LONGEST_ARGUMENT = 60  # tokens, in a finished change
_SHORTEST_TAIL = 20  # tokens
_LINE_TOKENS = 8  # in a line of the trail, besides its call


class View(NamedTuple):
    move: Move
    cut: list[int]  # the numbers of the results that it shows in part
    writes: int  # the calls whose arguments it cuts short


class Viewer:
    """`reader` is the name of the tool that reads what is left out, if there is one."""

    def __init__(self, protocol: Protocol, policy: Policy, reader: str) -> None:
        self._protocol = protocol
        self._policy = policy
        self._reader = reader
        programs = (tool.name for tool in protocol.tools if role_of(tool) is Role.PROGRAM)
        self._program = next(programs, "") if reader else ""
        self._layouts: dict[str, Layout] = {}

    def view(
        self,
        moves: Sequence[Move],
        index: int,
        first: int,
        *,
        question: str,
        room: int,
        clips_writes: bool,
    ) -> View:
        """A move with its results in `room` tokens. `first` is the number of its first result."""
        move = moves[index]
        missed = list(map(label_of, self._policy.hidden_before(moves, index)))
        results = []
        cut: list[int] = []
        share = _share_of(room, move.results)
        for number, result in enumerate(move.results, first):
            text = self._excerpt(result, number, share, is_brief=bool(cut))
            cut += [] if text is None else [number]
            tally = self._policy.tally(result, question, is_cut=text is not None)
            if tally:
                text = f"{text or result.text}\n{self._protocol.render('tally', **tally)}"
            if missed and number == first:
                text = f"{self._protocol.render('dead_ends', calls=missed)} {text or result.text}"
            results.append(result if text is None else replace(result, text=text))
        shown = replace(move, results=results)
        if not clips_writes:
            return View(shown, cut, 0)
        calls = [self._finished_call(*each) for each in move.finished]
        writes = sum(new != old for new, old in zip(calls, move.reading.calls, strict=False))
        if writes:  # The model's own words hold the arguments too.
            shown.reading = replace(move.reading, calls=tuple(calls), said="")
        return View(shown, cut, writes)

    def trail(
        self, moves: Sequence[Move], numbers: range, *, what: str, count: int, room: int
    ) -> str:
        """A line for each call of these moves, for as many of the latest as fit, and the plan.

        `numbers` are those of their results. `count` says how many steps or turns they were.
        """
        lines: list[dict[str, Any]] = []
        latest_first = (pair for move in reversed(moves) for pair in reversed(move.finished))
        for number, (call, result) in zip(reversed(numbers), latest_first, strict=False):
            label = label_of(call)
            room -= estimate_tokens(label) + _LINE_TOKENS
            if room < 0:
                break
            lines.append({"number": number, "label": label, "outcome": result.outcome})
        unlisted = numbers[: len(numbers) - len(lines)]
        return self._protocol.render(
            "trail",
            what=what,
            count=count,
            calls=lines[::-1],
            first=numbers.start,
            unlisted=unlisted[-1] if unlisted else 0,
            reader=self._reader,
            plan=[quote(one_line(str(step), 1000)) for step in self._latest_plan(moves)],
        )

    def _excerpt(self, result: Observed, number: int, room: int, *, is_brief: bool) -> str | None:
        """Its start and a little of its end, where totals and errors stand. None if it fits."""
        text = result.text
        if result.withheld or (fits(text, room) and not result.omitted):
            return None
        if text not in self._layouts:
            self._layouts[text] = Layout(text)
        layout = self._layouts[text]

        def note(end: int, tail_start: int) -> str:
            return self._protocol.render(
                "excerpt",
                number=number,
                characters=len(text),
                records=layout.records,
                fields=layout.fields if room > 10 * len(layout.fields) else [],
                lines=layout.lines,
                shown=end + len(text) - tail_start,
                offset=end if end < len(text) else 0,
                is_fragment=bool(result.omitted),
                brief=is_brief and not result.omitted,
                reader=self._reader,
                program=self._program,
            )

        if fits(text, room):
            return f"{text}\n{note(len(text), len(text))}"
        tokens = max(room - estimate_tokens(note(len(text), 0)), room // 3)
        # A small model overlooks a note that does not stand last.
        has_tail = tokens // 5 >= _SHORTEST_TAIL and not self._protocol.small
        tail_tokens = tokens // 5 if has_tail else 0
        end = layout.end_of_page(0, tokens - tail_tokens)
        tail_start = max(end, layout.start_of_tail(tail_tokens))
        excerpt = "\n".join([text[:end].rstrip("\n"), note(end, tail_start), text[tail_start:]])
        saves_nothing = fits(text, estimate_tokens(excerpt)) and not result.omitted
        return None if saves_nothing else excerpt.removesuffix("\n")

    def _finished_call(self, call: Call, result: Observed) -> Call:
        """What a change has written is where it was written, and need not be in the prompt too."""
        tool = self._protocol.tools.names.get(call.tool)
        is_kept = tool and (tool.read_only or role_of(tool))  # A program holds its author's notes.
        if is_kept or result.outcome != "ok":
            return call
        return replace(call, args=self._clipped(call.args))

    def _clipped(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._clipped(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._clipped, value))
        if not isinstance(value, str) or fits(value, _LONGEST_ARGUMENT):
            return value
        start = head(value, _LONGEST_ARGUMENT // 3)
        note = self._protocol.render("omitted", what="characters", count=len(value) - len(start))
        return f"{start} {note}"

    def _latest_plan(self, moves: Sequence[Move]) -> list[Any]:
        tools = self._protocol.tools
        planners = {name for name, tool in tools.names.items() if role_of(tool) is Role.PLAN}
        for move in reversed(moves if planners else []):
            for call, result in reversed(move.finished):
                if call.tool in planners and result.outcome == "ok":
                    steps = call.args.get("steps")
                    return steps if isinstance(steps, list) else []
        return []


def _share_of(room: int, results: Sequence[Observed]) -> int:
    """The most tokens that each result may take. What short ones leave goes to the long ones."""
    if len(results) < 2:
        return room
    sizes = sorted(estimate_tokens(result.text) for result in results)
    for index, size in enumerate(sizes):
        share = room // (len(sizes) - index)
        if size > share:
            return share
        room -= size
    return sizes[-1]
