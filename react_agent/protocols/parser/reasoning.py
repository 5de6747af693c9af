"""Finds the tags round a model's reasoning, such as <think> and </think>."""

import re

from react_agent.protocols.parser.base import Parsed
from react_agent.protocols.parser.markup import THINK_CLOSE, THINK_OPEN, Code, is_mention

REASONING_OPEN = re.compile(THINK_OPEN)
REASONING_CLOSE = re.compile(rf'(?<![`"]){THINK_CLOSE}|{THINK_CLOSE}(?![`"])')  # unless in quotes
_TAG = re.compile(rf"(?P<opens>{THINK_OPEN})|{THINK_CLOSE}")
_BEFORE_BLOCK = re.compile(r"[\n:：>.。!！?？}][^\S\n]{0,4}\Z")  # the end of a line or a sentence

# Spaces say little in Chinese, so there the words beside a tag show that it is in a sentence.
_CHINESE = re.compile(r" ?[\u4e00-\u9fff]")
_SPOKEN_OF = re.compile(r" ?(?:标签|标记|符号|之[前后间]|表示|作为|来?结[束尾])")  # </think> 标签
_LINKING_WORDS = tuple(f"{word} " for word in "用以在和与或是到把的个出")  # 用 </think>


def first_reasoning_tag(text: str, decision: Parsed) -> re.Match[str] | None:
    """The first reasoning tag that is not in a value, in code, or being talked about."""
    code = Code(text)
    opening_was_text = False  # then so is the closing tag that goes with it
    for tag in _TAG.finditer(text):
        snippet = code.around(tag.start())
        is_in_value = not decision.prose and decision.start <= tag.start() < decision.end
        if is_in_value or (snippet and snippet.is_closed):
            continue
        if tag["opens"]:
            if not snippet and _starts_block(tag):
                return tag
        elif not opening_was_text and _ends_block(tag):
            return tag
        opening_was_text = bool(tag["opens"])
    return None


def _starts_block(tag: re.Match[str]) -> bool:
    text = tag.string
    start, end = tag.span()
    stands_apart = _BEFORE_BLOCK.search(text, max(start - 5, 0), start) or text.startswith(
        "\n", end
    )
    return bool(stands_apart) and not is_mention(tag)


def _ends_block(tag: re.Match[str]) -> bool:
    text = tag.string
    start, end = tag.span()
    if _CHINESE.match(text, end):
        return not (_SPOKEN_OF.match(text, end) or text.endswith(_LINKING_WORDS, 0, start))
    return not is_mention(tag)
