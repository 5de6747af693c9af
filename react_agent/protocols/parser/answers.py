"""Reads the answer that follows a label such as `Final Answer:`."""

import re

from react_agent.protocols.parser.base import BLANK, SPACE, Parsed, skip
from react_agent.protocols.parser.labels import Label, first_label
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.prose import read_prose, without_leftovers
from react_agent.protocols.parser.run_on import find_run_on
from react_agent.run.reading import Problem

_FENCE_LINE = re.compile(
    rf"""
    ^ {BLANK}*+ (?: `{{3,}}+ | ~{{3,}}+ ) (?P<language> [\w+#.-]*+ ) {BLANK}*+ $    # ```python
    """,
    re.VERBOSE | re.MULTILINE,
)
_RULE = re.compile(r"\n-{3,80}+\s*+\Z")  # Markdown's ---, before the next step


def read_answer(text: str, label: Label, names: Names, *, fenced: bool) -> Parsed:
    """The answer that `label` heads. `fenced` says that the label stands inside a fence."""
    start = _answer_start(text, label)
    close = _outer_close(text, start) if fenced else len(text)
    decision = read_prose(text[:close], start, names)
    body = text[start : decision.end]

    length, ran_on = find_run_on(body, label, names)
    is_whole_body = length == len(body)
    answer = _RULE.sub("", body[:length]) if ran_on else body[:length]
    answer = _without_closing_emphasis(without_leftovers(answer), label.unclosed)
    # A call after the body makes the body a preface, unless the answer had ended before that.
    if isinstance(decision.outcome, str) or not is_whole_body:
        decision.outcome = answer or Problem("no_decision")
    decision.start = label.start
    decision.end = start + length
    decision.fenced = fenced
    decision.ran_on |= ran_on

    # A stop word may have cut the reply inside the outer fence, or at an example after a colon.
    expects_more = fenced or answer.endswith((":", "："))
    may_be_stopped = expects_more and is_whole_body and close == len(text)
    decision.left_open = not decision.ran_on and (decision.left_open or may_be_stopped)
    if not label.strong or label.inline or label.unclosed or not is_whole_body:
        decision.shown_from = None
    return decision


def _answer_start(text: str, label: Label) -> int:
    """Where the answer starts: after its label, which may be written twice."""
    start = skip(SPACE, text, label.end)
    again = first_label(text[start : start + 32])
    if again and again.start == 0 and again.kind == "answer" and again.strong:
        return skip(SPACE, text, start + again.end)
    return start


def _without_closing_emphasis(answer: str, emphasis: str) -> str:
    """Take out the emphasis that the label opened, as in **Final Answer: 42**."""
    if not emphasis:
        return answer
    for line in answer.split("\n"):
        if line.count(emphasis) % 2:
            before, _, after = line.rpartition(emphasis)
            return answer.replace(line, before + after, 1).strip()
    return answer


def _outer_close(text: str, start: int) -> int:
    """Where the fence round the whole step closes."""
    fences = list(_FENCE_LINE.finditer(text, start))
    # Fences within the answer come in pairs, so the second of each pair is not the one.
    for fence in fences[::2]:
        if fence["language"]:
            continue
        after = text[fence.end() : fence.end() + 40]
        if fence is fences[-1] or after.startswith("\n\n") or first_label(after):
            return fence.start()
    return len(text)
