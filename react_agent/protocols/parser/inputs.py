"""Reads an action's input: JSON, a quoted or bare string, key=value pairs, a fence, or call syntax."""

import re

from react_agent.protocols.parser.arguments import AS_JSON, Signature
from react_agent.protocols.parser.bare import ends_cleanly, ends_input, key_at, read_bare, read_pairs
from react_agent.protocols.parser.decision import CutOff, Input, Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.patterns import ANYWHERE, SPACE, line_end, skip
from react_agent.protocols.parser.scanner import OPENERS, Bare, scan, scan_arguments
from react_agent.protocols.parser.strings import QUOTES, read_string, unescape
from react_agent.run.reading import Call, Problem
from react_agent.toolkit.toolbox import Toolbox

BRACKETS = {"(": ")", "（": "）", "[": "]", "【": "】"}

_FENCE = re.compile(r"(`{3,}+|~{3,}+)(?:[\w+-]*+(?=[ \r]*+[\n{]|\Z))?\s*+")
_BEFORE_OBJECT = re.compile(r"""(?:\*{1,2}|`{1,2}|json\s*+|["'(]|<[a-z_]{1,12}>\s*+)(?=\{\s*+(?:["'“]|\Z))""")
_CALL = re.compile(r"([\w.]{1,80}+)(?=[(\[])")
_ARGUMENTS = re.compile(r"""\s*+(?:["'“‘{\[]|[^\W\d]\w*+\s*+(?:[=＝](?!=)|:\s*+["'\d]))""")
_DASH = re.compile(r" ++[-–—]++>? ")
_NAMED_LATER = re.compile(r"[,，]\s*+(\w++)\s*+=")


def read_call(tools: Toolbox, name: str, arguments: str) -> Call | Problem:
    """Read a native tool call from its name and its raw argument text."""
    if not (tool := Names(tools).find(name)):
        return Problem("unknown_tool", name)
    signature = Signature(tool)
    try:
        found = read_input(arguments, 0, signature)
    except Unreadable as error:
        return error.problem(tool.name)
    return signature.bind(found.value, found.positional)


def read_input(text: str, at: int, signature: Signature | None, *, inline: bool = False) -> Input:
    """Read the input that starts at `at`. `inline` says that the step is written on one line."""
    start = skip(SPACE, text, at)
    if start == len(text) or ("\n" in text[at:start] and ends_input(text, text.rindex("\n", at, start) + 1)):
        return Input(None, at)
    if fence := _FENCE.match(text, start):
        return _fenced(text, fence, signature)
    start = skip(_BEFORE_OBJECT, text, start)
    if text.startswith('{\\"', start):
        end = line_end(text, start)
        return Input(unescape(text[start:end], end), end)
    if signature and (call := _own_call(text, start, signature)):
        return read_brackets(text, call.end(), signature)
    if signature and text[start] == "(" and key_at(text, start + 1, signature):
        return read_brackets(text, start, signature)
    if signature and (pairs := read_pairs(text, start, signature)):
        return pairs
    return _delimited(text, start) or read_bare(text, start, signature, inline)


def read_brackets(text: str, at: int, signature: Signature | None) -> Input:
    """Read what call syntax puts between brackets, as in search("x", max_results=2) or Finish[42]."""
    inside = at + 1
    is_answer = not signature and text[at] == "[" and not text.startswith(QUOTES, inside)
    if is_answer or not _ARGUMENTS.match(text, inside):
        end = _closing(text, at)
        named = signature and any(signature.parameter(key) for key in _NAMED_LATER.findall(text, inside, end))
        if not signature or (signature.sole and not named) or not signature.properties:
            return Input(Bare(text[inside : end - 1].strip()), end)
    try:
        positional, keywords, end = scan_arguments(text, inside)
    except Unreadable:
        # In Finish["Dune" is the title] the quotes are part of the text.
        if text[at] != "[" or not _is_quoted_phrase(text, inside):
            raise
        end = _closing(text, at)
        return Input(Bare(text[inside : end - 1]), end)
    return Input(keywords, end, tuple(positional))


def _own_call(text: str, at: int, signature: Signature) -> re.Match[str] | None:
    """The start of an input that is written as a call of the tool itself."""
    call = _CALL.match(text, at)
    return call if call and fold(call[1]) in (fold(signature.tool.name), "toolcall", "dict") else None


def _is_quoted_phrase(text: str, at: int) -> bool:
    if not text.startswith(QUOTES, at):
        return False
    _, end = read_string(text, at, ANYWHERE)
    return end < len(text) and text[end] not in ",，)）]"


def _closing(text: str, at: int) -> int:
    depth = 0
    pair = f"{text[at]}{BRACKETS[text[at]]}"
    for bracket in re.compile(f"[{re.escape(pair)}]").finditer(text, at):
        depth += 1 if bracket[0] == pair[0] else -1
        if not depth:
            return bracket.end()
    raise CutOff(len(text), left_open=True)


def _fenced(text: str, fence: re.Match[str], signature: Signature | None) -> Input:
    start = fence.end()
    if text.startswith(("{", "｛"), start):
        value, end = scan(text, start)
        closing = skip(SPACE, text, end)
        return Input(value, closing + len(fence[1]) if text.startswith(fence[1], closing) else end)
    close = text.find(fence[1], start)
    if close < 0:
        raise CutOff(len(text), left_open=True)
    body, end = text[start:close].rstrip(), close + len(fence[1])
    is_shaped = signature and (_own_call(body, 0, signature) or key_at(body, 0, signature))
    if is_shaped or ("\n" not in body and body.startswith(('"', "["))):
        return read_input(body, 0, signature)._replace(end=end)
    return Input(Bare(body), end)


def _delimited(text: str, at: int) -> Input | None:
    """Read an object, a list or a quoted string. None if it is only the start of a bare string."""
    if text[at] in OPENERS:
        value, end = scan(text, at)
        return Input(value, end) if isinstance(value, dict) or ends_cleanly(text, end) else None
    if text[at] == "`":  # code has no escapes
        if (end := text.find("`", at + 1) + 1) <= at + 2:
            raise CutOff(len(text), left_open=True)
        return Input(Bare(text[at + 1 : end - 1]), end) if ends_cleanly(text, end) else None
    if not text.startswith(QUOTES, at):
        return None
    value, end = read_string(text, at, ANYWHERE)
    if ends_cleanly(text, end):
        return Input(value, end)
    if text[end] != " " or _DASH.match(text, end) or text.count(text[at], at, line_end(text, end)) % 2:
        raise Unreadable(end, AS_JSON)
    return None
