"""Reads the step that an action label heads."""

import re
from collections.abc import Sequence
from dataclasses import replace

from react_agent.protocols.parser.answers import read_answer
from react_agent.protocols.parser.arguments import AS_JSON, Signature, is_filler
from react_agent.protocols.parser.base import (
    SPACE,
    CutOff,
    Input,
    Parsed,
    Unreadable,
    line_end,
    skip,
)
from react_agent.protocols.parser.blobs import OBJECT, finish_with, read_blob
from react_agent.protocols.parser.inputs import BRACKETS, ends_cleanly, read_brackets, read_input
from react_agent.protocols.parser.labels import Label
from react_agent.protocols.parser.markup import MARKUP, OPENING
from react_agent.protocols.parser.names import MAX_NAME, Names, means_finish, means_no_tool
from react_agent.run.reading import Problem

_BEFORE_NAME = re.compile(r"\s*+(?:```(?:[a-z_]*+(?=[ \r]*+[\n{]))?\s*+|`(?=\{))?")
_LIST_OF_OBJECTS = re.compile(r"\[\s*+\{")
# Where a name ends and its arguments begin. After a space, a bracket more often holds a remark.
_ARGUMENTS = re.compile(
    r"""(?<=[\w`*])(?:[(（\[【]| (?=[(\[](?:["'{]|\w+=))| (?=\[))|(?<=\S)\s*+(?=[{｛])"""
)
_NEXT_LINE_OBJECT = re.compile(r"\s*+(?:```\w*+\s*+)?[{｛]")
_IDENTIFIER = re.compile(r"[\W_]*+(?:[A-Za-z][\w.-]*+|\w{1,20}(?:工具|器))\W*+")
_UNLABELLED_INPUT = re.compile(
    rf"(?i)(?={_NEXT_LINE_OBJECT.pattern})|\s*+[^\n:：]{{0,16}}(?:input|arg|param|输入|参数)[^\n:：]{{0,12}}+[:：]\**"
)
_HALF_LABEL = re.compile(r"[^\S\n]*+\n[\W\d]{0,8}+(?i:A(?:c(?:t[a-z_ ]{0,9})?)?|行动?输?入?)\Z")


class Action:
    """An action label, with the name after it and the input label that belongs to it."""

    def __init__(self, text: str, labels: Sequence[Label], index: int, names: Names) -> None:
        label, *later = labels[index : index + 3]
        self.text, self.label, self.names = text, label, names
        self.at = skip(_BEFORE_NAME, text, label.end)
        # A thought may come between the name and the input.
        following = next((other for other in later if other.kind != "thought"), None)
        self.input = following if following and following.kind == "input" else None
        stop = min(self.at + MAX_NAME, later[0].start if later else len(text))
        head = text[self.at : stop].partition("\n")[0]
        self.head = head[: tag.start()] if (tag := MARKUP.search(head)) else head
        opening = _ARGUMENTS.search(self.head)
        self.name = self.head[: opening.start()] if opening else self.head
        self.arguments = self.at + opening.end() if opening else None
        self.tool = names.find(self.name)
        # The name says that no tool is to run, so an answer must follow.
        self.is_skipped = not self.tool and (means_finish(self.name) or means_no_tool(self.head))

    def read(self, *, in_step: bool, fenced: bool) -> Parsed | None:
        """The decision, or None if the line is prose or means "no tool". `in_step`: a thought came before."""
        text, start = self.text, self.label.start
        if OBJECT.match(text, self.at) or _LIST_OF_OBJECTS.match(text, self.at):
            found = (
                read_blob(text, self.at, self.names, expected=True) if self.label.strong else None
            )
            found = Parsed(Problem("no_decision"), 0, found) if isinstance(found, int) else found
            return found and replace(found, start=start)
        if OPENING.match(text, self.at) or not self._is_meant(in_step):
            return None
        if not self.tool and means_finish(self.name):
            return self._read_finish(fenced)
        has_object = self.input and OBJECT.match(text, skip(SPACE, text, self.input.end))
        if self.is_skipped and not has_object:
            return None
        signature = Signature(self.tool, self.names.restorer) if self.tool else None
        try:
            given = self._read_input(signature)
        except Unreadable as error:
            if self.tool:
                return error.decision(start, self.tool.name)
            given = Input(None, error.at)
        outcome = signature.bind(given) if signature else Problem("unknown_tool", self.head.strip())
        return Parsed(outcome, start, given.end)

    def _is_meant(self, in_step: bool) -> bool:
        """Whether this is a step, and not a line of prose such as "Action: call the supplier"."""
        label, given = self.label, self.input
        is_known = bool(self.tool) or means_finish(self.name)
        has_object = given and _NEXT_LINE_OBJECT.match(self.text, given.end)
        if given and (given.strong or (in_step and not label.inline) or is_known or has_object):
            return True
        if label.inline:
            is_alone = in_step and bool(self.names.alone(self.name))
            return is_known and (self.arguments is not None or is_alone)
        if not label.strong or label.heading:
            return is_known and in_step
        is_name = bool(_IDENTIFIER.fullmatch(self.name))
        return is_known or in_step or is_name or (label.english and label.start == 0)

    def _read_finish(self, fenced: bool) -> Parsed | None:
        text, start = self.text, self.label.start
        try:
            if self.arguments is not None and not self.input:
                given = self._read_attached(self.arguments, None)
            elif not self.input or not self._has_input():
                return None
            elif text.startswith(("{", '"', "```json"), skip(SPACE, text, self.input.end)):
                given = read_input(text, self.input.end, None)
            else:
                label = self.input._replace(strong=False, start=start)
                return read_answer(text, label, self.names, fenced=fenced)
        except Unreadable as error:
            return error.decision(start, "finish")
        outcome = finish_with(given)
        return Parsed(outcome, start, given.end) if isinstance(outcome, str) else None

    def _has_input(self) -> bool:
        """Whether the input label holds more than filler."""
        start = self.input.end if self.input else len(self.text)
        try:
            return not is_filler(read_input(self.text[start : start + MAX_NAME], 0, None).value)
        except Unreadable:
            return True

    def _read_input(self, signature: Signature | None) -> Input:
        text, end = self.text, self.at + len(self.head)
        if self.arguments is not None:
            given = self._read_attached(self.arguments, signature)
            # With an input label after them, the brackets held only a remark.
            if not (self.input and self.input.start >= given.end and self._has_input()):
                return given
        if self.input:
            if signature and signature.properties and not text[self.input.end :].strip():
                raise CutOff(len(text))
            if self.input.unclosed:  # **Action Input: 17*3**
                end = line_end(text, self.input.end)
                text = text[:end].rstrip().removesuffix(self.input.unclosed).ljust(end) + text[end:]
            return read_input(text, self.input.end, signature, inline=self.input.inline)
        if unlabelled := _UNLABELLED_INPUT.match(text, end):
            return read_input(text, unlabelled.end(), signature)
        if _HALF_LABEL.match(text, end):
            raise CutOff(len(text))
        # Words after the name may be the input, which a call with no arguments would lose.
        if (
            signature
            and signature.properties
            and not signature.required
            and not self.names.alone(self.head)
        ):
            raise Unreadable(end, AS_JSON)
        return Input(None, end)

    def _read_attached(self, at: int, signature: Signature | None) -> Input:
        if self.text[at - 1] not in BRACKETS and self.text[at] not in BRACKETS:
            return read_input(self.text, at, signature)
        given = read_brackets(self.text, at - (self.text[at - 1] in BRACKETS), signature)
        if not ends_cleanly(self.text, given.end):
            raise Unreadable(given.end, AS_JSON)
        return given
