"""Finds the first decision in a ReAct reply."""

import re
from collections.abc import Iterator
from itertools import islice

from react_agent.protocols.parser.actions import Action
from react_agent.protocols.parser.answers import read_answer
from react_agent.protocols.parser.base import SPACE, Parsed, skip
from react_agent.protocols.parser.inputs import REMARK, ends_cleanly
from react_agent.protocols.parser.labels import AT_LINE_START, Label, each_label, label_of
from react_agent.protocols.parser.leaks import leaked_tool
from react_agent.protocols.parser.markup import (
    ANOTHER_TURN,
    BETWEEN_CALLS,
    OPENING,
    Code,
    Snippet,
    is_mention,
)
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.native import CANDIDATE, read_candidate
from react_agent.protocols.parser.prose import read_plain
from react_agent.protocols.parser.run_on import has_text
from react_agent.run.reading import Call, Problem

_LABELS_OF_CALL = 8  # One call is read from its first few, so that many calls take linear time.
_LONGEST_PREAMBLE = 400  # characters before a thought
# Words that announce an example, as in "The format looks like this:".
_EXAMPLE = re.compile(
    r"""
    example | e\.g\. | instance | format | template | sample | like
  | 例 | 格式 | 模板 | 这样 | 如： | 形如
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A fence that a model may wrap a step in: ```text, but not ```python.
_STEP_FENCE = re.compile(
    r"[`~]++ (?: text | txt | plain | plaintext | markdown | md | react | json | xml | tool\w* )?",
    re.VERBOSE | re.IGNORECASE,
)
# Markup at either end of a thought.
_THOUGHT_EDGES = re.compile(
    r"""
    \A \s*+ [`~]{3} \w*+                                # ```text
  | (?: [`~]{3}\w*+ | </thought> | \n-{3} ) \s*+ \Z     # ```json, </thought> or ---
    """,
    re.VERBOSE,
)


class DecisionFinder:
    """Walks once through a reply that has no reasoning, until it finds a decision.

    It stops at each label, and at each place where a call without a label may start.
    """

    def __init__(self, text: str, names: Names, labels: list[Label]) -> None:
        self.text = text
        self.names = names
        self.labels = labels
        self.code = Code(text)
        # A fence that opens in this range has only prose before it, so it may be an example.
        format_starts = next((label.end for label in labels if label.strong), len(text))
        self.preface = range(1, format_starts)
        self.skip_to = 0  # what comes before this has been read
        self.thought: Label | None = None
        self.in_step = False  # the reply has shown that it is written in the format
        # An answer label that may be part of the thought. A surer decision overrules it.
        self.unsure_answer: Label | None = None

    def decide(self) -> Parsed:
        decision = self._first_decision() or self._fallback()
        if not decision.prose:
            decision = self._with_following_calls(decision)
            decision.ran_on |= self._runs_on(decision)
            decision.has_dropped_calls |= self._has_later_call(decision)
        snippet = self.code.around(decision.start)
        if snippet and snippet.start in self.preface:
            # What comes after the fence may yet show it to be an example.
            decision.shown_from = None
            decision.ran_on &= snippet.is_closed
        if not decision.thought and decision.start:
            decision.thought = self._thought_before(decision.start)
        return decision

    def is_in_format(self) -> bool:
        """Whether the reply holds a call, or is laid out as a thought, an answer, or both."""
        places = [index for index, label in enumerate(self.labels) if label.kind == "action"]
        actions = (Action(self.text, self.labels, index, self.names) for index in places)
        kinds = {label.kind for label in self.labels if label.strong}
        if "input" in kinds or any(self.names.alone(action.name) for action in actions):
            return True
        match self.labels:
            case [Label(kind="thought" | "answer", strong=True, start=0, heading=False), *_]:
                return "answer" in kinds or not places
        return False

    def _thought_before(self, end: int) -> str:
        start = self.thought.end if self.thought and self.thought.end <= end else 0
        return _THOUGHT_EDGES.sub("", self.text[start:end]).strip()

    def _with_following_calls(self, first: Parsed) -> Parsed:
        """Add each call that only markup parts from the one before. A thought starts a new step."""
        while isinstance(first.outcome, Call) and not first.thought:
            at = skip(BETWEEN_CALLS, self.text, first.end)
            rest = self.text[at:]
            labels = list(islice(each_label(rest), _LABELS_OF_CALL)) if self.labels else []
            following = DecisionFinder(rest, self.names, labels)._first_decision()
            if not following or following.start or following.thought:
                break
            outcome = following.outcome
            if isinstance(outcome, Problem) and outcome.kind == "cut_off":
                return Parsed(outcome, first.start, len(self.text), left_open=following.left_open)
            if not first.add(outcome, *following.later):
                first.ran_on = first.has_dropped_calls
                break
            first.end = at + following.end
            first.has_dropped_calls |= following.has_dropped_calls
        return first

    def _stops(self) -> Iterator[int | re.Match[str]]:
        """The index of each label and the match of each `CANDIDATE`, in the order of the text.

        The caller moves `skip_to` as it reads, and whatever lies before that is left out.
        """
        candidate = CANDIDATE.search(self.text)
        label_starts = [label.start for label in self.labels]
        for index, start in enumerate([*label_starts, len(self.text)]):
            while candidate and candidate.start() < start:
                if candidate.start() >= self.skip_to:
                    yield candidate
                candidate = CANDIDATE.search(self.text, max(candidate.start() + 1, self.skip_to))
            if self.skip_to <= start and index < len(self.labels):
                yield index

    def _first_decision(self) -> Parsed | None:
        for stop in self._stops():
            # For a label, it is the place after its first character that counts.
            place = self.labels[stop].start + 1 if isinstance(stop, int) else stop.start()
            snippet = self.code.around(place)
            if snippet and not self._holds_step(snippet):
                self.skip_to = snippet.end
            elif isinstance(stop, int):
                if decision := self._read_label(stop, fenced=bool(snippet and snippet.is_fence)):
                    return decision
            elif stop["turn"] and not is_mention(stop):
                break
            else:
                found = read_candidate(stop, self.names)
                if isinstance(found, Parsed):
                    return found
                self.skip_to = found
        return None

    def _holds_step(self, snippet: Snippet) -> bool:
        """Whether code is only a wrapper round the step, and not an example or a program."""
        text = self.text
        if not snippet.is_fence:
            is_whole_line = snippet.start == 0 and ends_cleanly(text, snippet.end)
            return is_whole_line or bool(AT_LINE_START.match(text, snippet.start))
        if self._is_example(snippet):
            return False
        body = skip(SPACE, text, snippet.body)
        if label := AT_LINE_START.match(text[body : body + 64]):
            # In a fence of YAML, say, "action:" is a key.
            may_be_key = label["word"].islower() and not self._is_step_fence(snippet)
            return label_of(label).strong and not may_be_key
        is_whole_reply = snippet.start == 0 and not text[snippet.end : snippet.end + 64].strip()
        return is_whole_reply or self._is_step_fence(snippet)

    def _is_step_fence(self, snippet: Snippet) -> bool:
        return bool(_STEP_FENCE.fullmatch(self.text, snippet.start, snippet.body))

    def _is_example(self, fence: Snippet) -> bool:
        """Whether prose announces a fence as an example, or goes on to explain it."""
        text = self.text
        if not self.in_step and _EXAMPLE.search(text, max(fence.start - 80, 0), fence.start):
            return True
        holds_json = text.startswith(("{", "["), skip(SPACE, text, fence.body))
        if holds_json or fence.start not in self.preface:
            return False
        after = skip(SPACE, text, fence.end)
        words_follow = text[after : after + 1].isalpha()
        return words_follow and not (AT_LINE_START.match(text, after) or REMARK.match(text, after))

    def _read_label(self, index: int, *, fenced: bool) -> Parsed | None:
        """The decision that a label heads. If it heads none, note what it says of the reply."""
        label = self.labels[index]
        if self.unsure_answer and label.kind in ("thought", "question") and label.strong:
            # A new step begins, so nothing has overruled the answer.
            return read_answer(self.text, self.unsure_answer, self.names, fenced=fenced)
        match label.kind:
            case "thought" if not self.thought and self._opens_step(label):
                self.thought = label
                self.in_step |= label.strong
            case "action":
                return self._read_action(index, fenced=fenced)
            case "input" if label.strong and not label.inline:  # it has no action
                return Parsed(Problem("no_decision"), label.start, label.end)
            case "answer" if label.strong and self._heads_call(label):
                self.in_step = True
            case "answer" if label.strong and not label.inline:
                return read_answer(self.text, label, self.names, fenced=fenced)
            case "answer" if not self.unsure_answer and self._may_answer(index):
                self.unsure_answer = label
        return None

    def _read_action(self, index: int, *, fenced: bool) -> Parsed | None:
        label = self.labels[index]
        action = Action(self.text, self.labels, index, self.names)
        decision = action.read(in_step=self.in_step or bool(self.thought), fenced=fenced)
        if not decision and label.strong and not label.inline and action.is_skipped:
            self.in_step = True
            self.skip_to = action.input.end if action.input else label.end
        return decision

    def _heads_call(self, label: Label) -> bool:
        """As in "Final Answer: <tool_call>"."""
        return bool(OPENING.match(self.text, skip(SPACE, self.text, label.end)))

    def _opens_step(self, label: Label) -> bool:
        """Whether a thought label is the format's, and not a heading in a plain answer."""
        if label.inline or not label.strong:
            return label.start == 0 and not label.heading
        if label.heading and "thoughts" in self.text[label.start : label.end].lower():
            return False
        if label.start < _LONGEST_PREAMBLE and "\n" not in self.text[: label.start].strip():
            return True
        return label.english and not label.heading and not label.style

    def _may_answer(self, index: int) -> bool:
        """Whether a label that is weak, or stands within a line, may head the answer."""
        label = self.labels[index]
        if label.inline:
            return label.strong and (self.in_step or label.english)
        if self.in_step:
            return self.labels[index - 1].kind != "question"  # that would be a quiz or an FAQ
        if label.start > 0 or label.heading:
            return False
        return sum(other.kind == "answer" for other in self.labels) == 1

    def _fallback(self) -> Parsed:
        """With no sure decision, the reply is an unsure answer, a plain one, or half a step."""
        if self.unsure_answer:
            snippet = self.code.around(self.unsure_answer.start)
            fenced = bool(snippet and snippet.is_fence)
            return read_answer(self.text, self.unsure_answer, self.names, fenced=fenced)
        if not (self.thought or self.in_step or self._is_only_result() or self._has_fenced_call()):
            return read_plain(self.text, self.names, self.code)
        results = (each.start for each in self.labels if each.kind == "observation" and each.strong)
        end = min(self.code.first_markup(), next(results, len(self.text)))
        left_open = bool(self.code.unclosed)
        return Parsed(Problem("no_decision"), end, end, left_open=left_open, prose=True)

    def _is_only_result(self) -> bool:
        """Whether the whole reply is "Observation: ..."."""
        match self.labels:
            case [Label(kind="observation", strong=True, start=0, english=True)]:
                return True
        return False

    def _has_fenced_call(self) -> bool:
        """Whether a fence round a step holds a call in markup that we cannot read."""
        return any(
            leaked_tool(self.text[snippet.body : snippet.end], self.names)
            for snippet in self.code.snippets
            if self._is_step_fence(snippet) and self._holds_step(snippet)
        )

    def _runs_on(self, decision: Parsed) -> bool:
        """Whether text that only the program may write, or a second step, follows a whole call."""
        if any(label.inline and label.start == decision.start for label in self.labels):
            return False  # it may yet turn out to be a draft, in reasoning that has no opening tag
        text = self.text
        if ANOTHER_TURN.search(text, decision.end):
            return True
        # A call that starts here belongs to the decision. One that starts later is a second step.
        next_call = skip(BETWEEN_CALLS, text, decision.end)
        opening = OPENING.search(text, next_call)
        if opening and opening.start() > next_call and text[opening.end() :].strip(">\n "):
            return True
        earliest = {"observation": decision.end, "answer": decision.end, "action": next_call + 1}
        return any(
            label.start >= earliest[label.kind] and has_text(text, label)
            for label in self.labels
            if label.strong and not label.inline and label.kind in earliest
        )

    def _has_later_call(self, decision: Parsed) -> bool:
        """Whether another call stands apart from these, with no made-up result before it."""
        if not isinstance(decision.outcome, Call):
            return False
        later = [label for label in self.labels if label.strong and label.start >= decision.end]
        results = (label.start for label in later if label.kind in ("observation", "answer"))
        end = next(results, len(self.text))
        has_action = any(label.kind == "action" and label.start < end for label in later)
        return has_action or bool(OPENING.search(self.text, decision.end, end))
