"""Chat tokens, reasoning tags and call tags, and the code in which they are only text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from react_agent.protocols.parser.base import BLANK
from react_agent.protocols.parser.families import spelled

THINK_OPEN = spelled("think")  # <think>
THINK_CLOSE = spelled("end_think")  # </think>
CALL_OPEN = spelled("call")  # <tool_call>
OPENS = f"(?:{spelled('tag')}|<)"  # the "<" of a tag
CLOSES = f"(?:{spelled('end_tag')}|</)"  # the "</" of a tag

# A special token of some chat template.
TOKEN = r"""(?x:
    <[|｜] [\w▁:./-]{1,40} [|｜]>                    # <|im_end|>
  | <\|\w{1,20}> | <\w{1,20}\|>                      # <|turn>, <turn|>
  | <(?:start|end)_(?:of|function)_[a-z]{4,8}>       # <end_of_turn>
  | <(?:eos|EOS|bos|pad|eop|sop|eoa|eoh|eom|seed:[be]os|reserved_\d{1,4})>
  | <</?SYS>> | \[/?(?:INST|TOOL_RESULTS)\] | \[(?:gMASK|EOS)\]
  | <｜[a-z ]{1,40}｜>                               # <｜end of sentence｜>
  | \[e~\[ | \]~!?b[\[\]]                            # [e~[, ]~b]
  | <tool_response>
  | ✿[A-Z]{4,8}✿                                     # ✿RESULT✿
)"""
# These also occur in HTML and XML, where they have an opening tag.
_CLOSER = r"""(?x:
    </ (?P<closes> s|answer|response|final_answer|action|action_input|tool_call|tool_response ) >
)"""
# What opens a turn that is not the model's, such as <|im_start|>user.
NEW_TURN = r"""(?x:
    (?: <\|im_start\|> | <start_of_turn> | <\|start_header_id\|> | <\|turn> )
    (?: user|system|tool ) (?: <\|end_header_id\|> )?
  | <[|｜] (?: [Uu]ser|observation|endoftext|end_of_text ) [|｜]>    # <|user|>
  | \[INST\]
  | <tool_response>
)"""

MARKUP = re.compile(rf"(?P<think>{THINK_OPEN}|{THINK_CLOSE})|{CALL_OPEN}|{TOKEN}|{_CLOSER}")
OPENING = re.compile(CALL_OPEN)
ANOTHER_TURN = re.compile(rf"{NEW_TURN}\s*+[^\s<]")  # <|user|>And tomorrow?
TURN_END = re.compile(
    rf"""
    {NEW_TURN}
  | < [^<>\s]{{0,12}} (?: im_end | eo[st] | end.of )    # <|im_end|>, <eos>, <end_of_turn>
  | </s>
    """,
    re.VERBOSE,
)
_HALF_TOKEN = re.compile(r"<[|｜][\w▁]{0,40}+[|｜]?\Z")  # <|im_e
_LONGEST_HALF_TOKEN = 44
# GLM puts these round a result, in the middle of an answer.
BOX = re.compile(r"<\|(?:begin|end)_of_box\|>")

# The head of the model's own turn, which a server that adds no template leaves in the reply.
TURN_HEAD = re.compile(
    rf"""(?:
        [\s\ufeff\u200b]++
      | <s> (?! [^\n]{{0,200}} </s>. )    # but not HTML's: <s>£9</s> £5
      | <bos> | <sop> | \[gMASK\]
      | {spelled("head")}
      | (?: <\| (?:im_start|start|start_header_id|header_start|im_assistant) \|>
          | <start_of_turn> | <\|turn>
        )
        (?!user|system) [a-z]*+           # <|im_start|>assistant
        (?! [ ]t[o=\w]{{0,12}} \Z )       # but not a call that is cut off: <|start|>assistant to=fu
      | <[|｜]                            # <｜Assistant｜>, <|end_header_id|>
        (?: [Aa]ssistant | end_header_id | header_end | im_sep | im_middle | begin[\w▁]{{1,20}} )
        [|｜]>
      | (?i:assistant) [:：\n] \s*+ (?=Thought|Action|Final)    # Assistant: Thought
    )*+""",
    re.VERBOSE,
)
# What may stand between two calls of one decision.
BETWEEN_CALLS = re.compile(
    rf"""(?:
        (?! {CALL_OPEN} | {NEW_TURN} )
        (?: <\|start\|>assistant
          | {CLOSES} [\w:|.-]++ (?: > | <\|sep\|> )    # </tool_call>
          | {TOKEN}
          | ```\w*+
          | [\s,;，；)\]】]
        )
    )*+""",
    re.VERBOSE,
)

# The two sides of a tag in the middle of a sentence: "it writes <think> and goes on".
_BEFORE_MENTION = re.compile(r"(?:[^\s.!?。！？}:：] |[(（、])\Z")
_AFTER_MENTION = re.compile(r"[,.;)，。；）、]| [a-z(\u4e00-\u9fff]")
_QUOTE_PAIRS = {'""', "''", "“”", "‘’", "「」"}

_CODE_OPEN = re.compile(
    rf"""
    (?<!`) (?P<ticks> `++ )
    (?: (?P<inline> [^`\n]++ (?P=ticks) (?!`) )    # the whole of `x + 1`
      | (?<=```) (?: [\w+#.-]*+ (?=\s|\Z) )?       # ```python
    )
  | ^ {BLANK}{{0,8}} (?P<tildes> ~{{3,}}+ ) \w*+ {BLANK}*+ $    # ~~~python
    """,
    re.VERBOSE | re.MULTILINE,
)
_FENCE_CLOSE = re.compile(
    rf"""
    (?<![`~]) (?P<fence> `{{3,}}+ | ~{{3,}}+ )
    (?= {BLANK}*+ (?:$|<) )    # it ends its line, or a token follows: ```<|im_end|>
    """,
    re.VERBOSE | re.MULTILINE,
)


class Snippet(NamedTuple):
    """A fenced block, or a piece of inline code."""

    start: int
    body: int  # where the code itself starts
    end: int
    is_fence: bool
    is_closed: bool = True


class Code:
    """The fences and the inline code of a text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.snippets = list(_snippets(text)) if "`" in text or "~~~" in text else []
        self.unclosed: Snippet | None = None  # the fence that the text ends in
        if self.snippets and not self.snippets[-1].is_closed:
            self.unclosed = self.snippets[-1]

    def around(self, at: int) -> Snippet | None:
        """The code that this place is in, if any."""
        index = bisect_right(self.snippets, at, key=lambda snippet: snippet.start) - 1
        if index >= 0 and at < self.snippets[index].end:
            return self.snippets[index]
        return None

    def first_markup(self) -> int:
        """Where the first tag or token stands that is not just text, or else the text's end."""
        text = self.text
        first_opening = cache(lambda name: text.find(f"<{name}>"))
        for tag in MARKUP.finditer(text):
            if tag["closes"] and 0 <= first_opening(tag["closes"]) < tag.start():
                continue
            # Reasoning is taken out before this is asked, so any such tag that is left is text.
            if tag["think"] or BOX.match(tag[0]):
                continue
            if not (self.around(tag.start()) or is_mention(tag)):
                return tag.start()
        half = _HALF_TOKEN.search(text, max(len(text) - _LONGEST_HALF_TOKEN, 0))
        return half.start() if half else len(text)


def _snippets(text: str) -> Iterator[Snippet]:
    at = 0
    while opening := _CODE_OPEN.search(text, at):
        start, at = opening.span()
        if opening["inline"]:
            yield Snippet(start, opening.end("ticks"), at, is_fence=False)
            continue
        fence = opening["ticks"] or opening["tildes"]
        closings = _FENCE_CLOSE.finditer(text, at)
        closing = next((each for each in closings if each["fence"].startswith(fence)), None)
        at = closing.end() if closing else len(text)
        yield Snippet(start, opening.end(), at, is_fence=True, is_closed=bool(closing))


def is_mention(tag: re.Match[str]) -> bool:
    """Whether a tag is being talked about: it is in quotes, or in the middle of a sentence."""
    text = tag.string
    start, end = tag.span()
    if text[start - 1 : start] + text[end : end + 1] in _QUOTE_PAIRS:
        return True
    follows_word = _BEFORE_MENTION.search(text, max(start - 2, 0), start)
    return bool(follows_word and _AFTER_MENTION.match(text, end))
