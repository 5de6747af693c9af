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

_NO_ANSWER = re.compile(r"[\s.…]*+(?:(?:Observation|观察)[:：]\s*+)?")
# A tag or a bracket that opens as markup does, and that the text ends in.
_HALF_TAG = re.compile(
    r"(?:(?<![A-Za-z0-9])(?:</? ?[|｜]|<[A-Za-z/]|[\[✿][A-Za-z])|(?<!\w)[<\[【][^\W\d])"
    r"""[\w|｜▁:：="' /-]{0,80}+\Z|\]<(?:\]\w*+(?:\[>?\[?<?)?)?\Z"""
)
_LABELS = ("thought", "action", "finalanswer", "最终答案")
_INPUT_LABEL = re.compile(rf"(?im)^[^\w>{MARKS}\n]{{0,8}}+(?:action[ _]?input|[行动][动作]输入)")


def read_prose(text: str, start: int, names: Names) -> Parsed:
    """The answer that runs from `start` to the first chat token. The preface of a call is none."""
    rest = text[start:]
    end = (code := Code(rest)).first_markup()
    answer = BOX.sub("", rest[:end]).strip()
    turn = TURN_END.split(rest[end:], 1)[0]
    half = _HALF_TAG.search(rest, max(len(rest) - 100, 0))
    is_cut = (
        half
        and half.start() != end
        and len(turn) == len(rest) - end
        and not code.around(half.start())
    )
    is_preface = (
        is_cut or OPENING.match(turn, skip(BETWEEN_CALLS, turn, 0)) or leaked_tool(turn, names)
    )
    may_be_code = rest.count("`", rest.rfind("\n", 0, end) + 1, end) % 2 and "\n" not in rest[end:]
    return Parsed(
        answer if answer and not is_preface else Problem("no_decision"),
        start,
        start + end,
        ran_on=bool(ANOTHER_TURN.search(rest, end)) and not may_be_code,
        left_open=end == len(rest) and bool(code.unclosed),
        prose=True,
        shown_from=start if answer and end == len(rest) else None,
    )


def without_leftovers(answer: str) -> str:
    """An answer less the remains of a stop word, and a last fence that opens nothing."""
    code = Code(answer := BOX.sub("", answer))
    if code.unclosed and not answer[code.unclosed.start :].strip("`~ \r\n"):
        answer = answer[: code.unclosed.start]
    leftover = STOP_WORD.search(answer, max(len(answer.rstrip()) - 64, 0))
    if leftover and not code.around(leftover.start()):
        answer = answer[: leftover.start()]
    return "" if _NO_ANSWER.fullmatch(answer) else answer.strip()


def read_plain(text: str, names: Names, code: Code) -> Parsed:
    decision = read_prose(text, 0, names)
    decision.shown_from = None  # a guess in prose is often followed by a call
    if not isinstance(decision.outcome, str):
        return decision
    prose, rest = text[: decision.end].rstrip(), text[decision.end :]
    if (rest.startswith("<") and ">" not in rest) or _ends_as_a_step_starts(prose, names):
        return CutOff(len(text), left_open=decision.left_open).decision(0)
    is_half_a_step = any(not code.around(label.start()) for label in _INPUT_LABEL.finditer(prose))
    answer = without_leftovers(decision.outcome)
    decision.outcome = answer if answer and not is_half_a_step else Problem("no_decision")
    return decision


def _ends_as_a_step_starts(text: str, names: Names) -> bool:
    """Whether the text stops partway through a label, or the head of a call that has no markup."""
    first, _, rest = text.partition("\n")
    last = fold(text.rpartition("\n")[2]).strip("*#【")
    opens_fence = any(opening.startswith(rest) for opening in ("```python\ntool_call", "```json"))
    named = text.removeprefix("call:")
    return bool(
        (len(last) > 2 and any(label.startswith(last) for label in _LABELS))
        or (names.alone(first[:MAX_NAME]) and opens_fence)
        or (("_" in text or named != text) and any(name.startswith(named) for name in names.exact))
        or text.strip("`\n ") in ("", "json")
        or STOP_WORD.match(f"\n{text}")
    )
