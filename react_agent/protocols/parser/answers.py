"""Finds where an answer ends: at a chat token, or where the model carries on the ReAct format."""

import re

from react_agent.protocols.parser.decision import Parsed
from react_agent.protocols.parser.labels import STOP_WORD, Label, find_labels
from react_agent.protocols.parser.markup import ANOTHER_TURN, BOX, Code, first_markup
from react_agent.protocols.parser.names import MAX_NAME, Names
from react_agent.protocols.parser.patterns import BLANK, SPACE, line_end, skip
from react_agent.run.reading import Problem

_FENCE_LINE = re.compile(rf"(?m)^{BLANK}*+(?:`{{3,}}+|~{{3,}}+)([\w+#.-]*+){BLANK}*+$")
_RULE = re.compile(r"\n-{3,80}+\s*+\Z")
_NO_ANSWER = re.compile(r"[\s.…]*+(?:(?:Observation|观察)[:：]\s*+)?")
_TEXT = re.compile(r"[\s*_]*+[^\s<`]")
_AFTER_NAME = re.compile(r"[\n(\[（]")


def has_text(text: str, label: Label) -> bool:
    """Whether a label has a value, and is not just a leftover stop word."""
    return bool(_TEXT.match(text, label.end))


def read_prose(text: str, start: int) -> Parsed:
    """The answer that runs from `start` to the first chat token."""
    rest = text[start:]
    code = Code(rest)
    end = first_markup(rest, code)
    answer = BOX.sub("", rest[:end]).strip()
    may_be_code = rest.count("`", rest.rfind("\n", 0, end) + 1, end) % 2 and "\n" not in rest[end:]
    return Parsed(
        answer or Problem("no_decision"),
        start,
        start + end,
        ran_on=bool(ANOTHER_TURN.search(rest, end)) and not may_be_code,
        left_open=end == len(rest) and bool(code.unclosed),
        prose=True,
        shown_from=start if answer and end == len(rest) else None,
    )


def read_answer(text: str, label: Label, names: Names, *, fenced: bool) -> Parsed:
    """The answer that `label` heads. `fenced` says that the label stands inside a fence."""
    start = skip(SPACE, text, label.end)
    again = find_labels(text[start : start + 32])[:1]
    if again and again[0].start == 0 and again[0].kind == "answer" and again[0].strong:
        start = skip(SPACE, text, start + again[0].end)
    close = _outer_close(text, start) if fenced else len(text)
    decision = read_prose(text[:close], start)
    body = text[start : decision.end]
    cut, ran_on = _format_resumes(body, label, names)
    answer = _tidy(_RULE.sub("", body[:cut]) if ran_on else body[:cut], label)
    decision.outcome = answer or Problem("no_decision")
    decision.start, decision.end, decision.fenced = label.start, start + cut, fenced
    decision.ran_on |= ran_on
    # A stop word may have cut the reply inside the outer fence, or at an example that a colon announces.
    stopped = close == len(text) and cut == len(body) and (fenced or answer.endswith((":", "：")))
    decision.left_open = not decision.ran_on and (decision.left_open or stopped)
    if not label.strong or label.inline or label.unclosed or cut < len(body):
        decision.shown_from = None
    return decision


def without_leftovers(answer: str) -> str:
    """An answer less the remains of a stop word, and a last fence that opens nothing."""
    code = Code(answer)
    if code.unclosed and not answer[code.unclosed.start :].strip("`~ \r\n"):
        answer = answer[: code.unclosed.start]
    leftover = STOP_WORD.search(answer, max(len(answer.rstrip()) - 64, 0))
    if leftover and not code.around(leftover.start()):
        answer = answer[: leftover.start()]
    return "" if _NO_ANSWER.fullmatch(answer) else answer.strip()


def _tidy(body: str, label: Label) -> str:
    answer = without_leftovers(BOX.sub("", body))
    first, newline, rest = answer.partition("\n")
    if label.unclosed and first.count(label.unclosed) % 2:
        return ("".join(first.rsplit(label.unclosed, 1)) + newline + rest).strip()
    return answer.removesuffix(label.unclosed) if answer.count(label.unclosed or "\0") % 2 else answer


def _outer_close(text: str, start: int) -> int:
    """Where the fence round the whole step closes. Fences within the answer come in pairs."""
    fences = list(_FENCE_LINE.finditer(text, start))
    for index in range(0, len(fences), 2):
        fence = fences[index]
        following = text[fence.end() : fence.end() + 40]
        is_last = index == len(fences) - 1
        if not fence[1] and (is_last or following.startswith("\n\n") or find_labels(following)[:1]):
            return fence.start()
    return len(text)


def _format_resumes(body: str, own: Label, names: Names) -> tuple[int, bool]:
    """Where the model goes on to another step or question, and whether no more text could change that."""
    code = Code(body)
    labels = [
        label
        for label in find_labels(body)
        if (own.inline or not label.inline) and not code.around(label.start)
    ]
    cut, resumes = len(body), False
    following: Label | None = None
    # Backwards, since whether a label belongs to the format depends on those after it.
    for label in reversed(labels):
        resumes = _resumes(body, label, own, names, following, resumes)
        if resumes:
            cut = label.start
        following = label
    if _is_announced(body, cut):
        return len(body), False
    if cut < len(body):
        return cut, has_text(body, labels[-1]) and cut > 0
    is_pair = [label.kind for label in labels if label.strong] == ["question", "thought"] and len(labels) == 2
    if is_pair and labels[0].start and not (labels[0].heading or _is_announced(body, labels[0].start)):
        return labels[0].start, False
    if len(labels) == 1 and _is_afterthought(body, labels[0], own):
        return labels[0].start, False
    return cut, False


def _resumes(
    body: str, label: Label, own: Label, names: Names, following: Label | None, resumed: bool
) -> bool:
    if label.heading and not own.heading:
        return False
    then = following.kind if following and following.strong and not following.heading else None
    match label.kind:
        case "answer":
            return label.strong and (label.style, label.english) == (own.style, own.english)
        case "action":
            name = _AFTER_NAME.split(body[label.end : label.end + MAX_NAME], 1)[0]
            return then == "input" or (label.strong and bool(names.alone(name)))
        case "question":
            is_step = then == "thought" and following is not None and following.english >= own.english
            return (resumed and then is not None) or is_step
        case "thought" | "observation":
            return label.strong and ((resumed and (label.english or not own.english)) or then == "answer")
    return False


def _is_announced(body: str, at: int) -> bool:
    """Whether a colon presents what stands at `at` as an example."""
    return at < len(body) and body[:at].rstrip().endswith((":", "："))


def _is_afterthought(body: str, label: Label, own: Label) -> bool:
    """Whether the answer's last line is the start of a new step, spelled as the model spells its labels."""
    alike = label.strong and not label.heading and (label.style, label.english) == (own.style, own.english)
    is_new = label.kind == "thought" or (label.kind == "question" and label.english)
    is_last = not body[line_end(body, label.end) :].strip()
    return alike and is_new and is_last and not _is_announced(body, label.start)
