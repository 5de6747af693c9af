"""Works out what an action's name means: a real tool, no tool, the end of the run, or nothing."""

import re

from react_agent.protocols.parser.restoring import NOTHING_COPIED, Restorer
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

MAX_NAME = 200  # a name and the words round it

_DECORATION = re.compile(r"""[\\*`"'“”‘’「」『』《》【】\[\]<>{}]""")
_NOT_NAME = re.compile(r"[\W_]+")
_NAMESPACE = re.compile(r"\A(?:functions|default_api)\.")
_PIECE = re.compile(r"[a-z0-9]+|[^\W_]")  # an English word, or one character of another script

# The patterns below are for text that has no capitals, quotes or apostrophes: "I'll" is "ill".
# One word of those that lead up to a name, as in "I will use the search tool".
_INTRODUCTION = re.compile(
    r"""
    [\W_]*+
    (?: (?: i(?: ll | [ ]will | [ ]should | [ ]need[ ]to | [ ]am[ ]going[ ]to )?
          | we(?: ll | [ ]will )? | let[ ]?(?:me|s|us) | now | first | please
          | use | using | call | calling | invoke | run | execute | try
          | the | a | tools? | functions? | name | action | default_api
        ) \b
      | 我们? | 将要? | 需要 | 应该 | 要 | 先 | 请 | 现在 | 来
      | 使用 | 调用 | 調用 | 利用 | 通过 | 执行 | 选择 | 用 | 工具 | 函数
    )
    """,
    re.VERBOSE,
)
# What may follow a name without making it part of a longer one.
_ONLY_REMARK = re.compile(
    r"""
    (?: [\s_]*+ (?:tool|function|api|action|command|again|工具|函数|函數|接口|功能) )*+
    (?: \W*+ \Z                                        # search tool.
      | \s*+ [(（,，:：;；。#—–] | \.\s | \s+-         # search (for the date)
      | \s+ (?: to|for|with|the[ ]web|online ) \b      # search to find the date
      | \s*+ (?: 来|來|去|进行|進行|以便 )             # 搜索工具来查日期
    )
    """,
    re.VERBOSE,
)
_CHINESE_PURPOSE = re.compile(
    r"""
    \s*+ (?: 查|搜|计算|获取|翻译|把|将|写|保存 )    # search 查一下日期
    (?! .* (?:工具|器|助手) \W* \Z )                 # but not another tool's name: 天气查询工具
    """,
    re.VERBOSE,
)
# Words that offer a choice or deny the name, as in "search, or maybe not".
_DOUBT = re.compile(
    r"""
    \b (?: or | not | no | never | instead | without | cannot | \w+nt[ ]need | dont | isnt
         | un(?:necessary|available)
       ) \b
  | [或不无没别] | 还是
    """,
    re.VERBOSE,
)
_NO_TOOL = re.compile(
    r"""
    \W*+ \Z                                                         # no word at all
  | \W*+ (?:
        (?: none|null|nil|n/?a|nothing|skip ) \b (?! [ _]\w+ \Z )   # N/A, but not "skip track"
      | no \W* \Z
      | none[ ](?: needed|required|necessary )
      | no [ _-]? (?: further[ ] | more[ ] | external[ ] )?         # no further action
        (?: tools?|actions?|need|op ) (?:\b|_)
      | not[ ](?: needed|required|applicable|necessary )
      | (?:i[ ])? (?: do[ ]not|dont ) [ ] (?:need|use)              # I don't need to use a tool
        (?:[ ]to[ ]use)? [ ] (?: a[ ] | any[ ] )? tools?
      | (?: i[ ](?:will|can)[ ] | ill[ ] )? (?: directly[ ] | just[ ] )?    # I will just answer
        (?: answer|respond|reply )
        (?: [ ]directly | [ ]to[ ]the[ ]user | [ ]the[ ](?:user|question) )* \W* \Z
      | direct[ _](?: answer|response|reply )
      | (?: provide|give ) (?: [ ]the | [ ]an | [ ]a )? (?:[ ]final)? [ ]answer
      | (?: 无|無|没有|沒有|暂无|空 ) (?: 合适的|可用的 )?          # 没有合适的工具
        (?: 工具|操作|动作|行动 )? (?:\W|\Z)
      | [无無][需须須] | 不(?: 需要?|用|必|使用|调用|調用 )         # 无需调用工具
      | (?:我?可以)? 直接 (?: 回答|回复|回覆|作答|给出|答复 )       # 可以直接回答
      | (?: 回答|回复 ) (?:用户)? (?:的?问题)? \W* \Z               # 回答用户的问题
    )
    """,
    re.VERBOSE,
)
_FINISH = {
    *("finish", "finalanswer", "finalresponse", "final", "answer", "done"),
    *("完成", "结束", "最终答案", "最终回答"),
}


def _key(name: str) -> str:
    """The name without its case and punctuation."""
    return _NOT_NAME.sub("", name.lower())


def _undecorated(name: str) -> str:
    return _DECORATION.sub("", name[:MAX_NAME]).strip().lower()


class Names:
    """The names of a toolbox, however a model writes them."""

    def __init__(self, tools: Toolbox, restorer: Restorer = NOTHING_COPIED) -> None:
        self.exact = tools.names
        self.restorer = restorer  # for the arguments of whichever tool is named
        self._by_key: dict[str, Tool | None] = {}
        for name, tool in self.exact.items():
            # Tools whose names differ only in case or punctuation must be named exactly.
            key = _key(name)
            is_shared = self._by_key.get(key, tool) is not tool
            self._by_key[key] = None if is_shared else tool
        self._by_key.pop("", None)

    def alone(self, name: str) -> Tool | None:
        """The tool that is named with no words round it."""
        return self.exact.get(name.strip()) or self._by_key.get(_key(_NAMESPACE.sub("", name)))

    def find(self, phrase: str) -> Tool | None:
        """The one tool that a phrase such as "Use the `search` tool" names."""
        if tool := self.alone(phrase):
            return tool
        phrase = _undecorated(phrase)
        while True:
            tool = self._at_start(phrase)
            word = _INTRODUCTION.match(phrase)
            if tool or not word:
                return tool
            phrase = phrase[word.end() :]

    def _at_start(self, phrase: str) -> Tool | None:
        """The tool whose name opens the phrase, if the rest is only a harmless remark."""
        tool, rest = self._longest_name(phrase)
        if not tool or _DOUBT.search(rest):
            return None
        if not (_ONLY_REMARK.match(rest) or _CHINESE_PURPOSE.match(rest)):
            return None
        others = (name for name, other in self.exact.items() if other is not tool)
        return None if any(name.lower() in rest for name in others) else tool

    def _longest_name(self, phrase: str) -> tuple[Tool | None, str]:
        """The tool with the longest name that opens the phrase, and the words after that name."""
        tool = None
        key = rest = ""
        for piece in _PIECE.finditer(phrase):
            key += piece[0]
            if key in self._by_key:
                tool = self._by_key[key]
                rest = phrase[piece.end() :]
        return tool, rest


def means_no_tool(name: str) -> bool:
    return bool(_NO_TOOL.match(_undecorated(name)))


def means_finish(name: str) -> bool:
    return _key(name[:MAX_NAME]) in _FINISH
