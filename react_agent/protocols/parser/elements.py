"""Reads arguments that are written as tags, such as <parameter name="city">Oslo</parameter>."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.base import SPACE, CutOff, Input, Unreadable, skip
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.markup import (
    CLOSES,
    OPENS,
)
from react_agent.protocols.parser.scanner import scan
from react_agent.support.exact_json import Bare
from react_agent.toolkit.schema import Schema, flatten, json_types, properties_of

# One tag, in plain XML or with a family's own brackets.
TAG = re.compile(
    rf"""
    (?P<bracket> (?P<closes> {CLOSES} ) | {OPENS} )
    (?P<word> \w[\w:.|-]{{0,80}}+ )
    (?: (?P<sign> = | \s++ (?:name|tool|key) [ ]?=[ ]? )    # <parameter=city>
        ["']? (?P<name> [^"'<>\s]{{1,200}}+ ) ["']?         # <parameter name="city">
    )?
    (?P<attributes> (?: \s++ [\w-]++ ="[^"<>]{{0,999}}+" ){{0,20}}+ )    # string="true"
    \s*+ (?P<empty> / )?
    (?: > | <\|sep\|> )
    """,
    re.VERBOSE,
)
_CALL_WORD = re.compile("(?i)call|invoke|function|tool")
_END_TOKEN = re.compile(r"<[|｜][\w▁]{0,30}end[|｜]>")  # <|tool_call_end|>
_TYPE = re.compile(r'(?:string|type)="(?:(?P<text>true|string)|\w+)"')  # string="true", type="int"
_CDATA = re.compile(
    r"""
    \s*+ <!\[CDATA\[ (?P<text> .*? ) \]\]>    # <![CDATA[a < b]]>
    (?! <!\[CDATA\[ ) \s*+                    # a text that holds ]]> goes on in another section
    """,
    re.VERBOSE | re.DOTALL,
)
_OUTER_LINE_BREAKS = re.compile(r"\A\r?\n|\r?\n *\Z")
_MAX_DEPTH = 8


class _Element(NamedTuple):
    key: str
    opening: re.Match[str]  # the tag before its value
    value: Any


def read_elements(text: str, at: int, signature: Signature) -> Input:
    """Read a call's arguments, and the tag that closes it, which shows that none was cut off."""
    elements, at = _read_siblings(text, at, signature, signature.schema, depth=0)
    end = _end_of_call(text, at, signature)
    if not end:
        later_tags = TAG.finditer(text, at)
        ends_later = any(_end_of_call(text, tag.start(), signature) for tag in later_tags)
        raise Unreadable(len(text)) if ends_later else CutOff(len(text))
    values = {element.key: element.value for element in elements}
    has_repeated_key = len(values) < len(elements)
    if has_repeated_key or (elements and _is_closed_again(elements[-1].opening, end)):
        raise Unreadable(len(text), "it is unclear where a value ends; write the input as JSON")
    return Input(values, end)


def _is_closed_again(opening: re.Match[str], at: int) -> bool:
    """Whether a stray closing tag follows, so that the value may have gone on past `at`."""
    for tag in TAG.finditer(opening.string, at):
        if _is_twin(tag, opening):
            return bool(tag["closes"])
    return False


def _read_siblings(
    text: str, at: int, signature: Signature, schema: Schema, depth: int
) -> tuple[list[_Element], int]:
    """The elements that stand in a row, and where they end."""
    elements: list[_Element] = []
    while True:
        at = skip(SPACE, text, at)
        tag = TAG.match(text, at)
        if not tag or tag["closes"]:
            return elements, at
        key = tag["name"] or tag["word"]
        body, at = _read_body(tag, signature, depth)
        if "arg_key" in key:  # <arg_key>city</arg_key><arg_value>Oslo</arg_value>
            key = body.strip()
            tag = TAG.match(text, skip(SPACE, text, at))
            if not tag:
                raise CutOff(len(text))
            body, at = _read_body(tag, signature, depth)
        # An element that the schema does not know may wrap the real ones, as <arguments> does.
        part = properties_of(schema).get(key) or schema.get("items") or schema
        value = _value(tag, body, signature, flatten(part, signature.root), depth)
        elements.append(_Element(key, tag, value))


def _read_body(opening: re.Match[str], signature: Signature, depth: int) -> tuple[str, int]:
    """An element's text, and where the element ends.

    The text may itself hold such tags. So a closing tag counts only if nothing within the text has
    opened it, and more of the call follows.
    """
    text = opening.string
    start = opening.end()
    if opening["empty"]:
        return "", start
    open_within = 0
    for tag in TAG.finditer(text, skip(_CDATA, text, start)):
        if tag["word"] != opening["word"] or tag["empty"]:
            continue
        after = skip(SPACE, text, tag.end())
        following = TAG.match(text, after)
        # A model may close a family's own tag with a plain one, and then go on in the family's.
        is_mixed_pair = tag["closes"] and following and _is_family_tag(following)
        if not (_is_twin(tag, opening) or is_mixed_pair):
            continue
        next_element_opens = following and not following["closes"]
        if not tag["closes"]:
            open_within += 1
        elif open_within:
            open_within -= 1
        elif depth or next_element_opens or _end_of_call(text, after, signature):
            return text[start : tag.start()], tag.end()
    raise CutOff(len(text), left_open=True)


def _is_family_tag(tag: re.Match[str]) -> bool:
    """Whether a tag opens with a family's own bracket, such as <｜DSML｜."""
    return tag["bracket"] not in ("<", "</")


def _is_twin(tag: re.Match[str], opening: re.Match[str]) -> bool:
    """Whether two tags have one word, and are both plain XML or both a family's own."""
    return tag["word"] == opening["word"] and _is_family_tag(tag) == _is_family_tag(opening)


def _end_of_call(text: str, at: int, signature: Signature) -> int | None:
    """Where the tag or the token at `at` ends, if it closes the call."""
    tag = TAG.match(text, at)
    if tag and tag["closes"]:
        closes_call = _CALL_WORD.search(tag["word"]) or fold(tag["word"]) in signature.names
        return tag.end() if closes_call else None
    token = _END_TOKEN.match(text, at)
    return token.end() if token else None


def _value(tag: re.Match[str], body: str, signature: Signature, schema: Schema, depth: int) -> Any:
    """What an element's text stands for: itself, JSON, more elements, or a bare value."""
    types = json_types(schema, signature.root)
    body = _unwrapped(tag, body)
    if _is_plain_text(tag, body, types):
        return body
    body = body.strip()
    takes_elements = bool(types & {"object", "array"})
    with suppress(Unreadable):
        if body.startswith(("{", "[", '"')):
            values, _ = scan(f"[{body}]", 0)
            if len(values) == 1:
                return values[0]
        if takes_elements and depth < _MAX_DEPTH:
            elements, end = _read_siblings(body, 0, signature, schema, depth + 1)
            if end == len(body) and "array" in types:
                return [element.value for element in elements]
            if end == len(body):
                return {element.key: element.value for element in elements}
    if takes_elements and body.startswith(("{", "[", "<", "]")):  # MiniMax's tags open with "]"
        raise Unreadable(len(tag.string))
    return Bare(body)


def _unwrapped(tag: re.Match[str], body: str) -> str:
    """The text less its CDATA markers, or the line breaks that some families put round a value."""
    if cdata := _CDATA.fullmatch(body):
        return cdata["text"].replace("]]><![CDATA[", "")
    always_adds_them = tag["sign"] == "="  # <parameter=city>
    never_adds_them = (
        _TYPE.search(tag["attributes"]) or "arg_value" in tag["word"] or tag["bracket"] != "<"
    )
    has_them = body.startswith("\n") and body.rstrip(" ").endswith("\n")
    if always_adds_them or (has_them and not never_adds_them):
        return _OUTER_LINE_BREAKS.sub("", body)
    return body


def _is_plain_text(tag: re.Match[str], body: str, types: set[str]) -> bool:
    """The tag's own word on that counts first, and then the schema's."""
    if declared := _TYPE.search(tag["attributes"]):
        return bool(declared["text"])
    return "string" in types and body != "null"
