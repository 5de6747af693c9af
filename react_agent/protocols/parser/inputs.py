"""Reads an action's input: JSON, a quoted or bare string, key=value pairs, a fence, or call syntax."""

import re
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
from react_agent.protocols.parser.labels import AT_LINE_START, STOP_WORD, find_labels, fold
from react_agent.protocols.parser.markup import MARKUP, Code
from react_agent.protocols.parser.scanner import OPENERS, Scanner, scan
from react_agent.protocols.parser.strings import QUOTES, read_string, unescape
from react_agent.support.exact_json import Bare

BRACKETS = {"(": ")", "（": "）", "[": "]", "【": "】"}

_FENCE = re.compile(r"(`{3,}+|~{3,}+)(?:[\w+-]*+(?=[ \r]*+[\n{]|\Z))?\s*+")
_BEFORE_OBJECT = re.compile(
    r"""(?:\*{1,2}|`{1,2}|json\s*+|["'(]|<[a-z_]{1,12}>\s*+)(?=\{\s*+(?:["'“]|\Z))"""
)
_CALL = re.compile(r"[\w.]{0,80}+(?=[(\[])")
_ARGUMENTS = re.compile(r"""\s*+(?:["'“‘{\[]|[^\W\d]\w*+\s*+(?:[=＝](?!=)|:\s*+["'\d]))""")
_DASH = re.compile(r" ++[-–—]++>? ")
_NAMED_LATER = re.compile(r"[,，]\s*+(\w++)\s*+=")
_OBJECT_WITHIN = re.compile(r"""\{\s*+(?:["'“]([^"'”]{0,64}+)(["'”])?|\Z)""")
_KEY = re.compile(
    rf"""(?:[-*] )?(?:\*\*)?["']?([^\W\d][\w-]{{0,64}}+)["']?(?:\*\*)?( ?)([=＝](?!=)|[:：](?!//)){BLANK}*+"""
)
_SEPARATOR = re.compile(rf"[,，;；&]\s*+|{BLANK}*+\n{BLANK}*+|(?<!\s){BLANK}++")
_AFTER_PAIR = re.compile(
    r"""[.。]?[^\S\n]*+(?:[\n<}]|\Z)|[,，;；&\s]++["']?\w++["']?\s*+[=＝:：]"""
)
_COMMENT = re.compile(r"(?<! ) {2,}+(?:#|//) [^\W\d]")
# In a bare value, what may be a remark or markup, or else part of the value.
_UNCLEAR = re.compile(
    r" (?:#|//) [^\W\d]| \((?:[A-Za-z']++,? ){2,20}+[\w.]++\)\Z|（[^（）]{4,80}+）\Z|\A<(\w++)>.*</\1>\Z"
)
_ENDS_IN_WORD = re.compile(r"[A-Za-z] \Z")
_HALF_SUM = re.compile(r"[\d(][\d .()+*/^×÷-]*+(?<=[+*/^×÷-])")
_BOLD = re.compile(r"\*\*([^*\s](?:[^*]|\*(?!\*))*+)\*\*")
_NOTHING_MORE = re.compile(
    rf"{BLANK}*+(?:[.。,，;；]|\*\*|`++)?{BLANK}*+(?:\n|\Z|[(（<\[✿#]|//|Observ)"
)
# A line after a bare input is a remark if it reads like one. Otherwise it may be more of the input.
REMARK = re.compile(
    r"(?i)[*_]{0,2}(?:[(（\[<✿]|```|---|\.\.\.|…|(?:i|i'll|i'm|we|let me|let's|now|please|once|after"
    r"|wait|waiting|awaiting|next|then|note|explanation|observation|pause"
    r"|this (?:will|should|gives|is)|that gives)\b"
    r"|我(?:将|会|需要|正在|来|先|们|要)|请[稍等]|等[待到结工]|稍[等后候]"
    r"|接下来|现在|正在|然后|注[:：意]|(?:说明|备注|解释)[:：]|这样|以上"
    r"|[查得拿算]到|[^\n]{0,20}(?:结果|返回|工具)"
    r"|th(?:e|is|at) [^\n]{0,40}\b(?:will|should) |(?:Ob?|观)\s*+\Z)"
)
# These parameters take one line, so any whole sentence after that line is a remark.
_ONE_LINE = re.compile(
    r"(?i)(?:\w+_)?(?:query|keywords?|expression|city|location|url|path|filename|name|id)"
)
_SENTENCE = re.compile(r"(?m)[A-Z\u4e00-\u9fff][^\n]{3,400}[.。!！…][^\S\n]*+$")


def read_input(text: str, at: int, signature: Signature | None, *, inline: bool = False) -> Input:
    """Read the input that starts at `at`. `inline` says that the step is written on one line."""
    start = skip(SPACE, text, at)
    if start == len(text) or (
        "\n" in text[at:start] and _ends_input(text, text.rindex("\n", at, start) + 1)
    ):
        return Input(None, at)
    if fence := _FENCE.match(text, start):
        return _fenced(text, fence, signature)
    start = skip(_BEFORE_OBJECT, text, start)
    if text.startswith('{\\"', start):
        end = line_end(text, start)
        return Input(unescape(text[start:end], end), end)
    if signature and (call := _own_call(text, start, signature)):
        return read_brackets(text, call.end(), signature)
    if signature and _key_at(text, start, signature):
        return _read_pairs(text, start, signature)
    return _delimited(text, start) or _read_bare(text, start, signature, inline)


def read_brackets(text: str, at: int, signature: Signature | None) -> Input:
    """Read what call syntax puts between brackets, as in search("x", max_results=2) or Finish[42]."""
    inside = at + 1
    is_answer = not signature and text[at] == "[" and not text.startswith(QUOTES, inside)
    if is_answer or not _ARGUMENTS.match(text, inside):
        end = _closing(text, at)
        named = signature and any(
            signature.parameter(key) for key in _NAMED_LATER.findall(text, inside, end)
        )
        if not signature or (signature.sole and not named) or not signature.properties:
            return Input(Bare(text[inside : end - 1].strip()), end)
    return Scanner(text, inside).arguments()


def _own_call(text: str, at: int, signature: Signature) -> re.Match[str] | None:
    """The start of an input that is written as a call of the tool itself."""
    call = _CALL.match(text, at)
    is_own = call and fold(call[0]) in (fold(signature.tool.name), "toolcall", "dict")
    return (
        call if is_own or (text.startswith("(", at) and _key_at(text, at + 1, signature)) else None
    )


def _closing(text: str, at: int) -> int:
    depth = 0
    for bracket in re.compile(f"[{re.escape(text[at] + BRACKETS[text[at]])}]").finditer(text, at):
        if not (depth := depth + (1 if bracket[0] == text[at] else -1)):
            return bracket.end()
    raise CutOff(len(text), left_open=True)


def _fenced(text: str, fence: re.Match[str], signature: Signature | None) -> Input:
    start = fence.end()
    if text.startswith(("{", "｛"), start):
        value, end = scan(text, start)
        closing = skip(SPACE, text, end)
        return Input(value, closing + len(fence[1]) if text.startswith(fence[1], closing) else end)
    if (close := text.find(fence[1], start)) < 0:
        raise CutOff(len(text), left_open=True)
    body, end = text[start:close].rstrip(), close + len(fence[1])
    is_shaped = signature and (_own_call(body, 0, signature) or _key_at(body, 0, signature))
    if is_shaped or ("\n" not in body and body.startswith(('"', "["))):
        return read_input(body, 0, signature)._replace(end=end)
    return Input(Bare(body), end)


def _delimited(text: str, at: int) -> Input | None:
    """Read an object, a list or a quoted string. None if it is only the start of a bare string."""
    if text[at] in OPENERS:
        value, end = scan(text, at)
        return Input(value, end) if isinstance(value, dict) or ends_cleanly(text, end) else None
    if not text.startswith(QUOTES, at):
        return None
    value, end = read_string(text, at)
    if ends_cleanly(text, end):
        return Input(value, end)
    if (
        text[end] != " "
        or _DASH.match(text, end)
        or text.count(text[at], at, line_end(text, end)) % 2
    ):
        raise Unreadable(end, AS_JSON)
    return None


def ends_cleanly(text: str, at: int) -> bool:
    """Whether the rest of the line is nothing that could belong to the value before it."""
    labels = (label for label in find_labels(text[at : at + 32])[:1] if label.start <= 2)
    return bool(_NOTHING_MORE.match(text, at)) or any(label.strong for label in labels)


def _ends_input(text: str, line: int) -> bool:
    """Whether the line that starts at `line` is a label, a stop word or a token."""
    label = AT_LINE_START.match(text, line)
    return bool(label or STOP_WORD.match(text, line - 1) or MARKUP.match(text, line))


def _read_bare(text: str, at: int, signature: Signature | None, inline: bool) -> Input:
    """Read the rest of the line as one value, or the JSON object that some words in it introduce."""
    line = _bare_line(text, at, inline)
    for brace in _OBJECT_WITHIN.finditer(line):
        if not brace[2] or (signature and signature.parameter(brace[1])):
            return Input(*scan(text, at + brace.start()))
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
    return Input(Bare(bold[1] if (bold := _BOLD.fullmatch(line)) else line), end)


def _bare_line(text: str, at: int, inline: bool) -> str:
    line = text[at : at + Code(text[at : line_end(text, at)]).first_markup()]
    # The dash keeps the value's first word from passing for the start of a line.
    if labels := [label for label in find_labels(f"-{line}") if label.strong and label.inline]:
        # "Earth Observation: a history" may be a title, but "45+55 Observation: 100" is not.
        first, *others = labels
        may_be_title = not first.english or _ENDS_IN_WORD.search(line, 0, first.start - 1)
        if may_be_title and not (inline or others or first.end > len(line.rstrip())):
            raise Unreadable(at + len(line), AS_JSON)
        line = line[: first.start - 1]
    line = STOP_WORD.sub("", line)
    return line.rstrip() if "```" in line[:-4] else line.rstrip().removesuffix("```")


def _check_next_line(text: str, at: int, parameter: str | None) -> None:
    """Refuse a bare value that may go on in the lines after it."""
    following = skip(SPACE, text, at)
    newline = text.rfind("\n", at, following)
    if following == len(text) or newline < 0 or _ends_input(text, newline + 1):
        return
    is_one_line = _ONE_LINE.fullmatch(parameter or "") and text[at - 1] not in ".。?？"
    is_remark = REMARK.match(text, following) or (is_one_line and _SENTENCE.match(text, following))
    if not is_remark or text[at - 1] in ",，:：\\({[":
        raise Unreadable(at, f"an input of several lines is unclear; {AS_JSON}")


def _key_at(text: str, at: int, signature: Signature) -> re.Match[str] | None:
    """An argument's name, right or wrong. The start of a text such as "site:a.org" is not one."""
    if not (key := _KEY.match(text, at)):
        return None
    name, spaced, sign = key.groups()
    if signature.parameter(name) or fold(name) in ("input", "args"):
        return key
    if sign in "=＝":
        return key if len(name) > 1 and not spaced else None
    # The model has put the parameter's name into Chinese, as in 城市：北京.
    sole = signature.properties.get(signature.sole or "")
    is_translated = (
        not name.isascii() and isinstance(sole, dict) and name in str(sole.get("description"))
    )
    return key if is_translated else None


def _read_pairs(text: str, at: int, signature: Signature) -> Input:
    """Read key=value or YAML-like pairs."""
    pairs: dict[str, Any] = {}
    end = at
    while key := _key_at(text, at, signature):
        if key[1] in pairs or len(pairs) > len(signature.properties):
            raise Unreadable(end, AS_JSON)
        if text.startswith(QUOTES, key.end()):
            pairs[key[1]], end = read_string(text, key.end(), _AFTER_PAIR)
        elif text.startswith(("{", "["), key.end()):
            pairs[key[1]], end = scan(text, key.end())
        else:
            pairs[key[1]] = _pair_value(text, key.end(), signature)
            end = key.end() + len(pairs[key[1]])
        at = skip(_SEPARATOR, text, end)
    if not ends_cleanly(text, end):
        raise Unreadable(end, AS_JSON)
    _check_next_line(text, end, list(pairs)[-1])
    return Input(pairs, end)


def _pair_value(text: str, at: int, signature: Signature) -> Bare:
    line = _bare_line(text, at, inline=False)
    for separator in _SEPARATOR.finditer(line):
        key = _key_at(line, separator.end(), signature)
        if key and (signature.parameter(key[1]) or separator[0][0] in ",，"):
            line = line[: separator.start()]
            break
    if not line or line.count("(") != line.count(")"):
        raise Unreadable(at + len(line), AS_JSON)
    return Bare(line.rstrip(",， "))
