"""Finds where a model, having answered, runs on into another step or question."""

import re

from react_agent.protocols.parser.base import line_end
from react_agent.protocols.parser.labels import Label, find_labels
from react_agent.protocols.parser.markup import (
    Code,
)
from react_agent.protocols.parser.names import MAX_NAME, Names

_TEXT = re.compile(r"[\s*_]*+[^\s<`]")
_AFTER_NAME = re.compile(r"[\n(\[（]")


def has_text(text: str, label: Label) -> bool:
    """Whether a label has a value, and is not just a leftover stop word."""
    return bool(_TEXT.match(text, label.end))


def find_run_on(body: str, own: Label, names: Names) -> tuple[int, bool]:
    """Where the model goes on to another step or question, and whether no more text could change that."""
    in_code = Code(body).around
    labels = [
        one
        for one in find_labels(body)
        if (own.inline or not one.inline) and not in_code(one.start)
    ]
    labels = [
        one
        for one in labels
        if not names.restorer.quotes(body[one.start : line_end(body, one.end)])
    ]
    cut, following = len(body), None
    # Backwards, since whether a label belongs to the format depends on those after it.
    for label in reversed(labels):
        cut = label.start if _resumes(body, label, own, names, following, cut) else cut
        following = label
    is_sure = 0 < cut < len(body) and has_text(body, labels[-1])
    if cut == len(body) and _is_afterthought(body, labels, own):
        cut = labels[0].start
    is_example = body[:cut].rstrip().endswith((":", "："))
    return (len(body), False) if is_example else (cut, is_sure)


def _resumes(
    body: str, label: Label, own: Label, names: Names, following: Label | None, cut: int
) -> bool:
    resumed = following is not None and following.start == cut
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
            is_step = (
                then == "thought" and following is not None and following.english >= own.english
            )
            return (resumed and then is not None) or is_step
        case "thought" | "observation":
            return label.strong and (
                (resumed and (label.english or not own.english)) or then == "answer"
            )
    return False


def _is_afterthought(body: str, labels: list[Label], own: Label) -> bool:
    """Whether an answer's only labels start a new step, which then breaks off."""
    if len(labels) != 1 or labels[0].heading or not labels[0].strong:
        is_pair = [(one.kind, one.strong) for one in labels] == [
            ("question", True),
            ("thought", True),
        ]
        return is_pair and labels[0].start > 0 and not labels[0].heading
    [label] = labels
    is_new = label.kind == "thought" or (label.kind == "question" and label.english)
    is_last = not body[line_end(body, label.end) :].strip()
    return is_new and is_last and (label.style, label.english) == (own.style, own.english)
