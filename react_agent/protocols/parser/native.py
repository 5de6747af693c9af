"""Reads a call that has no ReAct label: some markup, a tool's name, and arguments in one of three shapes."""

import html
import re
from dataclasses import replace

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.base import BLANK, Input, Parsed, Unreadable, skip
from react_agent.protocols.parser.blobs import OBJECT, finish_with, read_blob
from react_agent.protocols.parser.elements import TAG, read_elements
from react_agent.protocols.parser.families import spelled
from react_agent.protocols.parser.inputs import ends_cleanly, read_brackets, read_input
from react_agent.protocols.parser.markup import (
    CALL_OPEN,
    NEW_TURN,
    OPENING,
    is_mention,
)
from react_agent.protocols.parser.names import Names, means_finish
from react_agent.run.reading import Problem
from react_agent.support.exact_json import Bare

_CHATGLM = r"\s{0,16}+```\w{0,10}+\s{0,16}+tool_call\("
CANDIDATE = re.compile(
    rf"(?m)(?P<native>{CALL_OPEN})|(?P<turn>{NEW_TURN})|(?P<blob>(?:\[\s{{0,16}}+)?{OBJECT.pattern})"
    rf"|(?P<lead>{spelled('lead')}|<)(?=[`\"']?(?P<led>\w[\w.-]{{0,80}}+))"
    rf"|^{BLANK}{{0,8}}+(?:\[|print\()?(?P<name>[\w.-]{{1,80}}+)"
    rf"(?=[(\[]|{BLANK}{{0,8}}+\n\s{{0,16}}+(?:```\w{{0,10}}+\s{{0,16}}+)?(?:\{{|<arg_key>))"
    rf"|(?<!\w)(?P<phrase>\w{{1,80}}+)(?={BLANK}{{0,8}}+\n{_CHATGLM})"
)
_GLUE = re.compile(rf"(?:\s++|{spelled('glue')})*+")
_FENCE = re.compile(r"```\w*+")
_NAME = re.compile(r"""\[?["'`]?\.?(\w[\w.-]{0,200}+)(?::\d++)?["'`]?""")
_KEYWORD = re.compile(r"""\((?:\w++\s*+=|["'{)])""")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')


def read_candidate(found: re.Match[str], names: Names) -> Parsed | int:
    """The decision that a `CANDIDATE` starts. If it is none, the place to read on from."""
    text, start, at = found.string, found.start(), found.end()
    if found["blob"]:
        return read_blob(text, start, names, expected=False)
    if found["native"] or (found["lead"] and names.alone(found["led"])):
        if is_mention(TAG.match(text, start) or found):
            return at
        opens = start if found["lead"] in (None, "<") else at
        return replace(_read_native(text, opens, names), start=start)
    if phrase := found["phrase"]:
        return _read_call(text, start, at, phrase, names)
    if not (name := found["name"]):
        return at
    is_known = names.alone(name) or (means_finish(name) and text[at] in "([")
    is_name = start == 0 and ("_" in name or name.endswith("工具"))
    if not (is_known or (is_name and (text[at].isspace() or _KEYWORD.match(text, at)))):
        return at
    decision = _read_call(text, start, at, name, names)
    goes_on = not ends_cleanly(text, decision.end) and text[decision.end] not in ")],"
    is_sentence = goes_on and text[at] in "([" and text[decision.end - 1] in ")]"
    if is_sentence and isinstance(decision.outcome, str):  # the answer may go on past its bracket
        return replace(decision, outcome=Problem("no_decision"))
    return decision.end if is_sentence else decision


def _read_native(text: str, start: int, names: Names) -> Parsed:
    """Read the call whose markup opens at `start`."""
    at = start
    while True:
        at = skip(_GLUE, text, at)
        if (tag := TAG.match(text, at)) and tag["closes"]:
            return Parsed(Problem("no_decision"), start, at)
        if tag and (name := tag["word"] if names.alone(tag["word"]) else tag["name"]):
            return _read_call(text, start, tag.end(), name, names, tag)
        if not (piece := tag or OPENING.match(text, at) or _FENCE.match(text, at)):
            break
        at = piece.end()
    if named := _NAME.match(text, at):
        return _read_call(text, start, named.end(), named[1].removesuffix(".call"), names)
    found = read_blob(text, at, names, expected=True) if text.startswith(("{", "["), at) else at
    if isinstance(found, int):
        return Parsed(Problem("cut_off" if found == len(text) else "no_decision"), start, found)
    return replace(found, start=start)


def _read_call(
    text: str, start: int, at: int, name: str, names: Names, tag: re.Match[str] | None = None
) -> Parsed:
    """Read a name's arguments: a Python call, JSON, or nested tags. `tag` gave the name, if any did."""
    tool = names.find(name)
    try:
        if not tool and means_finish(name) and text.startswith(("(", "["), at):
            given = read_brackets(text, at, None)
            return Parsed(finish_with(given), start, given.end)
        if not tool:
            return Parsed(
                Problem("cut_off") if at == len(text) else Problem("unknown_tool", name), start, at
            )
        signature = Signature(tool, names.restorer)
        if tag and tag["empty"]:
            given = Input({}, at)
        elif (body := skip(_GLUE, text, at)) == at and text.startswith(("(", "["), at):
            given = read_brackets(text, at, signature)
        else:
            read = read_input if text.startswith(("{", "```"), body) else read_elements
            given = read(text, body, signature)
    except Unreadable as error:
        return error.decision(start, tool.name if tool else "finish")
    if tag and not given.value:  # as in <search query="owls"/>
        pairs = _ATTRIBUTE.findall(tag[0], tag.end("word") - tag.start())
        own = [
            (k, v)
            for k, v in pairs
            if v != name and (signature.parameter(k) or k not in ("id", "index"))
        ]
        given = given._replace(value={key: Bare(html.unescape(value)) for key, value in own})
    return Parsed(signature.bind(given), start, given.end)
