"""Reads a reply in plain chat, where labels and call markup are only text.

All that it takes out is what a model's server should have: the reasoning before the answer, and the
token that ends the turn. A tag that the prompt holds is never taken for either.
"""

import re
from collections.abc import Sequence

from react_agent.protocols.parser import PlainReader
from react_agent.protocols.parser.markup import ANOTHER_TURN, THINK_CLOSE, THINK_OPEN, Code
from react_agent.protocols.parser.restoring import Restorer
from react_agent.run.reading import Problem, Reader, Reading
from react_agent.server.gateway.answer_text import StopFinder

_LONGEST_TAG = 60
_THINK_OPEN = re.compile(rf"{THINK_OPEN}(?! [a-z])")  # but not as in "<think> is a tag"
_THINK_CLOSE = re.compile(THINK_CLOSE)
_THINK_TAG = re.compile(f"{THINK_OPEN}|{THINK_CLOSE}")
# Hunyuan and ERNIE wrap what follows their reasoning.
_WRAPPER = re.compile(r"<(answer|response)>\s*")
_END_TOKEN = re.compile(
    r"""(?x:
      < [|｜]? [\w▁]{0,20} (?:end|eo[st]) [\w▁]{0,20} [|｜] >     # <|im_end|>, <|eot_id|>
    | <end_of_turn> | <eos> | </s>
    )"""
)
_POSSIBLE_END = re.compile(f"{_END_TOKEN.pattern}|</answer>|</response>")
_UNDECIDED_START = re.compile(
    r"""
    \s*+
    (?: [<◁\[] \S{0,40}+ [ ]?     # a tag, and too little after it to tell if it is one: <thi
      | a[nalysi]{0,7}            # gpt-oss heads its reasoning with the bare word "analysis"
    )?
    """,
    re.VERBOSE,
)
_UNDECIDED_END = re.compile(
    r"""
    (?: < [\w▁|｜/]{0,50}+                       # half a token: <|im_e
      | \\ (?: u [0-9a-f]{0,3}+ )?              # half of a mark's escape: \u20
    )\Z
    """,
    re.VERBOSE,
)


class PlainChatReader(Reader):
    """With `thinks`, the reply starts inside its reasoning."""

    def __init__(
        self, prompt: str, stops: Sequence[str], restorer: Restorer, *, thinks: bool
    ) -> None:
        self._prompt = prompt
        self._stop_finder = StopFinder(stops)
        self._restorer = restorer
        self._thinks = thinks
        self._chunks: list[str] = []
        self._reasoning_tail = ""  # the latest characters, while the reasoning goes on
        self._has_begun = False  # whether the answer has
        self._held = ""
        self._may_have_ended = False  # From then on, only `finish` gives the rest.

    def feed(self, text: str) -> str:
        self._chunks.append(text)
        if not self._has_begun:
            text = self._start_of_answer(text)
        shown = self._restorer.text(self._release(text))
        self._stop_finder.feed(shown)
        self.ran_on = bool(self._stop_finder.found) or self._has_begun_another_turn()
        return shown

    def finish(self) -> Reading:
        answer = self._answer(is_cut=False)
        if answer.strip() or self._stop_finder.found:
            return Reading(answer=answer)
        self.left_open = True  # The server may have met a stop word in the reasoning.
        return Reading(problem=Problem("no_decision"))

    def cut_answer(self) -> str:
        return self._answer(is_cut=True)

    def _answer(self, *, is_cut: bool) -> str:
        """The whole answer. It is empty if the reply never got past its reasoning."""
        text = "".join(self._chunks)
        answer = self._after_reasoning(text)
        if answer is None:
            # A model that thinks may skip it, and then writes neither tag.
            skipped = not is_cut and not _THINK_OPEN.match(text.lstrip())
            answer = text if skipped else ""
        elif answer == text:
            answer = self._after_unopened_reasoning(text)
        had_reasoning = answer != text
        answer = answer[: self._end_of_turn(answer)]
        if had_reasoning:
            answer = self._unwrapped(answer)
        return self._restorer.text(answer)

    def _start_of_answer(self, chunk: str) -> str:
        """The answer so far, once it is sure to have begun. Until then, an empty string."""
        if self._reasoning_tail:
            recent = self._reasoning_tail + chunk
            self._reasoning_tail = recent[-_LONGEST_TAG:]
            if not _THINK_CLOSE.search(recent):
                return ""
        text = "".join(self._chunks)
        self._chunks = [text]
        if _UNDECIDED_START.fullmatch(text):
            return ""
        answer = self._after_reasoning(text)
        self._reasoning_tail = text[-_LONGEST_TAG:] if answer is None else ""
        if answer is None or _UNDECIDED_START.fullmatch(answer):
            return ""
        self._has_begun = True
        return answer if answer == text else answer[self._after_wrapper(answer) :]

    def _release(self, text: str) -> str:
        """Add to the text that is held back, and return what is surely part of the answer."""
        self._held += text
        if self._may_have_ended:
            return ""
        end = _POSSIBLE_END.search(self._held)
        self._may_have_ended = bool(end)
        doubtful = end or _UNDECIDED_END.search(self._held)
        safe = doubtful.start() if doubtful else len(self._held)
        released = self._held[:safe]
        self._held = self._held[safe:]
        return released

    def _has_begun_another_turn(self) -> bool:
        if len(self._held) > 2 * _LONGEST_TAG or not ANOTHER_TURN.search(self._held):
            return False
        answer = self._after_reasoning("".join(self._chunks)) or ""
        return self._end_of_turn(answer) < len(answer)

    def _after_reasoning(self, text: str) -> str | None:
        """The text less the reasoning that it starts with, or None if that has not ended."""
        opening = _THINK_OPEN.match(text.lstrip())
        if not self._thinks and (not opening or opening[0] in self._prompt):
            return text
        closing = _THINK_CLOSE.search(text)
        return text[closing.end() :].lstrip() if closing else None

    def _after_unopened_reasoning(self, text: str) -> str:
        """Some chat templates open the reasoning, and the model writes only the closing tag."""
        tags = _THINK_TAG.finditer(text)
        first = next(tags, None)
        if not first or not _THINK_CLOSE.fullmatch(first[0]) or first[0] in self._prompt:
            return text
        # The agent's parser can tell such a tag from one that is in code, or is being talked about.
        second = next(tags, None)
        parser = PlainReader()
        parser.feed(text[: second.start()] if second else text)
        parser.finish()
        return text[first.end() :].lstrip() if parser.saw_reasoning else text

    def _after_wrapper(self, answer: str) -> int:
        wrapper = _WRAPPER.match(answer)
        return wrapper.end() if wrapper and f"<{wrapper[1]}>" not in self._prompt else 0

    def _unwrapped(self, answer: str) -> str:
        start = self._after_wrapper(answer)
        return re.sub(r"</(?:answer|response)>\s*\Z", "", answer[start:]) if start else answer

    def _end_of_turn(self, answer: str) -> int:
        """Where a token ends the model's turn, if one does. After a space, it is only a word."""
        start = Code(answer).first_markup()
        token = _END_TOKEN.match(answer, start)
        if not token or token[0] in self._prompt or answer.endswith(" ", 0, start):
            return len(answer)
        rest = answer[token.end() :].lstrip()
        is_last = not rest or _END_TOKEN.match(rest) or ANOTHER_TURN.match(rest)
        return start if is_last else len(answer)
