"""The safety net: finds a call, in markup that we cannot read, in what looks like an answer."""

import re

from react_agent.protocols.parser.markup import (
    Code,
)
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.restoring import MARKS
from react_agent.toolkit.schema import flatten, properties_of
from react_agent.toolkit.tool import Tool

_REACH = 80  # characters; how far from a tool's name the markup of its call may stand

# Tags that hold ordinary text, as in <b>search</b>.
_HTML = r"""(?x:
    (?: [abipu] | em | li | t[dh] | d[td] | h\d | code | kbd | span | div | strong | title
      | button | label | option | input | form | img
    ) \b
)"""
# A sign that prose does not use, such as @ or §, and that is not our own mark.
_SYMBOL = rf"""[^\w\s*"'`“”‘’「」『』《》()（）【】\[\]<>|/.,:;!?。，、：；！？—–{MARKS}-]"""

# These match at the end of the text before a name.
_IN_HTML = re.compile(rf"<{_HTML}[^<>]*\Z")  # <a href="/search
_IN_ADDRESS = re.compile(r"://\S*\Z")  # https://example.com/search
_IN_TAG = re.compile(
    rf"""
    (?<![A-Za-z0-9]) <
    (?! /?{_HTML} | https?: | [\s\d={MARKS}-] )    # not HTML, a link, "< 3" or a tag that we marked
    [^<>\n]*+                                      # <use tool="search
    (?: >++ \s*+ (?:\w+\.)? )?                     # <use> tools.search
    \Z
    """,
    re.VERBOSE,
)
# A word for calling that is set apart from prose, as in "@call search" or "TOOL_NAME: search".
_ANNOUNCED = re.compile(
    rf"""
    (?: {_SYMBOL}                                          # @call
      | (?: [\[【<] | {_SYMBOL}{{2}}(?<!\#) | ::: ) [ ]?   # [call, %% call
      | (?m:^) (?= [A-Z_]{{4}} | [a-z]+_ )                 # CALL or use_tool, heading a line
    )
    (?: [A-Za-z]{{1,8}} [ _-]? )?                          # the "begin_" of begin_call
    (?i: call|tool|func|invo[kc]|action|exec|run|use|调用|工具|函数 ) \w{{0,12}}
    (?: \W{{1,3}} (?i:name|tool|call|function) )?          # the " name" of "@tool name=search"
    [\W_]{{1,12}} (?:\w+\.)? \Z
    """,
    re.VERBOSE,
)
_MARKED = re.compile(rf"(?x: {_SYMBOL}(?<!\#) | \[\[ | [>|:]{{2}} )\Z")  # @search, [[search
_AFTER_WORD = re.compile(r"[^\W\d_] ?\Z")  # "you can search"

# These match the text after a name.
_PROSE = re.compile(
    r"""
    \]\(                                                   # [search](https://example.com)
  | > (?: [,.，。、] | [ ][a-z] | [ ]?[\u4e00-\u9fff] )    # <search> is a tag
  | [ ][a-z]+ [ ][a-z]                                     # [use search for this]
    """,
    re.VERBOSE,
)
_CALL_PUNCTUATION = re.compile(rf"\s*(?:\Z|[({{\]])|{_SYMBOL}")  # @search(, [[search]]
_SENTENCE_END = re.compile(r"[.!?] [A-Z]|[。！？]")

# So do these, once KEY is replaced by the names of the tool's parameters.
_LISTED = r"(?<!\w)KEY\s*[^\w\s,，.。)）、]"  # query=
# A parameter is given a value. In a mere list of parameters, words would follow the colon.
_GIVEN = r"""(?x)
    (?: \W | (?:with|arg|param|input|key|name)[a-z]*+ )*?
    KEY \W{0,3}? (?: [=>] | [:： ]\s*["'“\d] )    # search with query: "owls"
"""
_AS_CODE = r"""(?x)
    [^\n.。]{0,40}?
    (?: \{ \s* \\?["'] KEY \\?["'] \s* :          # search -> {"query":
      | \b KEY \s* = \s* ["']                     # search(query="
    )
    (?! .* [.。] [ ]* (?:\n|\Z) )                 # but not in a sentence
"""


def leaked_tool(text: str, names: Names) -> str:
    """A tool that the text names in markup, outside code; otherwise an empty string."""
    lowered = text.lower()
    code = Code(text)
    for name, tool in names.exact.items():
        if name.lower() not in lowered:
            continue
        key = _any_parameter(tool)
        whole_name = rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9]|_[a-z])"
        for found in re.finditer(whole_name, text):
            if not code.around(found.start()) and _is_call(found, key, is_exact=found[0] == name):
                return tool.name
    return ""


def _any_parameter(tool: Tool) -> str:
    """A pattern for the name of any of the tool's parameters. With none, it never matches."""
    schema = tool.parameters
    names = "|".join(map(re.escape, properties_of(flatten(schema, schema))))
    return f"(?:{names})" if names else "(?!)"


def _is_call(name: re.Match[str], key: str, *, is_exact: bool) -> bool:
    """Whether the text round a tool's name is markup. `is_exact` says that its case is right."""
    text = name.string
    start, end = name.span()
    before = text[max(start - _REACH, 0) : start]
    after = text[end : end + _REACH]
    if _IN_HTML.search(before):
        return False
    if not _PROSE.match(after) and (_IN_TAG.search(before) or _ANNOUNCED.search(before)):
        return True
    if not is_exact or _IN_ADDRESS.search(before):
        return False
    if _MARKED.search(before):
        sentence = _SENTENCE_END.split(after, maxsplit=1)[0]
        has_parameter = re.search(_LISTED.replace("KEY", key), sentence)
        return bool(has_parameter or _CALL_PUNCTUATION.match(after))
    # With no mark before it, a name must open a clause with its arguments, or have them as code.
    if re.match(_GIVEN.replace("KEY", key), after) and not _AFTER_WORD.search(before):
        return True
    return bool(re.match(_AS_CODE.replace("KEY", key), text[end : end + 4 * _REACH]))
