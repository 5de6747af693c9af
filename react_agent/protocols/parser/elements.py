"""Reads arguments that are written as tags, such as <parameter name="city">Oslo</parameter>."""

import re
from contextlib import suppress
from typing import Any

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

# Arguments that are written as nested tags, such as <parameter name="city">Oslo</parameter>.
TAG = re.compile(
    rf"(?P<mark>(?P<closes>{CLOSES})|{OPENS})(?P<word>\w[\w:.|-]{{0,80}}+)"
    r"""(?:(?P<sign>=|\s++(?:name|tool|key) ?= ?)["']?(?P<name>[^"'<>\s]{1,200}+)["']?)?"""
    r"""(?P<attributes>(?:\s++[\w-]++="[^"<>]{0,999}+"){0,20}+)\s*+(?P<empty>/)?(?:>|<\|sep\|>)"""
)
_CALL_WORD = re.compile("(?i)call|invoke|function|tool")
_END_TOKEN = re.compile(r"<[|｜][\w▁]{0,30}end[|｜]>")
_TYPE = re.compile(r'(?:string|type)="(?:(?P<text>true|string)|\w+)"')
_CDATA = re.compile(r"(?s)\s*+<!\[CDATA\[(.*?)\]\]>(?!<!\[CDATA\[)\s*+")
_MAX_DEPTH = 8


def read_elements(text: str, at: int, signature: Signature) -> Input:
    """Read a call's arguments, and the tag that closes it: only that shows that no more were to come."""
    pairs, at = _read_siblings(text, at, signature, signature.schema, 0)
    if not (end := _end_of_call(text, at, signature)):
        ends_later = any(
            _end_of_call(text, tag.start(), signature) for tag in TAG.finditer(text, at)
        )
        raise Unreadable(len(text)) if ends_later else CutOff(len(text))
    # A value's closing tag with no opening shows that the value may have gone on past the call's end.
    stray = next(
        (tag for tag in TAG.finditer(text, end) if pairs and _is_twin(tag, pairs[-1][1])), None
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
    while (tag := TAG.match(text, at := skip(SPACE, text, at))) and not tag["closes"]:
        key = tag["name"] or tag["word"]
        body, at = _read_body(tag, signature, depth)
        if "arg_key" in key and (tag := TAG.match(text, skip(SPACE, text, at))):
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
    for tag in TAG.finditer(text, skip(_CDATA, text, start)):
        if tag["word"] != opening["word"] or tag["empty"]:
            continue
        following = TAG.match(text, after := skip(SPACE, text, tag.end()))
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
    if (tag := TAG.match(text, at)) and tag["closes"]:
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
