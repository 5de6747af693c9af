"""A reply with no labels and no call is the answer, unless it is a piece of a step."""

import re

from react_agent.protocols.parser.answers import read_prose, without_leftovers
from react_agent.protocols.parser.decision import CutOff, Parsed
from react_agent.protocols.parser.labels import STOP_WORD, fold
from react_agent.protocols.parser.markup import Code
from react_agent.protocols.parser.names import MAX_NAME, Names
from react_agent.protocols.parser.unlabelled import CHATGLM_CALL
from react_agent.run.reading import Problem

_LABELS = ("thought", "action", "finalanswer", "最终答案")
_TAGS = ("<tool_calls", "<function_calls", "<invoke", "<minimax:tool_call", "[TOOL_CALLS", "<think")
_HALF_TAG = re.compile(r"(?P<sure><[|｜]DSML[|｜]\w*+|✿[A-Z]{1,8}+)\Z|[<\[][\w:]{0,20}+\Z")
_INPUT_LABEL = re.compile(r"(?im)^[^\w>\n]{0,8}+(?:action[ _]?input|[行动][动作]输入)")
# A tool's name and an object, each under a label of any wording.
_ODD_STEP = re.compile(r"(?m)^[^\n:：>]{1,24}+[:：]([^\n]{1,80}+)\n[^\n:：]{1,24}+[:：]\s*+\{")
_ELEMENT = re.compile(r"(?s)<(\w{1,80}+)>.*</\1>")


def read_plain(text: str, names: Names, code: Code) -> Parsed:
    decision = read_prose(text, 0)
    decision.shown_from = None  # a guess in prose is often followed by a call
    if not isinstance(decision.outcome, str):
        return decision
    prose, rest = text[: decision.end].rstrip(), text[decision.end :]
    if (rest.startswith("<") and ">" not in rest) or _ends_as_a_step_starts(prose, names):
        return CutOff(len(text), left_open=decision.left_open).decision(0)
    answer = "" if _holds_a_call(prose, names, code) else without_leftovers(decision.outcome)
    decision.outcome = answer or Problem("no_decision")
    return decision


def _ends_as_a_step_starts(text: str, names: Names) -> bool:
    """Whether the text stops partway through a label, a tag, or the head of a native call."""
    tag = _HALF_TAG.search(text, max(len(text) - 44, 0))
    first, _, rest = text.partition("\n")
    last = fold(text.rpartition("\n")[2]).strip("*#【")
    opens_fence = any(opening.startswith(rest) for opening in ("```python\ntool_call", "```json"))
    return bool(
        (tag and (tag["sure"] or any(whole.startswith(tag[0]) for whole in _TAGS)))
        or (len(last) > 2 and any(label.startswith(last) for label in _LABELS))
        or (names.alone(first[:MAX_NAME]) and opens_fence)
        or ("_" in text and any(name.startswith(text) for name in names.exact))
        or text.strip("`\n ") in ("", "json")
        or STOP_WORD.match(f"\n{text}")
    )


def _holds_a_call(text: str, names: Names, code: Code) -> bool:
    """Whether the text is a call in some form that is not read."""
    element = _ELEMENT.fullmatch(text)
    return bool(
        any(not code.around(label.start()) for label in _INPUT_LABEL.finditer(text))
        or any(names.alone(step[1]) and not code.around(step.start()) for step in _ODD_STEP.finditer(text))
        or (element and names.alone(element[1]))
        or CHATGLM_CALL.search(text)
    )
