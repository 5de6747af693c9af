"""Works out what an action's name means: one real tool, no tool, the end of the run, or nothing known."""

import re

from react_agent.protocols.parser.base import skip
from react_agent.protocols.parser.restoring import NOTHING_COPIED, Restorer
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

MAX_NAME = 200  # a name and the words round it

_DECORATION = re.compile(r"""[\\*`"'“”‘’「」『』《》【】\[\]<>{}]""")
_NOT_NAME = re.compile(r"[\W_]+")
_NAMESPACE = re.compile(r"\A(?:functions|default_api)\.")
_PIECE = re.compile(r"[a-z0-9]+|[^\W_]")
_INTRODUCTION = re.compile(
    r"[\W_]*+(?:(?:i(?:ll| will| should| need to| am going to)?|we(?:ll| will)?|let ?(?:me|s|us)|now|first"
    r"|please|use|using|call|calling|invoke|run|execute|try|the|a|tools?|functions?|name|action|default_api)\b"
    r"|我们?|将要?|需要|应该|要|先|请|现在|来|使用|调用|調用|利用|通过|执行|选择|用|工具|函数)"
)
_ONLY_REMARK = re.compile(
    r"(?:[\s_]*+(?:tool|function|api|action|command|again|工具|函数|函數|接口|功能))*+"
    r"(?:\W*+\Z|\s*+[(（,，:：;；。#—–]|\.\s|\s+-|\s+(?:to|for|with|the web|online)\b"
    r"|\s*+(?:来|來|去|进行|進行|以便))"
)
_CHINESE_PURPOSE = re.compile(
    r"\s*+(?:查|搜|计算|获取|翻译|把|将|写|保存)(?!.*(?:工具|器|助手)\W*\Z)"
)
_DOUBT = re.compile(
    r"\b(?:or|not|no|never|instead|without|cannot|\w+nt need|dont|isnt|un(?:necessary|available))\b"
    r"|[或不无没别]|还是"
)
_NO_TOOL = re.compile(
    r"\W*+\Z|\W*+(?:(?:none|null|nil|n/?a|nothing|skip)\b(?![ _]\w+\Z)|no\W*\Z"
    r"|none (?:needed|required|necessary)"
    r"|no[ _-]?(?:further |more |external )?(?:tools?|actions?|need|op)(?:\b|_)"
    r"|not (?:needed|required|applicable|necessary)"
    r"|(?:i )?(?:do not|dont) (?:need|use)(?: to use)? (?:a |any )?tools?"
    r"|(?:i (?:will|can) |ill )?(?:directly |just )?(?:answer|respond|reply)"
    r"(?: directly| to the user| the (?:user|question))*\W*\Z|direct[ _](?:answer|response|reply)"
    r"|(?:provide|give)(?: the| an| a)?(?: final)? answer"
    r"|(?:无|無|没有|沒有|暂无|空)(?:合适的|可用的)?(?:工具|操作|动作|行动)?(?:\W|\Z)"
    r"|[无無][需须須]|不(?:需要?|用|必|使用|调用|調用)"
    r"|(?:我?可以)?直接(?:回答|回复|回覆|作答|给出|答复)|(?:回答|回复)(?:用户)?(?:的?问题)?\W*\Z)"
)
_FINISH = {
    *("finish", "finalanswer", "finalresponse", "final", "answer", "done"),
    *("完成", "结束", "最终答案", "最终回答"),
}


def _key(name: str) -> str:
    return _NOT_NAME.sub("", name.lower())


def _bare(name: str) -> str:
    return _DECORATION.sub("", name[:MAX_NAME]).strip().lower()


class Names:
    """The names of a toolbox, however a model dresses them."""

    def __init__(self, tools: Toolbox, restorer: Restorer = NOTHING_COPIED) -> None:
        self.exact = tools.names
        self.restorer = restorer  # for the arguments of whichever tool is named
        self._by_key: dict[str, Tool | None] = {}
        for name, tool in self.exact.items():
            # Tools whose names differ only in case or punctuation must be named exactly.
            self._by_key[_key(name)] = tool if self._by_key.get(_key(name), tool) is tool else None
        self._by_key.pop("", None)

    def alone(self, name: str) -> Tool | None:
        """The tool that is named with no words round it."""
        return self.exact.get(name.strip()) or self._by_key.get(_key(_NAMESPACE.sub("", name)))

    def find(self, phrase: str) -> Tool | None:
        """The one tool that a phrase such as "Use the `search` tool" names."""
        if tool := self.alone(phrase):
            return tool
        phrase, at = _bare(phrase), 0
        while not (tool := self._at_start(phrase[at:])):
            if at == (at := skip(_INTRODUCTION, phrase, at)):
                break
        return tool

    def _at_start(self, phrase: str) -> Tool | None:
        key, found, rest = "", None, ""
        for piece in _PIECE.finditer(phrase):
            key += piece[0]
            if key in self._by_key:
                found, rest = self._by_key[key], phrase[piece.end() :]
        if (
            not found
            or not (_ONLY_REMARK.match(rest) or _CHINESE_PURPOSE.match(rest))
            or _DOUBT.search(rest)
        ):
            return None
        others = (name for name, tool in self.exact.items() if tool is not found)
        return None if any(name.lower() in rest for name in others) else found


def means_no_tool(name: str) -> bool:
    return bool(_NO_TOOL.match(_bare(name)))


def means_finish(name: str) -> bool:
    return _key(name[:MAX_NAME]) in _FINISH
