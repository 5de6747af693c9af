"""Reads a call that has no ReAct label: some markup, a tool's name, and arguments in one of three shapes."""

import html
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.base import BLANK, SPACE, CutOff, Input, Parsed, Unreadable, skip
from react_agent.protocols.parser.blobs import OBJECT, finish_with, read_blob
from react_agent.protocols.parser.families import spelled
from react_agent.protocols.parser.inputs import ends_cleanly, read_brackets, read_input
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.markup import (
    CALL_OPEN,
    CLOSES,
    NEW_TURN,
    OPENING,
    OPENS,
    is_mention,
)
from react_agent.protocols.parser.names import Names, means_finish
from react_agent.protocols.parser.scanner import scan
from react_agent.run.reading import Problem
from react_agent.support.exact_json import Bare
from react_agent.toolkit.schema import Schema, flatten, json_types, properties_of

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

# Arguments that are written as nested tags, such as <parameter name="city">Oslo</parameter>.
_TAG = re.compile(
    rf"(?P<mark>(?P<closes>{CLOSES})|{OPENS})(?P<word>\w[\w:.|-]{{0,80}}+)"
    r"""(?:(?P<sign>=|\s++(?:name|tool|key) ?= ?)["']?(?P<name>[^"'<>\s]{1,200}+)["']?)?"""
    r"""(?P<attributes>(?:\s++[\w-]++="[^"<>]{0,999}+"){0,20}+)\s*+(?P<empty>/)?(?:>|<\|sep\|>)"""
)
_CALL_WORD = re.compile("(?i)call|invoke|function|tool")
_END_TOKEN = re.compile(r"<[|｜][\w▁]{0,30}end[|｜]>")
_TYPE = re.compile(r'(?:string|type)="(?:(?P<text>true|string)|\w+)"')
_CDATA = re.compile(r"(?s)\s*+<!\[CDATA\[(.*?)\]\]>(?!<!\[CDATA\[)\s*+")
_MAX_DEPTH = 8


def read_candidate(found: re.Match[str], names: Names) -> Parsed | int:
    """The decision that a `CANDIDATE` starts. If it is none, the place to read on from."""
    text, start, at = found.string, found.start(), found.end()
    if found["blob"]:
        return read_blob(text, start, names, expected=False)
    if found["native"] or (found["lead"] and names.alone(found["led"])):
        if is_mention(_TAG.match(text, start) or found):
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
        if (tag := _TAG.match(text, at)) and tag["closes"]:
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
            read = read_input if text.startswith(("{", "```"), body) else _read_elements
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


def _read_elements(text: str, at: int, signature: Signature) -> Input:
    """Read a call's arguments, and the tag that closes it: only that shows that no more were to come."""
    pairs, at = _read_siblings(text, at, signature, signature.schema, 0)
    if not (end := _end_of_call(text, at, signature)):
        ends_later = any(
            _end_of_call(text, tag.start(), signature) for tag in _TAG.finditer(text, at)
        )
        raise Unreadable(len(text)) if ends_later else CutOff(len(text))
    # A value's closing tag with no opening shows that the value may have gone on past the call's end.
    stray = next(
        (tag for tag in _TAG.finditer(text, end) if pairs and _is_twin(tag, pairs[-1][1])), None
    )
    values = {key: value for key, _, value in pairs}
    if (stray and stray["closes"]) or len(values) < len(pairs):
        raise Unreadable(len(text), "it is unclear where a value ends; write the input as JSON")
    return Input(values, end)


def _read_siblings(
    text: str, at: int, signature: Signature, schema: Schema, depth: int
) -> tuple[list[tuple[str, re.Match[str], Any]], int]:
    """The key, the opening tag and the value of each element in a row, and where they end."""
    pairs = []
    while (tag := _TAG.match(text, at := skip(SPACE, text, at))) and not tag["closes"]:
        key = tag["name"] or tag["word"]
        body, at = _read_body(tag, signature, depth)
        if "arg_key" in key and (tag := _TAG.match(text, skip(SPACE, text, at))):
            key, (body, at) = body.strip(), _read_body(tag, signature, depth)
        if not tag:
            raise CutOff(len(text))
        # An element that the schema does not know may wrap the real ones, as <arguments> does.
        inner = flatten(
            properties_of(schema).get(key) or schema.get("items") or schema, signature.root
        )
        pairs.append((key, tag, _value(tag, body, signature, inner, depth)))
    return pairs, at


def _read_body(opening: re.Match[str], signature: Signature, depth: int) -> tuple[str, int]:
    """The text up to the closing tag that has no opening within it, and that more of the call follows."""
    text, start, unclosed = opening.string, opening.end(), 0
    if opening["empty"]:
        return "", start
    for tag in _TAG.finditer(text, skip(_CDATA, text, start)):
        if tag["word"] != opening["word"] or tag["empty"]:
            continue
        following = _TAG.match(text, after := skip(SPACE, text, tag.end()))
        if not _is_twin(tag, opening) and not (
            tag["closes"] and following and len(following["mark"]) > 2
        ):
            continue
        if unclosed or not tag["closes"]:
            unclosed += -1 if tag["closes"] else 1
        elif (
            depth or (following and not following["closes"]) or _end_of_call(text, after, signature)
        ):
            return text[start : tag.start()], tag.end()
    raise CutOff(len(text), left_open=True)


def _is_twin(tag: re.Match[str], opening: re.Match[str]) -> bool:
    """Whether two tags have one word, and are both plain XML or both a family's own."""
    return tag["word"] == opening["word"] and (len(tag["mark"]) > 2) == (len(opening["mark"]) > 2)


def _end_of_call(text: str, at: int, signature: Signature) -> int | None:
    if (tag := _TAG.match(text, at)) and tag["closes"]:
        return (
            tag.end()
            if _CALL_WORD.search(tag["word"]) or fold(tag["word"]) in signature.names
            else None
        )
    return token.end() if (token := _END_TOKEN.match(text, at)) else None


def _value(tag: re.Match[str], body: str, signature: Signature, schema: Schema, depth: int) -> Any:
    declared, types = _TYPE.search(tag["attributes"]), json_types(schema, signature.root)
    # Some families put each value on lines of its own. Those that give it a type, or its own tags, never do.
    is_exact = declared or "arg_value" in tag["word"] or len(tag["mark"]) > 1
    if cdata := _CDATA.fullmatch(body):
        body = cdata[1].replace("]]><![CDATA[", "")
    elif tag["sign"] == "=" or (
        not is_exact and body.startswith("\n") and body.rstrip(" ").endswith("\n")
    ):
        body = re.sub(r"\A\r?\n|\r?\n *\Z", "", body)
    if declared["text"] if declared else ("string" in types and body != "null"):
        return body
    body = body.strip()
    with suppress(Unreadable):
        if body.startswith(("{", "[", '"')) and len(items := scan(f"[{body}]", 0)[0]) == 1:
            return items[0]
        if types & {"object", "array"} and depth < _MAX_DEPTH:
            pairs, end = _read_siblings(body, 0, signature, schema, depth + 1)
            if end == len(body):
                return (
                    [value for *_, value in pairs]
                    if "array" in types
                    else {k: v for k, _, v in pairs}
                )
    if types & {"object", "array"} and body.startswith(("{", "[", "<", "]")):
        raise Unreadable(len(tag.string))
    return Bare(body)
