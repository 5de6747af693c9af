"""Calls with no ReAct label: native markup, a JSON blob, or a tool's name at the head of a line."""

import re

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.bare import ends_cleanly
from react_agent.protocols.parser.blobs import OBJECT, finish_with, read_blob
from react_agent.protocols.parser.decision import Parsed, Unreadable
from react_agent.protocols.parser.inputs import read_brackets, read_input
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.markup import CALL_OPEN, NEW_TURN, is_mention
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.native import read_native
from react_agent.protocols.parser.patterns import BLANK
from react_agent.run.reading import Problem

CANDIDATE = re.compile(
    rf"(?m)(?P<native>{CALL_OPEN}|(?<=<\|assistant\|>)(?=\w++\n[{{`])|\bfunctools(?=\[\{{))"
    rf"|(?P<turn>{NEW_TURN})|(?P<blob>(?:\[\s{{0,16}}+)?{OBJECT.pattern})"
    rf"|^{BLANK}{{0,8}}+(?:\[|print\()?(?P<name>[\w.-]{{1,80}}+)"
    rf"(?:(?P<call>(?=[(\[]))|(?={BLANK}{{0,8}}+\n\s{{0,16}}+"
    rf"(?:```\w{{0,10}}+\s{{0,16}}+)?(?:\{{|tool_call\(|<arg_key>)))"
)
_KEYWORD = re.compile(r"""\((?:\w++\s*+=|["'{)])""")
_ELEMENTS = re.compile(r"\s*+<arg_key>")
CHATGLM_CALL = re.compile(r"\s{0,16}+```\w*+\s*+tool_call\(")


def read_candidate(found: re.Match[str], names: Names) -> Parsed | int:
    """The decision that a `CANDIDATE` starts. If it is none, the place to read on from."""
    text, start = found.string, found.start()
    if found["turn"]:
        return found.end()
    if found["blob"]:
        return read_blob(text, start, names, expected=False)
    if found["native"] is not None:
        at = found.end() if found["native"] == "functools" else start
        return found.end() + 1 if is_mention(found) else read_native(text, at, names)
    name, at = found["name"], found.end()
    tool = names.alone(name.removeprefix("functions.").removeprefix("default_api."))
    is_call = found["call"] is not None
    if is_call and fold(name) in ("finish", "finalanswer") and not tool:
        return _read_finish(text, start, at)
    if not tool:
        is_name = start == 0 and ("_" in name or name.endswith("工具"))
        if CHATGLM_CALL.match(text, at) or (is_name and (not is_call or _KEYWORD.match(text, at))):
            return Parsed(Problem("unknown_tool", name), start, at)
        return at
    if _ELEMENTS.match(text, at):
        return read_native(text, start, names)
    signature = Signature(tool)
    try:
        given = read_brackets(text, at, signature) if is_call else read_input(text, at, signature)
    except Unreadable as error:
        return error.decision(start, tool.name)
    if is_call and not ends_cleanly(text, given.end) and text[given.end] not in ")],":
        return given.end  # a sentence about the call
    return Parsed(signature.bind(given.value, given.positional), start, given.end)


def _read_finish(text: str, start: int, at: int) -> Parsed:
    try:
        given = read_brackets(text, at, None)
        if not ends_cleanly(text, given.end):
            raise Unreadable(given.end)
    except Unreadable as error:
        return error.decision(start, "finish")
    return Parsed(finish_with(given.value, given.positional), start, given.end)
