"""Reads a call that has no ReAct label: some markup, a tool's name, and its arguments.

The arguments come in one of three shapes: JSON, nested tags, or a Python call.
"""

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

_GAP = r"\s{0,16}+"
_FENCE_OPEN = rf"```\w{{0,10}}+{_GAP}"
# Each place where a call without a label may start, or the model's turn may end.
CANDIDATE = re.compile(
    rf"""
    (?P<native> {CALL_OPEN} )                          # <tool_call>
  | (?P<turn> {NEW_TURN} )                             # <|im_start|>user
  | (?P<blob> (?:\[{_GAP})? {OBJECT.pattern} )         # JSON: an object, or a list of them
  | (?P<lead> {spelled("lead")} | < )                  # call:search, <search>
    (?= [`"']? (?P<led_name> \w[\w.-]{{0,80}}+ ) )
  | ^ {BLANK}{{0,8}}+ (?: \[ | print\( )? (?P<name> [\w.-]{{1,80}}+ )    # a name that heads a line,
    (?= [(\[]                                          # with its arguments beside it
      | {BLANK}{{0,8}}+ \n {_GAP} (?:{_FENCE_OPEN})? (?: \{{ | <arg_key> )    # or below it
    )
  | (?<!\w) (?P<phrase> \w{{1,80}}+ )                  # ChatGLM3: a name, then a fenced tool_call(
    (?= {BLANK}{{0,8}}+ \n {_GAP} {_FENCE_OPEN} tool_call\( )
    """,
    re.VERBOSE | re.MULTILINE,
)
_GLUE = re.compile(rf"(?:\s++|{spelled('glue')})*+")
_FENCE = re.compile(r"```\w*+")
_NAME = re.compile(
    r"""
    \[? ["'`]? \.?
    (?P<name> \w[\w.-]{0,200}+ )
    (?: :\d++ )?    # the call's number: functions.search:0
    ["'`]?
    """,
    re.VERBOSE,
)
_CODE_ARGUMENTS = re.compile(r"""\((?:\w++\s*+=|["'{)])""")  # (city=, ("Oslo", or ()
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')


def read_candidate(found: re.Match[str], names: Names) -> Parsed | int:
    """The decision that a `CANDIDATE` starts. If it is none, the place to read on from."""
    text = found.string
    start, end = found.span()
    if found["blob"]:
        return read_blob(text, start, names, expected=False)
    if found["native"] or (found["lead"] and names.alone(found["led_name"])):
        if is_mention(TAG.match(text, start) or found):
            return end
        is_tag = found["native"] or found["lead"] == "<"
        return replace(_read_native(text, start if is_tag else end, names), start=start)
    if found["phrase"]:
        return _read_call(text, start, end, found["phrase"], names)
    if found["name"]:
        return _read_without_markup(found, names)
    return end


def _read_without_markup(found: re.Match[str], names: Names) -> Parsed | int:
    """Read a call that is only a name at the start of a line, and its arguments."""
    text = found.string
    name = found["name"]
    start, end = found.span()
    has_brackets = text[end] in "(["
    is_known = names.alone(name) or (means_finish(name) and has_brackets)
    # A tool that is not offered counts only if the reply opens with it, and it looks like code.
    looks_like_tool = start == 0 and ("_" in name or name.endswith("工具"))
    has_arguments = text[end].isspace() or _CODE_ARGUMENTS.match(text, end)
    if not (is_known or (looks_like_tool and has_arguments)):
        return end
    decision = _read_call(text, start, end, name, names)
    goes_on = not ends_cleanly(text, decision.end) and text[decision.end] not in ")],"
    is_sentence = goes_on and has_brackets and text[decision.end - 1] in ")]"
    if not is_sentence:
        return decision
    if isinstance(decision.outcome, str):  # the answer may go on past its bracket
        return replace(decision, outcome=Problem("no_decision"))
    return decision.end


def _read_native(text: str, start: int, names: Names) -> Parsed:
    """Read the call whose markup opens at `start`."""
    at = start
    while True:  # Step over markup until a tag names the tool, or the markup ends.
        at = skip(_GLUE, text, at)
        tag = TAG.match(text, at)
        if tag:
            if tag["closes"]:
                return Parsed(Problem("no_decision"), start, at)
            name = tag["word"] if names.alone(tag["word"]) else tag["name"]
            if name:
                return _read_call(text, start, tag.end(), name, names, tag)
        markup = tag or OPENING.match(text, at) or _FENCE.match(text, at)
        if not markup:
            break
        at = markup.end()
    if named := _NAME.match(text, at):
        return _read_call(text, start, named.end(), named["name"].removesuffix(".call"), names)
    found = read_blob(text, at, names, expected=True) if text.startswith(("{", "["), at) else at
    if isinstance(found, int):
        return Parsed(Problem("cut_off" if found == len(text) else "no_decision"), start, found)
    return replace(found, start=start)


def _read_call(
    text: str, start: int, at: int, name: str, names: Names, tag: re.Match[str] | None = None
) -> Parsed:
    """Read the call that opens at `start`, whose name ends at `at`. `tag` gave the name, if any."""
    tool = names.find(name)
    if not tool:
        return _read_unknown_call(text, start, at, name)
    signature = Signature(tool, names.restorer)
    try:
        given = Input({}, at) if tag and tag["empty"] else _read_arguments(text, at, signature)
    except Unreadable as error:
        return error.decision(start, tool.name)
    if tag and not given.value:
        given = given._replace(value=_attributes_of(tag, name, signature))
    return Parsed(signature.bind(given), start, given.end)


def _read_unknown_call(text: str, start: int, at: int, name: str) -> Parsed:
    """A name that is no tool's may give the answer, as in Finish[42]."""
    if means_finish(name) and text.startswith(("(", "["), at):
        try:
            given = read_brackets(text, at, None)
        except Unreadable as error:
            return error.decision(start, "finish")
        return Parsed(finish_with(given), start, given.end)
    problem = Problem("cut_off") if at == len(text) else Problem("unknown_tool", name)
    return Parsed(problem, start, at)


def _read_arguments(text: str, at: int, signature: Signature) -> Input:
    body = skip(_GLUE, text, at)
    if body == at and text.startswith(("(", "["), at):
        return read_brackets(text, at, signature)
    if text.startswith(("{", "```"), body):
        return read_input(text, body, signature)
    return read_elements(text, body, signature)


def _attributes_of(tag: re.Match[str], name: str, signature: Signature) -> dict[str, Bare]:
    """The arguments in a tag such as <search query="owls"/>, less the call's name and number."""
    attributes = _ATTRIBUTE.findall(tag.string, tag.end("word"), tag.end())
    return {
        key: Bare(html.unescape(value))
        for key, value in attributes
        if value != name and (signature.parameter(key) or key not in ("id", "index"))
    }
