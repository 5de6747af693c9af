"""Reads an answer, with a label or without. It ends at a chat token, or where the format carries on.

Last comes the safety net: what only looks like an answer is a call in unknown markup, or a placeholder.
"""

import re

from react_agent.protocols.parser.base import BLANK, SPACE, CutOff, Parsed, line_end, skip
from react_agent.protocols.parser.labels import STOP_WORD, Label, find_labels, fold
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
from react_agent.toolkit.schema import flatten, properties_of

_FENCE_LINE = re.compile(rf"(?m)^{BLANK}*+(?:`{{3,}}+|~{{3,}}+)([\w+#.-]*+){BLANK}*+$")
_RULE = re.compile(r"\n-{3,80}+\s*+\Z")
_NO_ANSWER = re.compile(r"[\s.…]*+(?:(?:Observation|观察)[:：]\s*+)?")
_TEXT = re.compile(r"[\s*_]*+[^\s<`]")
# A tag or a bracket that opens as markup does, and that the text ends in.
_HALF_TAG = re.compile(
    r"(?:(?<![A-Za-z0-9])(?:</? ?[|｜]|<[A-Za-z/]|[\[✿][A-Za-z])|(?<!\w)[<\[【][^\W\d])"
    r"""[\w|｜▁:：="' /-]{0,80}+\Z|\]<(?:\]\w*+(?:\[>?\[?<?)?)?\Z"""
)
_AFTER_NAME = re.compile(r"[\n(\[（]")
_LABELS = ("thought", "action", "finalanswer", "最终答案")
_INPUT_LABEL = re.compile(rf"(?im)^[^\w>{MARKS}\n]{{0,8}}+(?:action[ _]?input|[行动][动作]输入)")

_REACH = (
    80  # the longest placeholder, and how far from a tool's name the markup of its call may stand
)

_HTML = r"(?:[abipu]|em|li|t[dh]|d[td]|h\d|code|kbd|span|div|strong|title|button|label|option|input|form|img)\b"
# One that prose does not use, and that is not our own mark.
_SYMBOL = rf"""[^\w\s*"'`“”‘’「」『』《》()（）【】\[\]<>|/.,:;!?。，、：；！？—–{MARKS}-]"""
# What may stand just before a name: a tag round it or before it, a marked word for calling, or a symbol.
_IN_TAG = re.compile(
    rf"(?<![A-Za-z0-9])<(?!/?{_HTML}|https?:|[\s\d={MARKS}-])[^<>\n]*+(?:>++\s*+(?:\w+\.)?)?\Z"
)
_ANNOUNCED = re.compile(
    rf"(?:{_SYMBOL}|(?:[\[【<]|{_SYMBOL}{{2}}(?<!#)|:::) ?|(?m:^)(?=[A-Z_]{{4}}|[a-z]+_))"
    r"(?:[A-Za-z]{1,8}[ _-]?)?(?i:call|tool|func|invo[kc]|action|exec|run|use|调用|工具|函数)\w{0,12}"
    r"(?:\W{1,3}(?i:name|tool|call|function))?[\W_]{1,12}(?:\w+\.)?\Z"
)
_MARKED = re.compile(rf"(?:{_SYMBOL}(?<!#)|\[\[|[>|:]{{2}})\Z")
_PROSE = re.compile(r"\]\(|>(?:[,.，。、]| [a-z]| ?[\u4e00-\u9fff])| [a-z]+ [a-z]")
# A parameter that is given a value. In a list of parameters, words follow the colon.
_GIVEN = r"""(?:\W|(?:with|arg|param|input|key|name)[a-z]*+)*?(?:{0})\W{{0,3}}?(?:[=>]|[:： ]\s*["'“\d])"""
_AS_CODE = r"""[^\n.。]{{0,40}}?(?:\{{\s*\\?["'](?:{0})\\?["']\s*:|\b(?:{0})\s*=\s*["'])(?!.*[.。] *(?:\n|\Z))"""
_LISTED = r"(?<!\w)(?:{0})\s*[^\w\s,，.。)）、]"
# Our own prompts' wordings, then those of the ReAct prompt that most models were trained on.
_WORDINGS = (
    "your reply, in the user's language",
    "你的回复，使用与用户相同的语言",
    "its arguments, as a json object",
    "工具的参数，写成 json 对象",
    "the final answer to the original input question",
    "the input to the action",
    "原始输入问题的最终答案",
    "对原始输入问题的最终答案",
)
# Brackets round words that only describe a value, as in [insert the result here] or <你的回答>.
_SLOT = re.compile(
    r"(?i)[\[<{【]++ ?(?:(?:insert|your|the|my|final|tool|search|calculation)[ _])*+"
    r"(?:(?:answer|reply|response|result|output|query)"
    r"(?: (?:goes )?here| (?:of|from|to|based on) [a-z_ ']++)?"
    r"|(?:在此处?|此处|这里|填写|填入|输入|等待|你的|您的|最终的?|工具|返回的?|查询|计算|搜索)*+(?:答案|回答|回复|结果)"
    r") ?[\]>}】]++"
)
_SLOT_SO_FAR = re.compile(r"[\[<{【]++[\w ']*+[\]>}】]*+")


def has_text(text: str, label: Label) -> bool:
    """Whether a label has a value, and is not just a leftover stop word."""
    return bool(_TEXT.match(text, label.end))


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


def read_answer(text: str, label: Label, names: Names, *, fenced: bool) -> Parsed:
    """The answer that `label` heads. `fenced` says that the label stands inside a fence."""
    start = skip(SPACE, text, label.end)
    again = find_labels(text[start : start + 32])[:1]
    if again and again[0].start == 0 and again[0].kind == "answer" and again[0].strong:
        start = skip(SPACE, text, start + again[0].end)
    close = _outer_close(text, start) if fenced else len(text)
    decision = read_prose(text[:close], start, names)
    body = text[start : decision.end]
    cut, ran_on = _format_resumes(body, label, names)
    answer = without_leftovers(_RULE.sub("", body[:cut]) if ran_on else body[:cut])
    odd = [line for line in answer.split("\n") if label.unclosed and line.count(label.unclosed) % 2]
    if odd:  # **Final Answer: 42**
        answer = answer.replace(odd[0], "".join(odd[0].rsplit(label.unclosed, 1)), 1).strip()
    if cut < len(body) or isinstance(decision.outcome, str):
        decision.outcome = answer or Problem("no_decision")
    decision.start, decision.end, decision.fenced = label.start, start + cut, fenced
    decision.ran_on |= ran_on
    # A stop word may have cut the reply inside the outer fence, or at an example that a colon announces.
    stopped = close == len(text) and cut == len(body) and (fenced or answer.endswith((":", "：")))
    decision.left_open = not decision.ran_on and (decision.left_open or stopped)
    if not label.strong or label.inline or label.unclosed or cut < len(body):
        decision.shown_from = None
    return decision


def without_leftovers(answer: str) -> str:
    """An answer less the remains of a stop word, and a last fence that opens nothing."""
    code = Code(answer := BOX.sub("", answer))
    if code.unclosed and not answer[code.unclosed.start :].strip("`~ \r\n"):
        answer = answer[: code.unclosed.start]
    leftover = STOP_WORD.search(answer, max(len(answer.rstrip()) - 64, 0))
    if leftover and not code.around(leftover.start()):
        answer = answer[: leftover.start()]
    return "" if _NO_ANSWER.fullmatch(answer) else answer.strip()


def _outer_close(text: str, start: int) -> int:
    """Where the fence round the whole step closes. Fences within the answer come in pairs."""
    fences = list(_FENCE_LINE.finditer(text, start))
    for fence in fences[::2]:
        after = text[fence.end() : fence.end() + 40]
        if not fence[1] and (
            fence is fences[-1] or after.startswith("\n\n") or find_labels(after)[:1]
        ):
            return fence.start()
    return len(text)


def _format_resumes(body: str, own: Label, names: Names) -> tuple[int, bool]:
    """Where the model goes on to another step or question, and whether no more text could change that."""
    in_code = Code(body).around
    labels = [
        one
        for one in find_labels(body)
        if (own.inline or not one.inline) and not in_code(one.start)
    ]
    cut, following = len(body), None
    # Backwards, since whether a label belongs to the format depends on those after it.
    for label in reversed(labels):
        cut = label.start if _resumes(body, label, own, names, following, cut) else cut
        following = label
    is_sure = 0 < cut < len(body) and has_text(body, labels[-1])
    if cut == len(body) and _is_afterthought(body, labels, own):
        cut = labels[0].start
    is_example = body[:cut].rstrip().endswith((":", "："))
    return (len(body), False) if is_example else (cut, is_sure)


def _resumes(
    body: str, label: Label, own: Label, names: Names, following: Label | None, cut: int
) -> bool:
    resumed = following is not None and following.start == cut
    if label.heading and not own.heading:
        return False
    then = following.kind if following and following.strong and not following.heading else None
    match label.kind:
        case "answer":
            return label.strong and (label.style, label.english) == (own.style, own.english)
        case "action":
            name = _AFTER_NAME.split(body[label.end : label.end + MAX_NAME], 1)[0]
            return then == "input" or (label.strong and bool(names.alone(name)))
        case "question":
            is_step = (
                then == "thought" and following is not None and following.english >= own.english
            )
            return (resumed and then is not None) or is_step
        case "thought" | "observation":
            return label.strong and (
                (resumed and (label.english or not own.english)) or then == "answer"
            )
    return False


def _is_afterthought(body: str, labels: list[Label], own: Label) -> bool:
    """Whether an answer's only labels start a new step, which then breaks off."""
    if len(labels) != 1 or labels[0].heading or not labels[0].strong:
        is_pair = [(one.kind, one.strong) for one in labels] == [
            ("question", True),
            ("thought", True),
        ]
        return is_pair and labels[0].start > 0 and not labels[0].heading
    [label] = labels
    is_new = label.kind == "thought" or (label.kind == "question" and label.english)
    is_last = not body[line_end(body, label.end) :].strip()
    return is_new and is_last and (label.style, label.english) == (own.style, own.english)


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


def leaked_tool(text: str, names: Names) -> str:
    """A tool that the text names in markup, outside code; otherwise an empty string."""
    lowered, code = text.lower(), Code(text)
    for name, tool in names.exact.items():
        if name.lower() not in lowered:
            continue
        keys = (
            "|".join(map(re.escape, properties_of(flatten(tool.parameters, tool.parameters))))
            or "(?!)"
        )
        for found in re.finditer(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9]|_[a-z])", text):
            if not code.around(found.start()) and _is_call(found, keys, found[0] == name):
                return tool.name
    return ""


def _is_call(name: re.Match[str], keys: str, is_exact: bool) -> bool:
    text = name.string
    before, after = (
        text[max(name.start() - _REACH, 0) : name.start()],
        text[name.end() : name.end() + _REACH],
    )
    if re.search(rf"<{_HTML}[^<>]*\Z", before):
        return False
    if not _PROSE.match(after) and (_IN_TAG.search(before) or _ANNOUNCED.search(before)):
        return True
    if not is_exact or re.search(r"://\S*\Z", before):
        return False
    if _MARKED.search(before):
        near = re.split(r"[.!?] [A-Z]|[。！？]", after, maxsplit=1)[0]
        return bool(
            re.search(_LISTED.format(keys), near)
            or re.match(rf"\s*(?:\Z|[({{\]])|{_SYMBOL}", after)
        )
    # With no mark before it, a name needs arguments in code's own syntax, or to open a clause with them.
    opens_clause = re.match(_GIVEN.format(keys), after) and not re.search(r"[^\W\d_] ?\Z", before)
    return bool(
        opens_clause or re.match(_AS_CODE.format(keys), text[name.end() : name.end() + 4 * _REACH])
    )


def is_placeholder(text: str) -> bool:
    """Whether the whole text only says what should stand in its place."""
    text = text.rstrip(".。")
    return text.lower() in _WORDINGS or (len(text) <= _REACH and bool(_SLOT.fullmatch(text)))


def may_become_placeholder(text: str) -> bool:
    """Whether a text that is still arriving could turn out to be one."""
    text = text.rstrip(".。")
    is_slot = len(text) <= _REACH and bool(_SLOT_SO_FAR.fullmatch(text))
    return is_slot or any(wording.startswith(text.lower()) for wording in _WORDINGS)
