"""Finds where a model, having answered, runs on into another step or question."""

import re

from react_agent.protocols.parser.base import line_end
from react_agent.protocols.parser.labels import Label, find_labels
from react_agent.protocols.parser.markup import (
    Code,
)
from react_agent.protocols.parser.names import MAX_NAME, Names

_TEXT = re.compile(r"[\s*_]*+[^\s<`]")  # anything but a token or a fence
_AFTER_NAME = re.compile(r"[\n(\[（]")


def has_text(text: str, label: Label) -> bool:
    """Whether a label has a value, and is not just a leftover stop word."""
    return bool(_TEXT.match(text, label.end))


def find_run_on(body: str, answer_label: Label, names: Names) -> tuple[int, bool]:
    """Where the answer in `body` ends, and whether no more text could change that."""
    code = Code(body)
    labels = [
        label
        for label in find_labels(body)
        if (answer_label.inline or not label.inline)
        and not code.around(label.start)
        and not names.restorer.quotes(body[label.start : line_end(body, label.end)])
    ]
    end = len(body)
    following = None
    # Backwards, since whether a label belongs to the format depends on those after it.
    for label in reversed(labels):
        if _resumes_format(body, label, answer_label, names, following=following, end=end):
            end = label.start
        following = label
    is_sure = 0 < end < len(body) and has_text(body, labels[-1])
    if end == len(body) and _is_afterthought(body, labels, answer_label):
        end = labels[0].start
    is_example = body[:end].rstrip().endswith((":", "："))
    return (len(body), False) if is_example else (end, is_sure)


def _resumes_format(
    body: str, label: Label, answer_label: Label, names: Names, *, following: Label | None, end: int
) -> bool:
    """Whether a label is the format's, and not part of the answer, as an FAQ's "Question:" is.

    `following` is the next label. `end` is where the answer ends, going by the later labels.
    """
    if label.heading and not answer_label.heading:
        return False
    next_resumes = following is not None and following.start == end
    next_kind = following.kind if following and following.strong and not following.heading else None
    match label.kind:
        case "answer":
            return label.strong and label.is_written_like(answer_label)
        case "action":
            name = _AFTER_NAME.split(body[label.end : label.end + MAX_NAME], 1)[0]
            return next_kind == "input" or (label.strong and bool(names.alone(name)))
        case "question" if following and next_kind:
            is_new_step = next_kind == "thought" and _fits_language(following, answer_label)
            return next_resumes or is_new_step
        case "thought" | "observation" if label.strong:
            return next_kind == "answer" or (next_resumes and _fits_language(label, answer_label))
    return False


def _fits_language(label: Label, answer_label: Label) -> bool:
    """A Chinese label under an English one is likelier to be a heading in the answer."""
    return label.english or not answer_label.english


def _is_afterthought(body: str, labels: list[Label], answer_label: Label) -> bool:
    """Whether an answer's only labels start a new step, which then breaks off."""
    match labels:
        case [Label(kind="question", strong=True) as question, Label(kind="thought", strong=True)]:
            return question.start > 0 and not question.heading
        case [Label(strong=True, heading=False) as label]:
            is_new = label.kind == "thought" or (label.kind == "question" and label.english)
            is_last_line = not body[line_end(body, label.end) :].strip()
            return is_new and is_last_line and label.is_written_like(answer_label)
    return False
