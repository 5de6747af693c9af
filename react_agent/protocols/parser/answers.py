"""Reads the answer that follows a label such as `Final Answer:`."""

import re

from react_agent.protocols.parser.base import BLANK, SPACE, Parsed, skip
from react_agent.protocols.parser.labels import Label, find_labels
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.prose import read_prose, without_leftovers
from react_agent.protocols.parser.run_on import find_run_on
from react_agent.run.reading import Problem

_FENCE_LINE = re.compile(rf"(?m)^{BLANK}*+(?:`{{3,}}+|~{{3,}}+)([\w+#.-]*+){BLANK}*+$")
_RULE = re.compile(r"\n-{3,80}+\s*+\Z")


def read_answer(text: str, label: Label, names: Names, *, fenced: bool) -> Parsed:
    """The answer that `label` heads. `fenced` says that the label stands inside a fence."""
    start = skip(SPACE, text, label.end)
    again = find_labels(text[start : start + 32])[:1]
    if again and again[0].start == 0 and again[0].kind == "answer" and again[0].strong:
        start = skip(SPACE, text, start + again[0].end)
    close = _outer_close(text, start) if fenced else len(text)
    decision = read_prose(text[:close], start, names)
    body = text[start : decision.end]
    cut, ran_on = find_run_on(body, label, names)
    answer = without_leftovers(_RULE.sub("", body[:cut]) if ran_on else body[:cut])
    odd = [line for line in answer.split("\n") if label.unclosed and line.count(label.unclosed) % 2]
    if odd:  # **Final Answer: 42**
        answer = answer.replace(odd[0], "".join(odd[0].rsplit(label.unclosed, 1)), 1).strip()
    if cut < len(body) or isinstance(decision.outcome, str):
        decision.outcome = answer or Problem("no_decision")
    decision.start, decision.end, decision.fenced = label.start, start + cut, fenced
    decision.ran_on |= ran_on
    # A stop word may have cut the reply inside the outer fence, or at an example that a colon announces.
    stopped = close == len(text) and cut == len(body) and (fenced or answer.endswith((":", "：")))
    decision.left_open = not decision.ran_on and (decision.left_open or stopped)
    if not label.strong or label.inline or label.unclosed or cut < len(body):
        decision.shown_from = None
    return decision


def _outer_close(text: str, start: int) -> int:
    """Where the fence round the whole step closes. Fences within the answer come in pairs."""
    fences = list(_FENCE_LINE.finditer(text, start))
    for fence in fences[::2]:
        after = text[fence.end() : fence.end() + 40]
        if not fence[1] and (
            fence is fences[-1] or after.startswith("\n\n") or find_labels(after)[:1]
        ):
            return fence.start()
    return len(text)
