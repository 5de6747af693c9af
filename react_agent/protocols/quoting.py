"""Makes a question or a tool's result safe inside a prompt, changing as little as possible."""

import json
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

from react_agent.protocols.parser.labels import LABEL, MEANINGS, fold
from react_agent.protocols.parser.markup import CALL_OPEN, THINK_CLOSE, THINK_OPEN, TOKEN

T = TypeVar("T")

_ROLE = "user|assistant|system|human|bot|ai|用户"
# The shapes that special tokens take in published chat templates, besides those that the parser knows.
_TOKENS = (
    r"<[|｜][^\s<>]{1,80}>|</?[|｜]DSML|[\[〈]\|\w{1,40}\|[\]〉]",  # between bars: [|assistant|]
    r"<_[a-z]{1,20}>|<[A-Z]_[A-Z]{1,8}>|<[A-Z]{3}_TOKEN>",  # <_user>, <C_Q>, <BOS_TOKEN>
    # A spare slot of the vocabulary, which a model may have put to use: <extra_id_1>, [unused9].
    r"[<\[](?i:extra_id|special|reserved|unused(?:_token)?|mask)[_:]?\d{1,5}[>\]]",
    r"<(?:start|begin|beginning|end)_(?:of|function)_\w{1,20}>",
    # A role or a part of a turn, perhaps with a vendor's name before or after it: <longcat_user>.
    rf"</?(?:\w{{1,10}}[:|]|longcat_)?(?i:{_ROLE}|role|s|think(?:_\w{{1,10}})?|(?:available_)?tools"
    r"|tool_\w{1,20}|toolcall|arg_key|arg_value|function(?:_calls?)?|invoke|parameter)(?::\w{1,20})?>",
    r"<(?:unk|sep|eod|end|escape)>|<parameter(?:=| name=)|\]<\]\w{1,20}\[>\[|>>(?:QUESTION|ANSWER)<<",
    r"\[/?(?:ARGS|CALL_ID|AVAILABLE_TOOLS|SYSTEM_PROMPT|TOOL_CONTENT|s?MASK|USER|BOT|SEP)\]",
    r"\[(?:BEGIN|END) FINAL RESPONSE\]",
)
_TOKEN = re.compile("|".join([THINK_OPEN, THINK_CLOSE, CALL_OPEN, TOKEN, *_TOKENS]))
_LABEL = re.compile(LABEL, re.I)
# Each place is tried apart, since one search of a long text for the whole pattern holds up every thread.
_TOKEN_START, _NEWLINE = re.compile(r"[<>\[\]◁✿〈]"), re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def defuse(text: str) -> str:
    """Put a space after the first character of each chat token, so that no server reads it as special."""
    places = (at.end() for at in _TOKEN_START.finditer(text) if _TOKEN.match(text, at.start()))
    return _inserted(" ", text, places)


def defuse_data(data: T) -> T:
    """A copy of JSON data in which every string is defused."""
    defused: T = json.loads(defuse(json.dumps(data, ensure_ascii=False)))
    return defused


def quote(text: str) -> str:
    """Defuse the text, and put "> " before each line but the first that starts with a label."""
    text = defuse(text)
    labels = (_LABEL.match(text, newline.end()) for newline in _NEWLINE.finditer(text))
    return _inserted("> ", text, (label.start() for label in labels if label and _is_step(label)))


def _inserted(mark: str, text: str, places: Iterable[int]) -> str:
    return mark.join(text[start:end] for start, end in pairwise([0, *places, len(text)]))


def _is_step(label: re.Match[str]) -> bool:
    # Words such as "user" and "result" head lines of ordinary data, and cannot pass for a step.
    kind, strong = MEANINGS[fold(label["word"])]
    return strong or (kind in ("thought", "action", "answer") and bool(label["colon"] or label["bracket"]))
