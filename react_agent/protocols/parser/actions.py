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
from react_agent.protocols.parser.inputs import (
    BRACKETS,
    CODE_BLOCK,
    ends_cleanly,
    read_brackets,
    read_input,
    takes_code,
)
from react_agent.protocols.parser.labels import Label
from react_agent.protocols.parser.markup import MARKUP, OPENING
from react_agent.protocols.parser.names import MAX_NAME, Names, means_finish, means_no_tool
from react_agent.run.reading import Problem
from react_agent.toolkit.tool import Tool

_BEFORE_NAME = re.compile(
    r"""
    \s*+
    (?: ``` (?: [a-z_]*+ (?=[ \r]*+[\n{]) )? \s*+    # a fence, and its language: ```json
      | `(?=\{)                                      # `{"tool": ...}`
    )?
    """,
    re.VERBOSE,
)
_LIST_OF_OBJECTS = re.compile(r"\[\s*+\{")
# Where a name ends and its arguments begin. After a space, a bracket more often holds a remark.
_ARGUMENTS = re.compile(
    r"""
    (?<=[\w`*])
    (?: [(（\[【]                             # search(owls)
      | [ ] (?= [(\[] (?: ["'{] | \w+= ) )    # search ("owls")
      | [ ] (?=\[)                            # search [owls]
    )
  | (?<=\S) \s*+ (?=[{｛])                    # search {"query": "owls"}
    """,
    re.VERBOSE,
)
_NEXT_LINE_OBJECT = re.compile(r"\s*+(?:```\w*+\s*+)?[{｛]")  # ```json {
# What may be the name of a tool that is not offered: `get_price`, 汇率工具.
_IDENTIFIER = re.compile(r"[\W_]*+(?:[A-Za-z][\w.-]*+|\w{1,20}(?:工具|器))\W*+")
# What stands before an input that has none of the known labels.
_UNLABELLED_INPUT = re.compile(
    rf"""
    (?= {_NEXT_LINE_OBJECT.pattern} )         # nothing, if it is an object
  | \s*+ [^\n:：]{{0,16}} (?: input|arg|param|输入|参数 ) [^\n:：]{{0,12}}+ [:：] \**    # My input:
    """,
    re.VERBOSE | re.IGNORECASE,
)
_HALF_LABEL = re.compile(
    r"""
    [^\S\n]*+ \n [\W\d]{0,8}+                                  # the next line, and its markup
    (?i: A(?:c(?:t[a-z_ ]{0,9})?)? | 行动?输?入? ) \Z          # Action Inp
    """,
    re.VERBOSE,
)


class Action:
    """An action label, with the name after it and the input label that belongs to it."""

    def __init__(self, text: str, labels: Sequence[Label], index: int, names: Names) -> None:
        self.text = text
        self.names = names
        self.label = labels[index]
        # A thought may come between the name and the input.
        later = labels[index + 1 : index + 3]
        following = next((other for other in later if other.kind != "thought"), None)
        self.input = following if following and following.kind == "input" else None

        # The phrase is the rest of the label's line. It holds the name, and perhaps the arguments.
        self.phrase_start = skip(_BEFORE_NAME, text, self.label.end)
        stop = min(self.phrase_start + MAX_NAME, later[0].start if later else len(text))
        line = text[self.phrase_start : stop].partition("\n")[0]
        tag = MARKUP.search(line)
        self.phrase = line[: tag.start()] if tag else line
        opening = _ARGUMENTS.search(self.phrase)
        self.name = self.phrase[: opening.start()] if opening else self.phrase
        self.arguments_start = self.phrase_start + opening.end() if opening else None

        self.tool = names.find(self.name)
        self.is_finish = not self.tool and means_finish(self.name)
        # The name says that no tool is to run, so an answer must follow.
        self.is_skipped = self.is_finish or (not self.tool and means_no_tool(self.phrase))

    def read(self, *, in_step: bool, fenced: bool) -> Parsed | None:
        """The decision, or None if the line is prose or means "no tool".

        `in_step` says that a thought came before.
        """
        text = self.text
        if OBJECT.match(text, self.phrase_start) or _LIST_OF_OBJECTS.match(text, self.phrase_start):
            return self._read_json_step() if self.label.strong else None
        if OPENING.match(text, self.phrase_start) or not self._is_meant(in_step):
            return None
        if self.is_finish:
            return self._read_finish(fenced)
        has_object = self.input and OBJECT.match(text, skip(SPACE, text, self.input.end))
        if self.is_skipped and not has_object:
            return None
        return self._read_call(self.tool) if self.tool else self._read_unknown_call()

    def _read_json_step(self) -> Parsed:
        """As in `Action: {"tool": "search", "args": ...}`."""
        found = read_blob(self.text, self.phrase_start, self.names, expected=True)
        if isinstance(found, int):
            return Parsed(Problem("no_decision"), self.label.start, found)
        return replace(found, start=self.label.start)

    def _read_call(self, tool: Tool) -> Parsed:
        signature = Signature(tool, self.names.restorer)
        try:
            given = self._read_input(signature)
        except Unreadable as error:
            return error.decision(self.label.start, tool.name)
        return Parsed(signature.bind(given), self.label.start, given.end)

    def _read_unknown_call(self) -> Parsed:
        """The input is read only to find where the step ends."""
        try:
            end = self._read_input(None).end
        except Unreadable as error:
            end = error.at
        return Parsed(Problem("unknown_tool", self.phrase.strip()), self.label.start, end)

    def _is_meant(self, in_step: bool) -> bool:
        """Whether this is a step, and not a line of prose such as "Action: call the supplier"."""
        label = self.label
        is_known = bool(self.tool) or self.is_finish
        if self.input:
            has_object = _NEXT_LINE_OBJECT.match(self.text, self.input.end)
            if self.input.strong or is_known or has_object or (in_step and not label.inline):
                return True
        if label.inline:
            is_alone = in_step and bool(self.names.alone(self.name))
            return is_known and (self.arguments_start is not None or is_alone)
        if not label.strong or label.heading:
            return is_known and in_step
        is_name = bool(_IDENTIFIER.fullmatch(self.name))
        return is_known or in_step or is_name or (label.english and label.start == 0)

    def _read_finish(self, fenced: bool) -> Parsed | None:
        """The answer in `Action: Finish[42]`, or in the input of `Action: finish`."""
        text = self.text
        start = self.label.start
        try:
            if self.arguments_start is not None and not self.input:
                given = self._read_attached(self.arguments_start, None)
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
        if self.arguments_start is not None:
            given = self._read_attached(self.arguments_start, signature)
            # With an input label after them, the brackets held only a remark.
            if not (self.input and self.input.start >= given.end and self._has_input()):
                return given
        end = self.phrase_start + len(self.phrase)
        if takes_code(signature) and CODE_BLOCK.match(self.text, end):
            return read_input(self.text, end, signature)
        if self.input:
            return self._read_labelled(self.input, signature)
        if unlabelled := _UNLABELLED_INPUT.match(self.text, end):
            return read_input(self.text, unlabelled.end(), signature)
        if _HALF_LABEL.match(self.text, end):
            raise CutOff(len(self.text))
        # Words after the name may be the input, which a call with no arguments would lose.
        all_are_optional = signature and signature.properties and not signature.required
        if all_are_optional and not self.names.alone(self.phrase):
            raise Unreadable(end, AS_JSON)
        return Input(None, end)

    def _read_labelled(self, label: Label, signature: Signature | None) -> Input:
        text = self.text
        if signature and signature.properties and not text[label.end :].strip():
            raise CutOff(len(text))
        if label.unclosed:
            # Spaces replace the last stars of **Action Input: 17*3**, so that no position moves.
            end = line_end(text, label.end)
            text = text[:end].rstrip().removesuffix(label.unclosed).ljust(end) + text[end:]
        return read_input(text, label.end, signature, inline=label.inline)

    def _read_attached(self, at: int, signature: Signature | None) -> Input:
        """Read the arguments that stand beside the name. `at` may be just inside their bracket."""
        if self.text[at - 1] in BRACKETS:
            at -= 1
        if self.text[at] not in BRACKETS:
            return read_input(self.text, at, signature)
        given = read_brackets(self.text, at, signature)
        if not ends_cleanly(self.text, given.end):
            raise Unreadable(given.end, AS_JSON)
        return given
