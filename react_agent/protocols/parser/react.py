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
    Span,
    is_mention,
)
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.native import CANDIDATE, read_candidate
from react_agent.protocols.parser.prose import read_plain
from react_agent.protocols.parser.run_on import has_text
from react_agent.run.reading import Call, Problem

_LABELS_OF_CALL = 8  # One call is read from its first few, so that many calls take linear time.
_EXAMPLE = re.compile(
    r"(?i)example|e\.g\.|instance|format|template|sample|like|例|格式|模板|这样|如：|形如"
)
_STEP_FENCE = re.compile(
    r"(?i)[`~]++(?:text|txt|plain|plaintext|markdown|md|react|json|xml|tool\w*)?"
)
_EDGES = re.compile(r"\A(?:\s*+[`~]{3}\w*+)|(?:[`~]{3}\w*+|</thought>|\n-{3})\s*+\Z")


class Reply:
    """A whole reply from which reasoning has been taken out, and those of its labels that count."""

    def __init__(self, text: str, names: Names, labels: list[Label]) -> None:
        self.text, self.names, self.labels = text, names, labels
        self.code = Code(text)
        # A fence that opens here has prose before it, so it may be an example.
        self.preface = range(1, next((label.end for label in labels if label.strong), len(text)))
        self.skip_to = 0  # what comes before this has been read
        self.thought: Label | None = None
        self.in_step = False  # the reply has shown that it is written in the format
        # An answer label that may be part of the thought. A surer decision in the same step overrules it.
        self.unsure: Label | None = None

    def decide(self) -> Parsed:
        decision = self.first_decision() or self._fallback()
        if not decision.prose:
            decision = self._with_following_calls(decision)
            decision.ran_on |= self._runs_on(decision)
            decision.has_dropped_calls |= self._has_later_call(decision)
        fence = self.code.around(decision.start)
        if (
            fence and fence.start in self.preface
        ):  # what comes after it may yet show it to be an example
            decision.shown_from, decision.ran_on = None, decision.ran_on and fence.closed
        if not decision.thought and decision.start:
            start = self.thought.end if self.thought and self.thought.end <= decision.start else 0
            decision.thought = _EDGES.sub("", self.text[start : decision.start]).strip()
        return decision

    def _with_following_calls(self, first: Parsed) -> Parsed:
        """Add each call that only markup parts from the one before. A thought starts a new step."""
        while isinstance(first.outcome, Call) and not first.thought:
            rest = self.text[(at := skip(BETWEEN_CALLS, self.text, first.end)) :]
            labels = list(islice(each_label(rest), _LABELS_OF_CALL)) if self.labels else []
            following = Reply(rest, self.names, labels).first_decision()
            if not following or following.start or following.thought:
                break
            if isinstance(following.outcome, Problem) and following.outcome.kind == "cut_off":
                return Parsed(
                    following.outcome, first.start, len(self.text), left_open=following.left_open
                )
            if not first.add(following.outcome, *following.later):
                first.ran_on = first.has_dropped_calls
                break
            first.end = at + following.end
            first.has_dropped_calls |= following.has_dropped_calls
        return first

    def is_in_format(self) -> bool:
        """Whether the reply holds a call, or is laid out as a thought and an answer or as one of those."""
        places = [index for index, label in enumerate(self.labels) if label.kind == "action"]
        actions = (Action(self.text, self.labels, index, self.names) for index in places)
        kinds = {label.kind for label in self.labels if label.strong}
        if "input" in kinds or any(self.names.alone(action.name) for action in actions):
            return True
        opening = [
            one.kind for one in self.labels[:1] if one.strong and not (one.start or one.heading)
        ]
        return opening in (["thought"], ["answer"]) and ("answer" in kinds or not places)

    def _marks(self) -> Iterator[int | re.Match[str]]:
        """The index of each label, and each other place where a decision may start, in order."""
        candidate = CANDIDATE.search(self.text)
        for index, start in enumerate([*(label.start for label in self.labels), len(self.text)]):
            while candidate and candidate.start() < start:
                if candidate.start() >= self.skip_to:
                    yield candidate
                candidate = CANDIDATE.search(self.text, max(candidate.start() + 1, self.skip_to))
            if self.skip_to <= start and index < len(self.labels):
                yield index

    def first_decision(self) -> Parsed | None:
        for mark in self._marks():
            start = self.labels[mark].start if isinstance(mark, int) else mark.start()
            span = self.code.around(start + isinstance(mark, int))
            if span and not self._holds_step(span):
                self.skip_to = span.end
            elif isinstance(mark, int):
                if decision := self._read_label(mark, fenced=bool(span and span.fence)):
                    return decision
            elif mark["turn"] and not is_mention(mark):
                break
            elif isinstance(found := read_candidate(mark, self.names), Parsed):
                return found
            else:
                self.skip_to = found
        return None

    def _holds_step(self, span: Span) -> bool:
        """Whether code is only a wrapper round the step, and not an example or a program."""
        text, body = self.text, skip(SPACE, self.text, span.body)
        if not span.fence:
            is_whole = span.start == 0 and ends_cleanly(text, span.end)
            return is_whole or bool(AT_LINE_START.match(text, span.start))
        if not self.in_step and _EXAMPLE.search(text, max(span.start - 80, 0), span.start):
            return False
        after = skip(SPACE, text, span.end)
        is_explained = text[after : after + 1].isalpha() and not text.startswith(("{", "["), body)
        is_remark = AT_LINE_START.match(text, after) or REMARK.match(text, after)
        if is_explained and not is_remark and span.start in self.preface:
            return False
        is_wrapper = bool(_STEP_FENCE.fullmatch(text, span.start, span.body))
        if label := AT_LINE_START.match(text[body : body + 64]):
            return label_of(label).strong and (is_wrapper or not label["word"].islower())
        return is_wrapper or (span.start == 0 and not text[span.end : span.end + 64].strip())

    def _read_label(self, index: int, *, fenced: bool) -> Parsed | None:
        label = self.labels[index]
        if self.unsure and label.kind in ("thought", "question") and label.strong:
            return read_answer(self.text, self.unsure, self.names, fenced=fenced)
        match label.kind:
            case "thought" if not self.thought and self._opens_step(label):
                self.thought, self.in_step = label, self.in_step or label.strong
            case "action":
                action = Action(self.text, self.labels, index, self.names)
                decision = action.read(in_step=self.in_step or bool(self.thought), fenced=fenced)
                if not decision and label.strong and not label.inline and action.is_skipped:
                    self.in_step = True
                    self.skip_to = action.input.end if action.input else label.end
                return decision
            case "input" if label.strong and not label.inline:
                return Parsed(Problem("no_decision"), label.start, label.end)
            case "answer" if label.strong and OPENING.match(
                self.text, skip(SPACE, self.text, label.end)
            ):
                self.in_step = True
            case "answer" if label.strong and not label.inline:
                return read_answer(self.text, label, self.names, fenced=fenced)
            case "answer" if not self.unsure and self._may_answer(index):
                self.unsure = label
        return None

    def _opens_step(self, label: Label) -> bool:
        """Whether a thought label is the format's, and not a heading somewhere in a plain answer."""
        if label.inline or not label.strong:
            return label.start == 0 and not label.heading
        if label.heading and "thoughts" in self.text[label.start : label.end].lower():
            return False
        is_early = label.start < 400 and self.text[: label.start].strip().count("\n") < 1
        return is_early or (label.english and not label.heading and not label.style)

    def _may_answer(self, index: int) -> bool:
        label = self.labels[index]
        if label.inline:
            return label.strong and (self.in_step or label.english)
        if self.in_step:
            return self.labels[index - 1].kind != "question"
        answers = sum(other.kind == "answer" for other in self.labels) if label.start == 0 else 0
        return answers == 1 and not label.heading

    def _fallback(self) -> Parsed:
        if self.unsure:
            fence = self.code.around(self.unsure.start)
            return read_answer(
                self.text, self.unsure, self.names, fenced=bool(fence and fence.fence)
            )
        results = [label for label in self.labels if label.kind == "observation" and label.strong]
        is_echo = (
            bool(results) and results[0].start == 0 and results[0].english and len(self.labels) == 1
        )
        steps = (
            span
            for span in self.code.spans
            if _STEP_FENCE.fullmatch(self.text, span.start, span.body)
        )
        wrapped = (self.text[span.body : span.end] for span in steps if self._holds_step(span))
        wraps_call = any(leaked_tool(body, self.names) for body in wrapped)
        if not (self.thought or self.in_step or is_echo or wraps_call):
            return read_plain(self.text, self.names, self.code)
        end = min(self.code.first_markup(), results[0].start if results else len(self.text))
        return Parsed(
            Problem("no_decision"), end, end, left_open=bool(self.code.unclosed), prose=True
        )

    def _runs_on(self, decision: Parsed) -> bool:
        """Whether text that only the program may write, or a second step, follows a whole call."""
        if any(label.inline and label.start == decision.start for label in self.labels):
            return False  # it may yet turn out to be a draft, in reasoning that has no opening tag
        text, beside = self.text, skip(BETWEEN_CALLS, self.text, decision.end)
        apart = not OPENING.match(text, beside) and OPENING.search(text, beside)
        if ANOTHER_TURN.search(text, decision.end) or (apart and text[apart.end() :].strip(">\n ")):
            return True
        late = {"observation": decision.end, "answer": decision.end, "action": beside + 1}
        sure = (
            label
            for label in self.labels
            if label.strong and not label.inline and label.kind in late
        )
        return any(label.start >= late[label.kind] and has_text(text, label) for label in sure)

    def _has_later_call(self, decision: Parsed) -> bool:
        """Whether another call stands apart from these, with no made-up result before it."""
        if not isinstance(decision.outcome, Call):
            return False
        later = [label for label in self.labels if label.strong and label.start >= decision.end]
        results = (label.start for label in later if label.kind in ("observation", "answer"))
        end = next(results, len(self.text))
        has_action = any(label.kind == "action" and label.start < end for label in later)
        return has_action or bool(OPENING.search(self.text, decision.end, end))
