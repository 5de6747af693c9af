"""The safety net: finds a call, in markup that we cannot read, in what looks like an answer."""

import re

from react_agent.protocols.parser.markup import (
    Code,
)
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.restoring import MARKS
from react_agent.toolkit.schema import flatten, properties_of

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
