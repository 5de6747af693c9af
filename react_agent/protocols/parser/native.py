"""Calls in a model family's own markup: tags, then a name, then JSON, call syntax or parameter elements."""

import re
from typing import Any

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.blobs import outcome_of, read_blob
from react_agent.protocols.parser.decision import CutOff, Input, Parsed, Unreadable
from react_agent.protocols.parser.inputs import read_brackets, read_input
from react_agent.protocols.parser.markup import CALL_OPEN
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.patterns import SPACE, skip
from react_agent.protocols.parser.scanner import Bare, scan
from react_agent.run.reading import Problem

OPENING = re.compile(CALL_OPEN)

_DSML = r"(?:[|｜]DSML[|｜])?"
_SEP = r"<[|｜]tool[▁_]sep[|｜]>"
_BEFORE_NAME = re.compile(
    rf"(?:\s++|{CALL_OPEN}|<\|plugin\|>|```\w*+|call:|to=|name\s*+=|=|<(?:tool_)?name>)*+"
)
_NAME = re.compile(r"""\[?["']?(?:functions\.)?([\w.-]{1,200}+)(?::\d++)?["']?""")
_BEFORE_INPUT = re.compile(
    rf"(?:\s++|>|{_SEP}|<\|(?:tool_call_argument_begin|message)\|>|(?:<\|constrain\|>)?json|\[CALL_ID\]\w*+|\[ARGS\]"
    r"|</(?:tool_)?name>|</?(?:arguments|parameters)>)*+"
)
_PARAMETER = re.compile(
    rf"""<arg_key>\s*+(?P<key>[^<\s]++)\s*+</arg_key>\s*+<arg_value>"""
    rf"""|<(?P<tag>{_DSML}parameter)(?:=|\s++name\s*+=\s*+)["']?(?P<name>[^"'>\s]++)[^<>]{{0,40}}+>"""
)
_CLOSING = re.compile(
    r"(?:</(?:arguments|parameters)>\s*+)?(?:</[^<>\s]{1,40}>|<[|｜][\w▁]{0,30}end[|｜]>|<\w{1,20}\|>)"
)


def read_native(text: str, start: int, names: Names) -> Parsed:
    """Read the call whose markup opens at `start`."""
    at = skip(_BEFORE_NAME, text, start)
    name = _NAME.match(text, at)
    if not name and text.startswith(("{", "["), at):
        found = read_blob(text, at, names, expected=True)
        if isinstance(found, int):
            return Parsed(Problem("no_decision"), start, found)
        found.start = start
        return found
    if not name:
        return Parsed(Problem("no_decision" if _CLOSING.search(text, at) else "cut_off"), start, at)
    tool = names.find(name[1].removesuffix(".call"))
    try:
        given = _read_arguments(text, name.end(), Signature(tool) if tool else None)
    except Unreadable as error:
        return error.decision(start, name[1])
    outcome = outcome_of(names, tool.name if tool else name[1], given.value, given.positional)
    return Parsed(outcome, start, given.end)


def _read_arguments(text: str, at: int, signature: Signature | None) -> Input:
    if text.startswith("(", at):
        return read_brackets(text, at, signature)
    at = skip(_BEFORE_INPUT, text, at)
    if text.startswith(("{", "```"), at):
        return read_input(text, at, signature)
    values: dict[str, Any] = {}
    while parameter := _PARAMETER.match(text, at):
        key = parameter["key"] or parameter["name"]
        values[key], at = _read_element(text, parameter, bool(signature and signature.takes(key, "string")))
    # Only the closing tag shows that no more parameters were to come.
    if not (closing := _CLOSING.match(text, at)):
        raise Unreadable(at) if _CLOSING.search(text, at) else CutOff(len(text))
    return Input(values, closing.end())


def _read_element(text: str, opening: re.Match[str], is_text: bool) -> tuple[Any, int]:
    closing = f"</{opening['tag'] or 'arg_value'}>"
    end = text.find(closing, opening.end())
    if end < 0:
        raise CutOff(len(text), left_open=True)
    body = text[opening.end() : end]
    if _PARAMETER.search(body):
        raise Unreadable(end, "a parameter is not closed")
    value: Any = body.removeprefix("\n").removesuffix("\n")
    if not is_text and 'string="true"' not in opening[0]:
        value = Bare(body.strip())
        if value.startswith(("{", "[")) and (scanned := scan(value, 0))[1] == len(value):
            value = scanned[0]
    return value, skip(SPACE, text, end + len(closing))
