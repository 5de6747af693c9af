"""Keeps a question or a tool's result from passing for a chat token or a label, losing none of it.

A mark goes inside each token and before each label, as in <¦user> and ¦Action:. It is a character
that the prompt does not otherwise hold, so taking it out of a reply gives back the original text,
whether the model copied the mark or dropped it.

Which character that is depends on the whole prompt. So `defuse`, `defuse_tokens` and `quote` only
put a placeholder in the text. `with_marks` fills it in for a whole request, and gives the
`Restorer` for the reply to that request.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from typing import TypeVar

from react_agent.protocols.parser.labels import LABEL, MEANINGS, fold
from react_agent.protocols.parser.markup import CALL_OPEN, THINK_CLOSE, THINK_OPEN, TOKEN
from react_agent.protocols.parser.restoring import MARKS, Restorer, escape_of
from react_agent.providers.backend import Request

T = TypeVar("T")

_PLACEHOLDER = "\ud801"  # A lone surrogate, which well-formed text cannot hold.
_SPARE_MARKS = range(0xF0000, 0x110000)  # characters for private use

# The special tokens of published chat templates, with those that the parser knows.
_TURN_TOKENS = rf"""(?x:
    <[|｜][^\s<>]{{1,80}}> | </?[|｜]DSML | [\[〈]\|\w{{1,40}}\|[\]〉]    # bars: [|assistant|]
  | <_[a-z]{{1,20}}> | <[A-Z]_[A-Z]{{1,8}}> | <[A-Z]{{3}}_TOKEN>     # <_user>, <C_Q>, <BOS_TOKEN>
  | [<\[] (?i: extra_id|special|reserved|unused(?:_token)?|mask )    # a spare slot: [unused9],
    [_:]? \d{{1,5}} [>\]]                                            # which a model may have used
  | <(?:start|begin|beginning|end)_(?:of|function)_\w{{1,20}}>       # <beginning_of_sentence>
  | </?s> | <(?:unk|sep|eod|end|escape|用户)>
  | \]<\]\w{{1,20}}\[>\[                                             # ]<]minimax[>[
  | >>(?:QUESTION|ANSWER)<<
  | \[/?(?:ARGS|CALL_ID|AVAILABLE_TOOLS|SYSTEM_PROMPT|TOOL_CONTENT|s?MASK|USER|BOT|SEP)\]
  | \[(?:BEGIN|END)[ ]FINAL[ ]RESPONSE\]
  | (?!<tool_response>|✿) {TOKEN}
)"""
# A role or a part of a turn. These are also ordinary XML, and a program that does its own prompting
# writes them on purpose.
_TAGS = r"""(?x:
    </? (?: \w{1,10}[:|] | longcat_ )?    # a vendor's name before it: <longcat_user>
    (?i: user | assistant | system | human | bot | ai | 用户 | role | s
       | think(?:_\w{1,10})? | (?:available_)?tools | tool_\w{1,20} | toolcall
       | arg_key | arg_value | function(?:_calls?)? | invoke | parameter
    )
    (?: :\w{1,20} )? >                    # or after it: <tool_call:opensource>
  | <parameter (?: = | [ ]name= )
)"""
_ANY_MARKUP = re.compile("|".join([THINK_OPEN, THINK_CLOSE, CALL_OPEN, TOKEN, _TURN_TOKENS, _TAGS]))
# Each place where a token or a label may start is tried apart, since one search of a long text for
# the whole pattern would hold up every other thread.
_TOKEN_START = re.compile(r"[<>\[\]◁✿〈]")
_NEWLINE = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def defuse(text: str) -> str:
    """Mark each chat token and each call tag, so that no server or model reads it as one."""
    return _marked(text, _inside_each(_ANY_MARKUP, text))


def defuse_tokens(text: str) -> str:
    """Mark only the tokens that can begin or end a turn. It is for a prompt that is not ours."""
    return _marked(text, _inside_each(re.compile(_TURN_TOKENS), text))


def defuse_data(data: T) -> T:
    """A copy of JSON data in which every string is defused."""
    defused: T = json.loads(defuse(json.dumps(data, ensure_ascii=False)))
    return defused


def quote(text: str) -> str:
    """Defuse the text, and mark each label that starts a line other than the first."""
    text = defuse(text)
    labels = (_label_pattern().match(text, newline.end()) for newline in _NEWLINE.finditer(text))
    return _marked(text, (label.start("word") for label in labels if label and _is_step(label)))


def with_marks(request: Request) -> tuple[Request, Restorer]:
    """The request as it is sent, and what undoes its marks in the reply."""
    text = json.dumps([request.messages, request.tools], ensure_ascii=False)
    if _PLACEHOLDER not in text:
        return request, Restorer(request.messages)
    mark = _unused_mark(text)
    messages, tools = json.loads(text.replace(_PLACEHOLDER, mark))
    # A stop word that the prompt quotes would cut the model's copy of that text, unseen.
    stop = tuple(word for word in request.stop if _PLACEHOLDER + word.strip() not in text)
    marked = replace(request, messages=messages, tools=tools or (), stop=stop)
    return marked, Restorer(messages, mark)


@cache
def _label_pattern() -> re.Pattern[str]:
    """It is slow to compile, and a text of one line does not need it."""
    return re.compile(LABEL, re.IGNORECASE)


def _unused_mark(text: str) -> str:
    """A character that the text lacks, even as an escape, which a model's JSON would decode."""
    characters = set(text)
    escapes = {escape.lower() for escape in re.findall(r"\\u[0-9a-fA-F]{4}", text)}
    for mark in chain(MARKS, map(chr, _SPARE_MARKS)):
        if mark not in characters and escape_of(mark) not in escapes:
            return mark
    return MARKS[0]


def _inside_each(token: re.Pattern[str], text: str) -> Iterable[int]:
    """The place after the first character of each token."""
    starts = _TOKEN_START.finditer(text)
    return (start.end() for start in starts if token.match(text, start.start()))


def _marked(text: str, places: Iterable[int]) -> str:
    return _PLACEHOLDER.join(text[start:end] for start, end in pairwise([0, *places, len(text)]))


def _is_step(label: re.Match[str]) -> bool:
    # Words such as "user" and "result" head lines of ordinary data, and cannot pass for a step.
    kind, strong = MEANINGS[fold(label["word"])]
    is_punctuated = bool(label["colon"] or label["bracket"])
    return strong or (kind in ("thought", "action", "answer") and is_punctuated)
