"""The ReAct labels, in every spelling that is read."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from react_agent.protocols.parser.base import BLANK

Kind = Literal["thought", "action", "input", "observation", "answer", "question"]

# Strong words are labels wherever they head a line. Weak ones also head lines of ordinary prose, so
# they count only where the rest of the reply bears them out.
# An underscore stands for any separator, or none.
_STRONG: dict[Kind, str] = {
    "thought": "thought thoughts 思考 想法 思考过程 思考過程 思维 思維 思想",
    "action": "action action_name 行动 行動 动作 動作 调用工具 調用工具 工具调用 工具調用"
    " 执行动作 采取行动 行动名称 动作名称",
    "input": "action_input action_inputs action_args action_arguments action_parameters tool_input"
    " 行动输入 行動輸入 动作输入 動作輸入 工具输入 工具輸入 操作输入 操作輸入"
    " 行动参数 行動參數 动作参数 動作參數 行动的输入 动作的输入 工具的输入",
    "observation": "observation 观察 觀察 观察结果 觀察結果 观测 觀測 观测结果"
    " 工具返回 工具结果 工具输出",
    "answer": "final_answer final_response 最终答案 最終答案 最终回答 最終回答"
    " 最终回复 最終回覆 最終回復 最终答复 最終答覆 最后回答 最后答案 最後答案"
    " 最终的答案 最终的回答 最终解答",
    "question": "question new_question 问题 問題 新问题 用户问题",
}
_WEAK: dict[Kind, str] = {
    "thought": "thinking think reasoning 思路 分析 推理 我的思考",
    "action": "tool tool_name tool_call function next_action act 操作 工具 工具名 工具名称"
    " 工具名稱 使用工具 选择工具 调用 調用 执行 執行 行为 函数 下一步行动 下一步动作"
    " 所用工具 下一步 使用的工具 调用的工具 选择的工具",
    "input": "input args arguments parameters params tool_args 输入 輸入 参数 參數"
    " 输入参数 輸入參數 工具参数 工具參數 调用参数 操作参数 行为输入 输入内容 入参 传入参数",
    "observation": "result return output tool_result tool_output action_output 结果 結果"
    " tool_response function_result 返回结果 执行结果 查询结果 工具响应 观察到",
    "answer": "answer final ai 答案 回答 回复 回覆 答复 最终结果 最終結果 最终结论 最终输出 结论",
    "question": "user human 用户 用戶 提问",
}
# Each word's kind, and whether it is strong.
WORDS: dict[str, tuple[Kind, bool]] = {
    word: (kind, table is _STRONG)
    for table in (_STRONG, _WEAK)
    for kind, words in table.items()
    for word in words.split()
}
MEANINGS = {word.replace("_", ""): meaning for word, meaning in WORDS.items()}  # by `fold`ed word

_SEPARATOR = r"(?:\\?_|[ -]{0,2})"  # Action_Input, Action\_Input, Action Input, ActionInput
_ANY_WORD = "|".join(word.replace("_", _SEPARATOR) for word in sorted(WORDS, key=len, reverse=True))
_INITIALS = "".join(sorted({word[0] for word in WORDS}))
_EMOJI = r"[\u2600-\u273e\u2740-\u27bf\U0001f300-\U0001faff]\ufe0f?"
_BULLET = rf"""(?x:
    \#{{1,6}}                             # ###
  | [-+•] | \*(?=\s)
  | \d{{1,2}}[.)、]                       # 1.
  | (?:step[ ]?|步骤) \d{{1,2}} [:：.]    # Step 1:
  | {_EMOJI}
)"""
# An indent, and up to three bullets.
_LEAD = rf"{BLANK}{{0,16}}+(?:{_BULLET}{BLANK}{{0,4}}+){{0,3}}"
# A heading has the line to itself, or a dash follows it, as in "Action - search".
_HEADING_END = rf"(?:(?={BLANK}{{0,8}}\n)|[ ][-–—](?=[ ]))"

# Such as "Thought:", "- **Action 1:**", "【最终答案】" or "## Final Answer".
LABEL = rf"""(?x:
    {_LEAD}
    (?P<emphasis> \*{{1,3}} | _{{1,2}} | ` )?
    (?: \d{{1,2}}[.、][ ]? | {_EMOJI}[ ]? )?    # a bullet inside the emphasis: **1. Action
    (?P<bracket> [【\[<✿] )?
    (?=[{_INITIALS}])                           # most lines fail here, which is quick
    (?P<word> (?a:{_ANY_WORD}) )
    (?: [ ]?\#?\d{{1,3}}                        # Action 1
      | [ ]?[(（][\w ]{{1,16}}[)）]             # Action Input (JSON)
      | [是为](?=[:：])                         # 最终答案是：
    )?
    (?(bracket) [:：]?[】\]>✿] )
    (?P<closed_before_colon> (?P=emphasis) )?   # **Action**:
    (?: {BLANK}{{0,3}} (?P<colon> [:：︰﹕] )
        (?P<closed_after_colon> (?P=emphasis) )?  # **Action:**
      | (?(bracket) (?!\() | {_HEADING_END} )   # no colon: [Action], but not [Action](link)
    )
)"""
AT_LINE_START = re.compile(f"^{LABEL}", re.IGNORECASE | re.MULTILINE)

# Within a line only a few exact spellings are labels, as in "I must look. Action: search".
_WITHIN_LINE = re.compile(
    r"""
    (?P<word>
        [Aa]ction[ _]?[Ii]nput | Final[ ]?[Aa]nswer | FINAL[ ]ANSWER | [Aa]ction
      | Thought | Observation | Question
      | [行动][动作]输入 | 工具输入 | 最终答案 | 最终回答 | 最终回复
      | 行动 | 动作 | 思考 | 观察 | 参数 | 输入
      | ARGS(?=✿)
    )
    (?: [ ]\d{1,2} )? (?: \*\* | ✿ )? [ ]? [:：]
    """,
    re.VERBOSE,
)
_BOUNDARY = re.compile(r"[\s.。!！?？,，;；:：)）}>✿]")
# What stands before a label that is only talked about.
_MENTION = re.compile(
    r"""
    (?: \b(?: the|an?|my|your|write|writing|use|using|say|output|do|with|like|as|to|be|is|of|any )
      | [写用说的出如是]
    ) [:：]? [ ] \Z              # "I should write Action:"
  | (?:^|\n) [ ]* > [ ]? \Z      # a quotation: "> Action:"
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What a server leaves of the stop word at the end of a text.
STOP_WORD = re.compile(
    rf"""
    (?: \n {_LEAD} \**           # on a line of its own, from "Obs" to "**Observation:**"
        (?: Obs(?:e(?:r(?:v(?:a(?:t(?:i(?:on?)?)?)?)?)?)?)? | 观察 ) \** [:：]? \**
      | [ ]Observ(?:a(?:t(?:i(?:o(?:n[:：])?)?)?)?)?    # within a line: "17*3 Observ"
    )
    \s*+ \Z
    """,
    re.VERBOSE,
)
_WITHOUT_SEPARATORS = str.maketrans("", "", " -_\\")
_FIRST_HAN = "\u4e00"


class Label(NamedTuple):
    """A label in a text. Its value starts at `end`."""

    kind: Kind
    strong: bool
    start: int
    end: int
    english: bool
    inline: bool = False  # it does not start its line
    heading: bool = False  # it has neither a colon nor brackets
    style: str = ""  # the markup before the word
    unclosed: str = ""  # emphasis that closes after the value, as in **Action: search**

    def is_written_like(self, other: "Label") -> bool:
        return self.style == other.style and self.english == other.english


def fold(word: str) -> str:
    """A word without its case and separators."""
    return word.translate(_WITHOUT_SEPARATORS).lower()


def label_of(match: re.Match[str]) -> Label:
    """The label that `AT_LINE_START` matched."""
    kind, strong = MEANINGS[fold(match["word"])]
    is_closed = match["closed_before_colon"] or match["closed_after_colon"]
    # Qwen-Agent writes its labels between flowers, and heads its answer with ✿RETURN✿.
    return Label(
        kind="answer" if "✿RETURN" in match[0] else kind,
        strong=strong or match["bracket"] == "✿",
        start=match.start(),
        end=match.end(),
        english=match["word"].isascii(),
        heading=not (match["colon"] or match["bracket"]),
        style=match.string[match.start() : match.start("word")].strip(),
        unclosed="" if is_closed else match["emphasis"] or "",
    )


def find_labels(text: str) -> list[Label]:
    """Everything that looks like a label, in order, in code or not."""
    return list(each_label(text))


def first_label(text: str) -> Label | None:
    return next(each_label(text), None)


def each_label(text: str) -> Iterator[Label]:
    at = 0
    for match in AT_LINE_START.finditer(text):
        yield from _within_lines(text, at, match.start())
        yield label_of(match)
        at = match.end()
    yield from _within_lines(text, at, len(text))


def _within_lines(text: str, at: int, stop: int) -> Iterator[Label]:
    for match in _WITHIN_LINE.finditer(text, at, stop):
        start, end = match.span()
        if text.endswith("**", 0, start):
            start -= 2
            if text.startswith("**", end):
                end += 2
        before = text[max(start - 12, 0) : start]
        previous = before[-1:]
        english = match["word"].isascii()
        # Chinese needs no space before an English label.
        stands_apart = _BOUNDARY.match(previous) or (english and previous >= _FIRST_HAN)
        if stands_apart and not _MENTION.search(before):
            kind, strong = MEANINGS[fold(match["word"])]
            yield Label(kind, strong, start, end, english=english, inline=True)
