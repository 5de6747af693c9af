"""Reads an input that has no braces or quotes round it: a line of text, or key=value pairs."""

import re
from typing import Any

from react_agent.protocols.parser.arguments import AS_JSON, Signature
from react_agent.protocols.parser.decision import CutOff, Input, Unreadable
from react_agent.protocols.parser.labels import AT_LINE_START, STOP_WORD, find_labels, fold
from react_agent.protocols.parser.markup import MARKUP, Code, first_markup
from react_agent.protocols.parser.patterns import BLANK, SPACE, line_end, skip
from react_agent.protocols.parser.scanner import Bare, scan
from react_agent.protocols.parser.strings import QUOTES, read_string

_OBJECT_WITHIN = re.compile(r"""\{\s*+(?:["'“]([^"'”]{0,64}+)(["'”])?|\Z)""")
_KEY = re.compile(
    rf"""(?:[-*] )?(?:\*\*)?["']?([^\W\d][\w-]{{0,64}}+)["']?(?:\*\*)?( ?)([=＝](?!=)|[:：](?!//)){BLANK}*+"""
)
_SEPARATOR = re.compile(rf"[,，;；&]\s*+|{BLANK}*+\n{BLANK}*+|(?<!\s){BLANK}++")
_AFTER_PAIR = re.compile(r"""[.。]?[^\S\n]*+(?:[\n<}]|\Z)|[,，;；&\s]++["']?\w++["']?\s*+[=＝:：]""")
_COMMENT = re.compile(r"(?<! ) {2,}+(?:#|//) [^\W\d]")
# In a bare value, what may be a remark or markup, or else part of the value.
_UNCLEAR = re.compile(
    r" (?:#|//) [^\W\d]| \((?:[A-Za-z']++,? ){2,20}+[\w.]++\)\Z|（[^（）]{4,80}+）\Z|\A<(\w++)>.*</\1>\Z"
)
_ENDS_IN_WORD = re.compile(r"[A-Za-z] \Z")
_HALF_SUM = re.compile(r"[\d(][\d .()+*/^×÷-]*+(?<=[+*/^×÷-])")
_BOLD = re.compile(r"\*\*([^*\s](?:[^*]|\*(?!\*))*+)\*\*")
_NOTHING_MORE = re.compile(rf"{BLANK}*+(?:[.。,，;；]|\*\*|`++)?{BLANK}*+(?:\n|\Z|[(（<\[✿#]|//|Observ)")
# A line after a bare input is a remark if it reads like one. Otherwise it may be more of the input.
_REMARK = re.compile(
    r"(?i)[*_]{0,2}(?:[(（\[<✿]|```|---|\.\.\.|…|(?:i|i'll|i'm|we|let me|let's|now|please|once|after"
    r"|wait|waiting|awaiting|next|then|note|explanation|observation|pause"
    r"|this (?:will|should|gives|is)|that gives)\b"
    r"|我(?:将|会|需要|正在|来|先|们|要)|请[稍等]|等[待到结工]|稍[等后候]"
    r"|接下来|现在|正在|然后|注[:：意]|(?:说明|备注|解释)[:：]|这样|以上"
    r"|[查得拿算]到|[^\n]{0,20}(?:结果|返回|工具)"
    r"|th(?:e|is|at) [^\n]{0,40}\b(?:will|should) |(?:Ob?|观)\s*+\Z)"
)
# These parameters take one line, so any whole sentence after that line is a remark.
_ONE_LINE = re.compile(r"(?i)(?:\w+_)?(?:query|keywords?|expression|city|location|url|path|filename|name|id)")
_SENTENCE = re.compile(r"(?m)[A-Z\u4e00-\u9fff][^\n]{3,400}[.。!！…][^\S\n]*+$")


def ends_cleanly(text: str, at: int) -> bool:
    """Whether the rest of the line is nothing that could belong to the value before it."""
    if _NOTHING_MORE.match(text, at):
        return True
    return any(label.strong for label in find_labels(text[at : at + 32])[:1] if label.start <= 2)


def ends_input(text: str, line: int) -> bool:
    """Whether the line that starts at `line` is a label, a stop word or a token."""
    label = AT_LINE_START.match(text, line)
    return bool(label or STOP_WORD.match(text, line - 1) or MARKUP.match(text, line))


def read_bare(text: str, at: int, signature: Signature | None, inline: bool) -> Input:
    """Read the rest of the line as one value, or the JSON object that some words in it introduce."""
    line = _bare_line(text, at, inline)
    for brace in _OBJECT_WITHIN.finditer(line):
        if not brace[2] or (signature and signature.parameter(brace[1])):
            return Input(*scan(text, at + brace.start()))
    if signature and not signature.properties:
        return Input(None, at + len(line))
    end = at + len(line)
    _check_next_line(text, end, signature.sole if signature else None)
    line = _COMMENT.split(line, 1)[0]
    if _UNCLEAR.search(line):
        raise Unreadable(end, AS_JSON)
    is_unfinished = line.count("(") > line.count(")") or _HALF_SUM.fullmatch(line)
    if is_unfinished and not text[end : end + 80].strip():
        raise CutOff(end)
    return Input(Bare(bold[1] if (bold := _BOLD.fullmatch(line)) else line), end)


def _bare_line(text: str, at: int, inline: bool) -> str:
    line = text[at : line_end(text, at)]
    line = line[: first_markup(line, Code(line))]
    if (end := _before_labels(line, inline)) is None:
        raise Unreadable(at + len(line), AS_JSON)
    line = line[:end]
    if leftover := STOP_WORD.search(line):
        line = line[: leftover.start()]
    return line.rstrip() if "```" in line[:-4] else line.rstrip().removesuffix("```")


def _before_labels(line: str, inline: bool) -> int | None:
    """Where the step goes on within a bare line. None if a label there may as well be part of the value."""
    # The dash keeps the value's first word from passing for the start of a line.
    labels = [label for label in find_labels(f"-{line}") if label.strong and label.inline]
    if not labels:
        return len(line)
    first, end = labels[0], labels[0].start - 1
    if inline or len(labels) > 1 or first.end > len(line.rstrip()):
        return end
    if first.kind == "action" and line[end].islower():  # "affirmative action: a history"
        return len(line)
    # "Earth Observation: a history" may be a title, but "45+55 Observation: 100" is not.
    return end if first.english and not _ENDS_IN_WORD.search(line, 0, end) else None


def _check_next_line(text: str, at: int, parameter: str | None) -> None:
    """Refuse a bare value that may go on in the lines after it."""
    following = skip(SPACE, text, at)
    newline = text.rfind("\n", at, following)
    if following == len(text) or newline < 0 or ends_input(text, newline + 1):
        return
    is_one_line = _ONE_LINE.fullmatch(parameter or "") and text[at - 1] not in ".。?？"
    is_remark = _REMARK.match(text, following) or (is_one_line and _SENTENCE.match(text, following))
    if not is_remark or text[at - 1] in ",，:：\\({[":
        raise Unreadable(at, f"an input of several lines is unclear; {AS_JSON}")


def key_at(text: str, at: int, signature: Signature) -> re.Match[str] | None:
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
    is_translated = not name.isascii() and isinstance(sole, dict) and name in str(sole.get("description"))
    return key if is_translated else None


def read_pairs(text: str, at: int, signature: Signature) -> Input | None:
    """Read key=value or YAML-like pairs, if that is what stands at `at`."""
    pairs: dict[str, Any] = {}
    end = at
    while key := key_at(text, at, signature):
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
    if not pairs:
        return None
    if not ends_cleanly(text, end):
        raise Unreadable(end, AS_JSON)
    _check_next_line(text, end, list(pairs)[-1])
    return Input(pairs, end)


def _pair_value(text: str, at: int, signature: Signature) -> Bare:
    line = _bare_line(text, at, inline=False)
    for separator in _SEPARATOR.finditer(line):
        key = key_at(line, separator.end(), signature)
        if key and (signature.parameter(key[1]) or separator[0][0] in ",，"):
            line = line[: separator.start()]
            break
    if not line or line.count("(") != line.count(")"):
        raise Unreadable(at + len(line), AS_JSON)
    return Bare(line.rstrip(",， "))
