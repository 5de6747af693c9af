"""Takes reasoning out of a reply, so that a draft is never read as the decision."""

import re
from collections.abc import Callable
from typing import NamedTuple

from react_agent.protocols.parser.decision import Parsed
from react_agent.protocols.parser.markup import THINK_CLOSE, THINK_OPEN, TURN_HEAD, Code, is_mention
from react_agent.protocols.parser.patterns import skip
from react_agent.run.reading import Problem

# Each block of reasoning costs one more reading of the reply, so their number is bounded.
_MOST_BLOCKS = 8

_OPEN = re.compile(THINK_OPEN)
_CLOSE = re.compile(rf"""(?<![`"]){THINK_CLOSE}|{THINK_CLOSE}(?![`"])""")  # not a tag in quotes
_TAG = re.compile(rf"(?P<opens>{THINK_OPEN})|{THINK_CLOSE}")
_BLOCK_START = re.compile(r"[\n:：>.。!！?？}][^\S\n]{0,4}\Z")
# Spaces say little in Chinese, so there it is the words beside a tag that make it part of a sentence.
_CHINESE = re.compile(r" ?[\u4e00-\u9fff]")
_SPOKEN_OF = re.compile(r" ?(?:标签|标记|符号|之[前后间]|表示|作为|来?结[束尾])")
_LINKING_WORDS = tuple(f"{word} " for word in "用以在和与或是到把的个出")
_QUOTED_STEP = re.compile(r"> ?\**(?:Thought|Action|Final Answer|思考|行动|最终答案)\**[:：]")
_WRAPPER = re.compile(r"\s*+<(?:answer|response)>")  # Hunyuan and ERNIE wrap what follows their reasoning


class WithoutReasoning(NamedTuple):
    text: str  # the reply without its reasoning
    decision: Parsed
    saw_reasoning: bool
    reasoned: bool  # a block of reasoning has closed


def decide_without_reasoning(text: str, decide: Callable[[str], Parsed], labelled: bool) -> WithoutReasoning:
    """Decide. If reasoning tags stand outside the decision's values, drop the reasoning and decide again."""
    reasoned = in_doubt = False
    for _ in range(_MOST_BLOCKS):
        text = text[skip(_WRAPPER, text, 0) if reasoned else 0 :]
        text = text[skip(TURN_HEAD, text, 0) :]
        text = re.sub(r"(?m)^> ?", "", text) if labelled and _QUOTED_STEP.match(text) else text
        if not (tag := _OPEN.match(text)):
            decision = decide(text)
            if not (tag := _first_tag(text, decision)):
                if in_doubt:
                    decision.ran_on, decision.shown_from = False, None
                return WithoutReasoning(text, decision, reasoned, reasoned)
            # If the fence that the tag stands in is closed later, the tag was only text.
            in_doubt |= bool(Code(text).around(tag.start()))
        if not _OPEN.match(tag[0]):
            text = text[tag.end() :]
        elif close := _CLOSE.search(text, tag.end()):
            text = text[: tag.start()] + text[close.end() :]
        else:
            text = text[: tag.start()]
            return WithoutReasoning(text, _before_open_block(text, decide), True, reasoned)
        reasoned = True
    return WithoutReasoning("", Parsed(Problem("no_decision"), 0, 0), True, True)


def _before_open_block(text: str, decide: Callable[[str], Parsed]) -> Parsed:
    decision = decide(text)
    if decision.prose and decision.start == 0:  # words before unfinished reasoning are no answer
        return Parsed(Problem("cut_off"), 0, len(text), left_open=True)
    decision.shown_from = None
    decision.left_open |= isinstance(decision.outcome, Problem)
    return decision


def _first_tag(text: str, decision: Parsed) -> re.Match[str] | None:
    """The first reasoning tag that is not in a value, in code, or being talked about."""
    code, mentioned = Code(text), False
    for tag in _TAG.finditer(text):
        at, span = tag.start(), code.around(tag.start())
        if (span and span.closed) or (not decision.prose and decision.start <= at < decision.end):
            continue
        starts_block = _BLOCK_START.search(text, max(at - 5, 0), at) or text.startswith("\n", tag.end())
        if tag["opens"] and starts_block and not (span or is_mention(tag)):
            return tag
        if not (tag["opens"] or mentioned) and _ends_block(tag):
            return tag
        mentioned = bool(tag["opens"])
    return None


def _ends_block(tag: re.Match[str]) -> bool:
    text = tag.string
    if _CHINESE.match(text, tag.end()):
        return not (_SPOKEN_OF.match(text, tag.end()) or text.endswith(_LINKING_WORDS, 0, tag.start()))
    return not is_mention(tag)
