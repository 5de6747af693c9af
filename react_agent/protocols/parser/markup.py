"""Chat-template tokens, reasoning tags and native call tags, and the code in which they are only text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from react_agent.protocols.parser.base import BLANK
from react_agent.protocols.parser.families import spelled

THINK_OPEN, THINK_CLOSE, CALL_OPEN = spelled("think"), spelled("end_think"), spelled("call")
OPENS, CLOSES = f"(?:{spelled('tag')}|<)", f"(?:{spelled('end_tag')}|</)"
TOKEN = (
    r"<[|｜][\w▁:./-]{1,40}[|｜]>|<\|\w{1,20}>|<\w{1,20}\|>|<(?:start|end)_(?:of|function)_[a-z]{4,8}>"
    r"|<(?:eos|EOS|bos|pad|eop|sop|eoa|eoh|eom|seed:[be]os|reserved_\d{1,4})>"
    r"|<</?SYS>>|\[/?(?:INST|TOOL_RESULTS)\]|\[(?:gMASK|EOS)\]|<｜[a-z ]{1,40}｜>"
    r"|\[e~\[|\]~!?b[\[\]]|<tool_response>|✿[A-Z]{4,8}✿"
)
# These also occur in HTML and XML, where they have an opening tag.
_CLOSER = (
    r"</(?P<closes>s|answer|response|final_answer|action|action_input|tool_call|tool_response)>"
)
# What opens a turn that is not the model's.
NEW_TURN = (
    r"(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>|<\|turn>)(?:user|system|tool)"
    r"(?:<\|end_header_id\|>)?"
    r"|<[|｜](?:[Uu]ser|observation|endoftext|end_of_text)[|｜]>|\[INST\]|<tool_response>"
)

MARKUP = re.compile(rf"(?P<think>{THINK_OPEN}|{THINK_CLOSE})|{CALL_OPEN}|{TOKEN}|{_CLOSER}")
OPENING = re.compile(CALL_OPEN)
ANOTHER_TURN = re.compile(rf"(?:{NEW_TURN})\s*+[^\s<]")
TURN_END = re.compile(rf"{NEW_TURN}|<[^<>\s]{{0,12}}(?:im_end|eo[st]|end.of)|</s>")
_HALF_TOKEN = re.compile(r"<[|｜][\w▁]{0,40}+[|｜]?\Z")
BOX = re.compile(
    r"<\|(?:begin|end)_of_box\|>"
)  # GLM puts these round a result, in the middle of an answer
# The head of the model's own turn, which a server that adds no template leaves in the reply.
TURN_HEAD = re.compile(
    rf"(?:[\s\ufeff\u200b]++|<s>(?![^\n]{{0,200}}</s>.)|<bos>|<sop>|\[gMASK\]|{spelled('head')}"
    r"|(?:<\|(?:im_start|start|start_header_id|header_start|im_assistant)\|>|<start_of_turn>|<\|turn>)"
    r"(?!user|system)[a-z]*+(?! t[o=\w]{0,12}\Z)"
    r"|<[|｜](?:[Aa]ssistant|end_header_id|header_end|im_sep|im_middle|begin[\w▁]{1,20})[|｜]>"
    r"|(?i:assistant)[:：\n]\s*+(?=Thought|Action|Final))*+"
)
BETWEEN_CALLS = re.compile(
    rf"(?:(?!{CALL_OPEN}|{NEW_TURN})"
    rf"(?:<\|start\|>assistant|{CLOSES}[\w:|.-]++(?:>|<\|sep\|>)|{TOKEN}|```\w*+|[\s,;，；)\]】]))*+"
)

_BEFORE_MENTION = re.compile(r"""(?:[^\s.!?。！？}:：] |[(（、])\Z""")
_AFTER_MENTION = re.compile(r"[,.;)，。；）、]| [a-z(\u4e00-\u9fff]")
_QUOTES = {'""', "''", "“”", "‘’", "「」"}

_CODE_OPEN = re.compile(
    rf"(?m)(?<!`)(?P<ticks>`++)(?:(?P<inline>[^`\n]++(?P=ticks)(?!`))|(?<=```)(?:[\w+#.-]*+(?=\s|\Z))?)"
    rf"|^{BLANK}{{0,8}}(?P<tildes>~{{3,}}+)\w*+{BLANK}*+$"
)
_FENCE_CLOSE = re.compile(rf"(?m)(?<![`~])(`{{3,}}+|~{{3,}}+)(?={BLANK}*+(?:$|<))")


class Span(NamedTuple):
    start: int
    body: int
    end: int
    fence: bool
    closed: bool = True


class Code:
    """The fences and the inline code of a text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = list(_spans(text)) if "`" in text or "~~~" in text else []
        self.unclosed = next((span for span in self.spans[-1:] if not span.closed), None)

    def around(self, at: int) -> Span | None:
        index = bisect_right(self.spans, at, key=lambda span: span.start) - 1
        return self.spans[index] if index >= 0 and at < self.spans[index].end else None

    def first_markup(self) -> int:
        """Where the first tag or token stands that is no part of the text; else the text's length."""
        text = self.text
        first_opened = cache(lambda name: text.find(f"<{name}>"))
        for tag in MARKUP.finditer(text):
            if tag["closes"] and 0 <= first_opened(tag["closes"]) < tag.start():
                continue
            # Reasoning is taken out before this is asked, so any such tag that is left is text.
            if not (
                self.around(tag.start()) or is_mention(tag) or BOX.match(tag[0]) or tag["think"]
            ):
                return tag.start()
        half = _HALF_TOKEN.search(text, max(len(text) - 44, 0))
        return half.start() if half else len(text)


def _spans(text: str) -> Iterator[Span]:
    at = 0
    while opening := _CODE_OPEN.search(text, at):
        start, at = opening.span()
        if opening["inline"]:
            yield Span(start, opening.end("ticks"), at, fence=False)
            continue
        mark = opening["ticks"] or opening["tildes"]
        closing = next(
            (end for end in _FENCE_CLOSE.finditer(text, at) if end[1].startswith(mark)), None
        )
        at = closing.end() if closing else len(text)
        yield Span(start, opening.end(), at, fence=True, closed=bool(closing))


def is_mention(tag: re.Match[str]) -> bool:
    """Whether a tag is being talked about: it is in quotes, or is a word in the middle of a sentence."""
    text, start, end = tag.string, tag.start(), tag.end()
    if text[start - 1 : start] + text[end : end + 1] in _QUOTES:
        return True
    return bool(
        _BEFORE_MENTION.search(text, max(start - 2, 0), start) and _AFTER_MENTION.match(text, end)
    )
