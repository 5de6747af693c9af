"""Finds the tags round a model's reasoning, such as <think> and </think>."""

import re

from react_agent.protocols.parser.base import Parsed
from react_agent.protocols.parser.markup import THINK_CLOSE, THINK_OPEN, Code, is_mention

REASONING_OPEN = re.compile(THINK_OPEN)
REASONING_CLOSE = re.compile(
    rf"""(?<![`"]){THINK_CLOSE}|{THINK_CLOSE}(?![`"])"""
)  # not a tag in quotes
_TAG = re.compile(rf"(?P<opens>{THINK_OPEN})|{THINK_CLOSE}")
_BLOCK_START = re.compile(r"[\n:：>.。!！?？}][^\S\n]{0,4}\Z")
# Spaces say little in Chinese, so there it is the words beside a tag that make it part of a sentence.
_CHINESE = re.compile(r" ?[\u4e00-\u9fff]")
_SPOKEN_OF = re.compile(r" ?(?:标签|标记|符号|之[前后间]|表示|作为|来?结[束尾])")
_LINKING_WORDS = tuple(f"{word} " for word in "用以在和与或是到把的个出")


def first_reasoning_tag(text: str, decision: Parsed) -> re.Match[str] | None:
    """The first reasoning tag that is not in a value, in code, or being talked about."""
    code, mentioned = Code(text), False
    for tag in _TAG.finditer(text):
        at, span = tag.start(), code.around(tag.start())
        if (span and span.closed) or (not decision.prose and decision.start <= at < decision.end):
            continue
        starts_block = _BLOCK_START.search(text, max(at - 5, 0), at) or text.startswith(
            "\n", tag.end()
        )
        if tag["opens"] and starts_block and not (span or is_mention(tag)):
            return tag
        if not (tag["opens"] or mentioned) and _ends_block(tag):
            return tag
        mentioned = bool(tag["opens"])
    return None


def _ends_block(tag: re.Match[str]) -> bool:
    text = tag.string
    if _CHINESE.match(text, tag.end()):
        return not (
            _SPOKEN_OF.match(text, tag.end()) or text.endswith(_LINKING_WORDS, 0, tag.start())
        )
    return not is_mention(tag)
