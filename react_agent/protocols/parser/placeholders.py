"""Recognises text that only describes a value, such as `[your answer here]`."""

import re

_LONGEST_SLOT = 80  # characters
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
# A slot is brackets round words that only describe a value.
_SLOT = re.compile(
    r"""
    [\[<{【]++ [ ]?
    (?: (?:insert|your|the|my|final|tool|search|calculation) [ _] )*+
    (?: (?: answer|reply|response|result|output|query )
        (?: [ ](?:goes[ ])?here                           # [insert the result here]
          | [ ](?:of|from|to|based[ ]on)[ ][a-z_ ']++     # {result of the search}
        )?
      | (?: 在此处?|此处|这里|填写|填入|输入|等待|你的|您的|最终的?|工具|返回的?|查询|计算|搜索 )*+
        (?: 答案|回答|回复|结果 )                         # <你的回答>
    )
    [ ]? [\]>}】]++
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SLOT_SO_FAR = re.compile(r"[\[<{【]++[\w ']*+[\]>}】]*+")  # [your ans


def is_placeholder(text: str) -> bool:
    """Whether the whole text only says what should stand in its place."""
    text = text.rstrip(".。")
    is_slot = len(text) <= _LONGEST_SLOT and bool(_SLOT.fullmatch(text))
    return is_slot or text.lower() in _WORDINGS


def may_become_placeholder(text: str) -> bool:
    """Whether a text that is still arriving could turn out to be one."""
    text = text.rstrip(".。")
    is_slot = len(text) <= _LONGEST_SLOT and bool(_SLOT_SO_FAR.fullmatch(text))
    return is_slot or any(wording.startswith(text.lower()) for wording in _WORDINGS)
