"""Reads an action's input: JSON, quoted or bare text, key=value pairs, a fence, or call syntax."""

import re
import textwrap
from typing import Any

from react_agent.protocols.parser.arguments import AS_JSON, Signature
from react_agent.protocols.parser.base import (
    BLANK,
    SPACE,
    CutOff,
    Input,
    Unreadable,
    line_end,
    skip,
)
from react_agent.protocols.parser.labels import (
    AT_LINE_START,
    STOP_WORD,
    find_labels,
    first_label,
    fold,
)
from react_agent.protocols.parser.markup import MARKUP, Code
from react_agent.protocols.parser.scanner import OPENERS, Scanner, scan
from react_agent.protocols.parser.strings import QUOTES, read_string, unescape
from react_agent.support.exact_json import Bare
from react_agent.toolkit.roles import Role, role_of

BRACKETS = {"(": ")", "（": "）", "[": "]", "【": "】"}

_FENCE = re.compile(
    r"""
    (?P<fence> `{3,}+ | ~{3,}+ )
    (?: [\w+-]*+ (?= [ \r]*+[\n{] | \Z ) )?    # the language of ```json, but not ```owls```
    \s*+
    """,
    re.VERBOSE,
)
# The first line of a block of code, as in ```python. A block of JSON holds arguments.
CODE_BLOCK = re.compile(r"\s*+(?P<fence>`{3,}+|~{3,}+)[ ]?(?!json)[\w+-]*+[ \r]*+\n")
# Markup round an object, as in `{"query": "owls"}`.
_BEFORE_OBJECT = re.compile(
    r"""
    (?: \*{1,2} | `{1,2} | json\s*+ | ["'(] | <[a-z_]{1,12}>\s*+ )
    (?= \{ \s*+ (?: ["'“] | \Z ) )
    """,
    re.VERBOSE,
)
_CALLED_NAME = re.compile(r"[\w.]{0,80}+(?=[(\[])")  # the search of search(owls)
# What shows that brackets hold arguments, and not one bare text.
_ARGUMENTS = re.compile(
    r"""
    \s*+
    (?: ["'“‘{\[]                                              # ("owls")
      | [^\W\d]\w*+ \s*+ (?: [=＝](?!=) | :\s*+["'\d] )        # (query=owls), (query: "owls")
    )
    """,
    re.VERBOSE,
)
_DASH = re.compile(r" ++[-–—]++>? ")  # "owls" - to find out more
_NAMED_LATER = re.compile(r"[,，]\s*+(\w++)\s*+=")  # (owls, max_results=2)
# An object in a line of words, as in: use {"query": "owls"}
_OBJECT_WITHIN = re.compile(
    r"""
    \{ \s*+ (?: ["'“] (?P<key> [^"'”]{0,64}+ ) (?P<closed> ["'”] )? | \Z )
    """,
    re.VERBOSE,
)
# The start of a pair, such as query= or - **query**:
_KEY = re.compile(
    rf"""
    (?: [-*][ ] )?
    (?:\*\*)? ["']? (?P<name> [^\W\d][\w-]{{0,64}}+ ) ["']? (?:\*\*)?
    (?P<space> [ ]? )
    (?P<sign> [=＝](?!=) | [:：](?!//) )    # but not x == 1 or https://
    {BLANK}*+
    """,
    re.VERBOSE,
)
# Between two pairs: a comma or the like, a line break, or spaces.
_SEPARATOR = re.compile(rf"[,，;；&]\s*+|{BLANK}*+\n{BLANK}*+|(?<!\s){BLANK}++")
# What must follow a quote for it to end a pair's value.
_AFTER_PAIR = re.compile(
    r"""
    [.。]? [^\S\n]*+ (?: [\n<}] | \Z )                # the end of the line, or a token
  | [,，;；&\s]++ ["']? \w++ ["']? \s*+ [=＝:：]      # the next pair: , max_results=
    """,
    re.VERBOSE,
)
_COMMENT = re.compile(r"(?<! ) {2,}+(?:#|//) [^\W\d]")  # 17*3  # the total
# In a bare value, what may be a remark or markup, or else part of the value.
_UNCLEAR = re.compile(
    r"""
    [ ] (?: \# | // ) [ ] [^\W\d]                              # owls # a bird
  | [ ] \( (?: [A-Za-z']++ ,? [ ] ){2,20}+ [\w.]++ \) \Z       # owls (to find their range)
  | （ [^（）]{4,80}+ ） \Z                                    # 北京（查明天的天气）
  | \A <(?P<tag>\w++)> .* </(?P=tag)> \Z                       # <city>Oslo</city>
    """,
    re.VERBOSE,
)
_ENDS_IN_WORD = re.compile(r"[A-Za-z] \Z")
_HALF_SUM = re.compile(r"[\d(][\d .()+*/^×÷-]*+(?<=[+*/^×÷-])")  # 17 * 3 +
_BOLD = re.compile(r"\*\*(?P<text>[^*\s](?:[^*]|\*(?!\*))*+)\*\*")  # **17*3**
# What may follow a whole value on its line.
_NOTHING_MORE = re.compile(
    rf"""
    {BLANK}*+ (?: [.。,，;；] | \*\* | `++ )? {BLANK}*+    # a full stop, or markup that closes
    (?: \n | \Z
      | [(（<\[✿#] | //                                    # a remark, a token or a comment
      | Observ                                             # the stop word
    )
    """,
    re.VERBOSE,
)
# A line after a bare input is a remark if it reads like one. Otherwise it may be more of the input.
REMARK = re.compile(
    r"""
    [*_]{0,2}
    (?: [(（\[<✿] | ``` | --- | \.\.\. | …                     # (waiting)
      | (?: i | i'll | i'm | we | let[ ]me | let's | now | please | once | after
          | wait | waiting | awaiting | next | then | note | explanation | observation | pause
          | this[ ](?:will|should|gives|is) | that[ ]gives
        ) \b                                                   # Let me wait.
      | 我(?:将|会|需要|正在|来|先|们|要) | 请[稍等] | 等[待到结工] | 稍[等后候]    # 请稍等
      | 接下来 | 现在 | 正在 | 然后 | 注[:：意] | (?:说明|备注|解释)[:：] | 这样 | 以上
      | [查得拿算]到 | [^\n]{0,20} (?:结果|返回|工具)          # 查到之后再回答
      | th(?:e|is|at) [ ] [^\n]{0,40} \b (?:will|should) [ ]   # The tool will tell us.
      | (?:Ob?|观) \s*+ \Z                                     # the start of the stop word
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These parameters take one line, so any whole sentence after that line is a remark.
_ONE_LINE = re.compile(
    r"""
    (?:\w+_)?    # the search_ of search_query
    (?: query | keywords? | expression | city | location | url | path | filename | name | id )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?m)[A-Z\u4e00-\u9fff][^\n]{3,400}[.。!！…][^\S\n]*+$")  # Owls are birds.


def read_input(text: str, at: int, signature: Signature | None, *, inline: bool = False) -> Input:
    """Read the input that starts at `at`. `inline` says that the step is written on one line."""
    start = skip(SPACE, text, at)
    newline = text.rfind("\n", at, start)
    if start == len(text) or (newline >= 0 and _ends_input(text, newline + 1)):
        return Input(None, at)
    if takes_code(signature) and (opening := CODE_BLOCK.match(text, start)):
        return _read_code(text, opening)
    if fence := _FENCE.match(text, start):
        return _read_fenced(text, fence, signature)
    start = skip(_BEFORE_OBJECT, text, start)
    if text.startswith('{\\"', start):  # JSON that was escaped once too often
        end = line_end(text, start)
        return Input(unescape(text[start:end], end), end)
    if signature and (call := _own_call(text, start, signature)):
        return read_brackets(text, call.end(), signature)
    if signature and _key_at(text, start, signature):
        return _read_pairs(text, start, signature)
    return _read_delimited(text, start) or _read_bare(text, start, signature, inline)


def read_brackets(text: str, at: int, signature: Signature | None) -> Input:
    """Read the brackets of call syntax, as in search("x", max_results=2) or Finish[42]."""
    inside = at + 1
    is_answer = not signature and text[at] == "[" and not text.startswith(QUOTES, inside)
    if is_answer or not _ARGUMENTS.match(text, inside):
        end = _after_closing_bracket(text, at)
        content = text[inside : end - 1]
        if _is_one_value(content, signature):
            return Input(Bare(content.strip()), end)
    return Scanner(text, inside).arguments()


def _is_one_value(content: str, signature: Signature | None) -> bool:
    """Whether unquoted text between brackets is one value, whatever commas it has."""
    if not signature or not signature.properties:
        return True
    names_parameter = any(map(signature.parameter, _NAMED_LATER.findall(content)))
    return bool(signature.sole) and not names_parameter


def _own_call(text: str, at: int, signature: Signature) -> re.Match[str] | None:
    """The start of an input that is a call of the tool itself: search(owls), or (query=owls)."""
    call = _CALLED_NAME.match(text, at)
    is_own = call and fold(call[0]) in (fold(signature.tool.name), "toolcall", "dict")
    is_nameless = text.startswith("(", at) and _key_at(text, at + 1, signature)
    return call if is_own or is_nameless else None


def _after_closing_bracket(text: str, at: int) -> int:
    opening = text[at]
    either = re.compile(f"[{re.escape(opening + BRACKETS[opening])}]")
    depth = 0
    for bracket in either.finditer(text, at):
        depth += 1 if bracket[0] == opening else -1
        if depth == 0:
            return bracket.end()
    raise CutOff(len(text), left_open=True)


def takes_code(signature: Signature | None) -> bool:
    return signature is not None and role_of(signature.tool) is Role.PROGRAM


def _read_code(text: str, opening: re.Match[str]) -> Input:
    """Code is taken as it stands. Only a fence that starts a line can end it."""
    closing = re.compile(rf"(?m)^{BLANK}*+{opening['fence']}").search(text, opening.end())
    if not closing:
        raise CutOff(len(text), left_open=True)
    code = text[opening.end() : closing.start()].rstrip()
    is_indented = code.startswith((" ", "\t"))
    return Input(textwrap.dedent(code) if is_indented else code, closing.end())


def _read_fenced(text: str, opening: re.Match[str], signature: Signature | None) -> Input:
    fence = opening["fence"]
    start = opening.end()
    if text.startswith(("{", "｛"), start):
        value, end = scan(text, start)
        close = skip(SPACE, text, end)
        return Input(value, close + len(fence) if text.startswith(fence, close) else end)
    close = text.find(fence, start)
    if close < 0:
        raise CutOff(len(text), left_open=True)
    body = text[start:close].rstrip()
    end = close + len(fence)
    is_call_or_pairs = signature and (_own_call(body, 0, signature) or _key_at(body, 0, signature))
    is_string_or_list = "\n" not in body and body.startswith(('"', "["))
    if is_call_or_pairs or is_string_or_list:
        return read_input(body, 0, signature)._replace(end=end)
    return Input(Bare(body), end)


def _read_delimited(text: str, at: int) -> Input | None:
    """Read an object, a list or a quoted string. None if it is only the start of a bare string."""
    if text[at] in OPENERS:
        value, end = scan(text, at)
        return Input(value, end) if isinstance(value, dict) or ends_cleanly(text, end) else None
    if not text.startswith(QUOTES, at):
        return None
    value, end = read_string(text, at)
    if ends_cleanly(text, end):
        return Input(value, end)
    # A bare string may open with a quoted phrase, as a search does: "barn owl" range.
    has_odd_quote = text.count(text[at], at, line_end(text, end)) % 2
    if text[end] != " " or _DASH.match(text, end) or has_odd_quote:
        raise Unreadable(end, AS_JSON)
    return None


def ends_cleanly(text: str, at: int) -> bool:
    """Whether the rest of the line is nothing that could belong to the value before it."""
    if _NOTHING_MORE.match(text, at):
        return True
    label = first_label(text[at : at + 32])
    return label is not None and label.strong and label.start <= 2


def _ends_input(text: str, line: int) -> bool:
    """Whether the line that starts at `line` is a label, a stop word or a token."""
    label = AT_LINE_START.match(text, line)
    return bool(label or STOP_WORD.match(text, line - 1) or MARKUP.match(text, line))


def _read_bare(text: str, at: int, signature: Signature | None, inline: bool) -> Input:
    """Read the rest of the line as one value, or the JSON object that its words introduce."""
    line = _bare_line(text, at, inline)
    for brace in _OBJECT_WITHIN.finditer(line):
        if not brace["closed"] or (signature and signature.parameter(brace["key"])):
            value, end = scan(text, at + brace.start())
            return Input(value, end)
    end = at + len(line)
    if signature and not signature.properties:
        return Input(None, end)
    _check_next_line(text, end, signature.sole if signature else None)
    line = _COMMENT.split(line, 1)[0]
    if _UNCLEAR.search(line):
        raise Unreadable(end, AS_JSON)
    is_unfinished = line.count("(") > line.count(")") or _HALF_SUM.fullmatch(line)
    if is_unfinished and not text[end : end + 80].strip():
        raise CutOff(end)
    bold = _BOLD.fullmatch(line)
    return Input(Bare(bold["text"] if bold else line), end)


def _bare_line(text: str, at: int, inline: bool) -> str:
    """The rest of the line, as far as any token, label, stop word or closing fence."""
    line = text[at : line_end(text, at)]
    line = line[: Code(line).first_markup()]
    # The dash keeps the value's first word from passing for the start of a line.
    labels = [label for label in find_labels(f"-{line}") if label.strong and label.inline]
    if labels:
        first, *others = labels
        before = line[: first.start - 1]  # one less, for the dash
        # "Earth Observation: a history" may be a title, but "45+55 Observation: 100" is not.
        may_be_title = not first.english or _ENDS_IN_WORD.search(before)
        ends_line = first.end > len(line.rstrip())
        if may_be_title and not (inline or others or ends_line):
            raise Unreadable(at + len(line), AS_JSON)
        line = before
    line = STOP_WORD.sub("", line)
    has_own_fence = "```" in line[:-4]  # before any that ends the line
    return line.rstrip() if has_own_fence else line.rstrip().removesuffix("```")


def _check_next_line(text: str, at: int, parameter: str | None) -> None:
    """Refuse a bare value that may go on in the lines after it."""
    following = skip(SPACE, text, at)
    newline = text.rfind("\n", at, following)
    if following == len(text) or newline < 0 or _ends_input(text, newline + 1):
        return
    last_character = text[at - 1]
    is_one_line = _ONE_LINE.fullmatch(parameter or "") and last_character not in ".。?？"
    is_remark = REMARK.match(text, following) or (is_one_line and _SENTENCE.match(text, following))
    if not is_remark or last_character in ",，:：\\({[":
        raise Unreadable(at, f"an input of several lines is unclear; {AS_JSON}")


def _key_at(text: str, at: int, signature: Signature) -> re.Match[str] | None:
    """An argument's name, right or wrong. The start of a text such as "site:a.org" is not one."""
    key = _KEY.match(text, at)
    if not key:
        return None
    name = key["name"]
    if signature.parameter(name) or fold(name) in ("input", "args"):
        return key
    if key["sign"] in "=＝":
        is_equation = len(name) == 1 or key["space"]  # x=3, or area = 12
        return None if is_equation else key
    # The model has put the parameter's name into Chinese, as in 城市：北京.
    sole = signature.properties.get(signature.sole or "")
    description = str(sole.get("description")) if isinstance(sole, dict) else ""
    return key if not name.isascii() and name in description else None


def _read_pairs(text: str, at: int, signature: Signature) -> Input:
    """Read key=value or YAML-like pairs."""
    pairs: dict[str, Any] = {}
    end = at
    while key := _key_at(text, at, signature):
        if key["name"] in pairs or len(pairs) > len(signature.properties):
            raise Unreadable(end, AS_JSON)
        pairs[key["name"]], end = _read_pair_value(text, key.end(), signature)
        at = skip(_SEPARATOR, text, end)
    if not ends_cleanly(text, end):
        raise Unreadable(end, AS_JSON)
    _check_next_line(text, end, list(pairs)[-1])
    return Input(pairs, end)


def _read_pair_value(text: str, at: int, signature: Signature) -> tuple[Any, int]:
    """The value, and where it ends. A bare one runs to the next pair or the end of the line."""
    if text.startswith(QUOTES, at):
        return read_string(text, at, _AFTER_PAIR)
    if text.startswith(("{", "["), at):
        return scan(text, at)
    line = _bare_line(text, at, inline=False)
    for separator in _SEPARATOR.finditer(line):
        key = _key_at(line, separator.end(), signature)
        if key and (signature.parameter(key["name"]) or separator[0].startswith((",", "，"))):
            line = line[: separator.start()]
            break
    if not line or line.count("(") != line.count(")"):
        raise Unreadable(at + len(line), AS_JSON)
    value = Bare(line.rstrip(",， "))
    return value, at + len(value)
