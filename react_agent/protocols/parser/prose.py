"""Reads running text as an answer. It ends at the first chat token."""

import re

from react_agent.protocols.parser.base import CutOff, Parsed, skip
from react_agent.protocols.parser.labels import STOP_WORD, fold
from react_agent.protocols.parser.leaks import leaked_tool
from react_agent.protocols.parser.markup import (
    ANOTHER_TURN,
    BETWEEN_CALLS,
    BOX,
    OPENING,
    TURN_END,
    Code,
)
from react_agent.protocols.parser.names import MAX_NAME, Names
from react_agent.protocols.parser.restoring import MARKS
from react_agent.run.reading import Problem

_NO_ANSWER = re.compile(r"[\s.…]*+(?:(?:Observation|观察)[:：]\s*+)?")  # "...", "Observation:"
# A tag or a bracket that opens as markup does, and that the text ends in.
_HALF_TAG = re.compile(
    r"""
    (?: (?<![A-Za-z0-9]) (?: </?[ ]?[|｜] | <[A-Za-z/] | [\[✿][A-Za-z] )    # <|, <t, [T
      | (?<!\w) [<\[【] [^\W\d]                                             # 【调
    )
    [\w|｜▁:：="' /-]{0,80}+ \Z                    # <invoke name="sea
  | \]< (?: \]\w*+ (?: \[>?\[?<? )? )? \Z          # part of MiniMax's ]<]minimax[>[<
    """,
    re.VERBOSE,
)
_LONGEST_HALF_TAG = 100
_LONGEST_STOP_WORD = 64  # with its indent and bullets
_STEP_LABELS = ("thought", "action", "finalanswer", "最终答案")  # folded
_CALL_FENCES = ("```python\ntool_call", "```json")  # what GLM writes on the line after a name
_INPUT_LABEL = re.compile(
    rf"""
    ^ [^\w>{MARKS}\n]{{0,8}}+                      # any markup, but for a quotation's or our mark
    (?: action[ _]?input | [行动][动作]输入 )      # **Action Input
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def read_prose(text: str, start: int, names: Names) -> Parsed:
    """The answer that runs from `start` to the first chat token. Words before a call are none."""
    rest = text[start:]
    code = Code(rest)
    end = code.first_markup()
    answer = BOX.sub("", rest[:end]).strip()
    is_preface = _call_follows(code, end, names)
    has_no_markup = end == len(rest)
    return Parsed(
        answer if answer and not is_preface else Problem("no_decision"),
        start,
        start + end,
        ran_on=bool(ANOTHER_TURN.search(rest, end)) and not _may_be_inline_code(rest, end),
        left_open=has_no_markup and bool(code.unclosed),
        prose=True,
        shown_from=start if answer and has_no_markup else None,
    )


def _call_follows(code: Code, end: int, names: Names) -> bool:
    """Whether the model goes on to a call, whole or cut off, where its prose ends."""
    text = code.text
    turn = TURN_END.split(text[end:], 1)[0]
    turn_is_open = end + len(turn) == len(text)
    half = _HALF_TAG.search(text, max(len(text) - _LONGEST_HALF_TAG, 0))
    if half and turn_is_open and half.start() != end and not code.around(half.start()):
        return True
    return bool(OPENING.match(turn, skip(BETWEEN_CALLS, turn, 0)) or leaked_tool(turn, names))


def _may_be_inline_code(text: str, at: int) -> bool:
    """Whether the last line has a backtick before this place that more text could still close."""
    line_start = text.rfind("\n", 0, at) + 1
    return text.count("`", line_start, at) % 2 == 1 and "\n" not in text[at:]


def without_leftovers(answer: str) -> str:
    """An answer less the remains of a stop word, and a last fence that opens nothing."""
    answer = BOX.sub("", answer)
    code = Code(answer)
    if code.unclosed and not answer[code.unclosed.start :].strip("`~ \r\n"):
        answer = answer[: code.unclosed.start]
    leftover = STOP_WORD.search(answer, max(len(answer.rstrip()) - _LONGEST_STOP_WORD, 0))
    if leftover and not code.around(leftover.start()):
        answer = answer[: leftover.start()]
    return "" if _NO_ANSWER.fullmatch(answer) else answer.strip()


def read_plain(text: str, names: Names, code: Code) -> Parsed:
    """Read a reply that has no label and no call. It is the answer, unless it is half a step."""
    decision = read_prose(text, 0, names)
    decision.shown_from = None  # a guess in prose is often followed by a call
    if not isinstance(decision.outcome, str):
        return decision
    prose = text[: decision.end].rstrip()
    rest = text[decision.end :]
    ends_in_tag = rest.startswith("<") and ">" not in rest
    if ends_in_tag or _ends_as_a_step_starts(prose, names):
        return CutOff(len(text), left_open=decision.left_open).decision(0)
    is_half_a_step = any(not code.around(label.start()) for label in _INPUT_LABEL.finditer(prose))
    answer = without_leftovers(decision.outcome)
    decision.outcome = answer if answer and not is_half_a_step else Problem("no_decision")
    return decision


def _ends_as_a_step_starts(text: str, names: Names) -> bool:
    """Whether the text stops partway through a label, or the head of a call that has no markup."""
    last_line = fold(text.rpartition("\n")[2]).strip("*#【")
    if len(last_line) > 2 and any(label.startswith(last_line) for label in _STEP_LABELS):
        return True  # Final Ans
    first_line, _, rest = text.partition("\n")
    if names.alone(first_line[:MAX_NAME]) and any(each.startswith(rest) for each in _CALL_FENCES):
        return True  # search\n```js
    looks_like_name = "_" in text or text.startswith("call:")
    stem = text.removeprefix("call:")
    if looks_like_name and any(name.startswith(stem) for name in names.exact):
        return True  # get_wea
    return text.strip("`\n ") in ("", "json") or bool(STOP_WORD.match(f"\n{text}"))
