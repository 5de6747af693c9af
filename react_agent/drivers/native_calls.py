"""Puts a reply's native calls together, from pieces that servers cut up and number in many ways."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from react_agent.protocols.parser import read_call
from react_agent.protocols.parser.restoring import Restorer
from react_agent.providers.backend import CallPiece
from react_agent.run.reading import Call, Problem, Reading
from react_agent.support.text import well_formed
from react_agent.toolkit.toolbox import Toolbox

_NEXT_VALUE = re.compile(
    r"""(?:[\s,]|\{\s*+\}|null\b|"")*+(.)"""
)  # It skips values that hold nothing.
# Text that ends in JSON, perhaps inside a fence or a tag.
_ENDS_IN_JSON = re.compile(r"""[^{]*+(\{\s*+["'].*\})\s*+(?:```|</\w++>)?\s*+""", re.DOTALL)
_APART = "the arguments were not in the call itself"
_decode = json.JSONDecoder(strict=False).raw_decode


@dataclass
class _Streamed:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class NativeCalls:
    def __init__(self, tools: Toolbox, restorer: Restorer) -> None:
        self._tools = tools
        self._restorer = restorer
        self._calls: list[_Streamed] = []
        self._latest: dict[
            tuple[int | None, str], _Streamed
        ] = {}  # by index and id, either of them absent

    def __bool__(self) -> bool:
        return bool(self._calls)

    def add(self, piece: CallPiece) -> None:
        if not (piece.id or piece.name or piece.arguments):
            return
        call = self._latest.get((piece.index, piece.id)) or self._latest.get((piece.index, ""))
        if not call or self._begins_another(call, piece):
            call = _Streamed()
            self._calls.append(call)
        call.id = call.id or piece.id
        if piece.name != call.name:  # Some servers repeat the name in every piece.
            call.name += piece.name
        if piece.arguments:
            call.arguments.append(piece.arguments)
        for index in (piece.index, None):
            self._latest[index, ""] = self._latest[index, call.id] = call

    def _begins_another(self, call: _Streamed, piece: CallPiece) -> bool:
        if not (piece.name and call.name):
            return False
        if piece.id and call.id and piece.id != call.id:
            return True
        whole = call.name + piece.name
        is_rest_of_name = not call.arguments and any(
            name.startswith(whole) for name in self._tools.names
        )
        return piece.name != call.name and not is_rest_of_name

    def raw(self) -> list[dict[str, str]]:
        return [
            {"id": c.id, "name": c.name, "arguments": "".join(c.arguments)} for c in self._calls
        ]

    def read(self, written: Reading, text: str) -> Reading:
        """The calls, completed from the reply's `text`, which was read as `written`."""
        sent = [
            (each["id"], each["name"], arguments)
            for each in self.raw()
            for arguments in _values_in(well_formed(each["arguments"])) or [""]
        ]
        has_nameless = any(not name for _, name, _ in sent)
        spare = _Spare(self._tools, written, self._restorer.text(text), has_nameless=has_nameless)
        calls: list[Call] = []
        ids: set[str] = set()
        for call_id, name, arguments in sent:
            if arguments:
                call = read_call(self._tools, name, arguments, self._restorer)
            else:
                call = spare.complete(name)
            if isinstance(call, Problem):
                call = Call(name or "unknown", {}, problem=call)
            # A result finds its call by the id, so no two may share one.
            calls.append(replace(call, id="" if call_id in ids else call_id))
            ids.add(call_id)
        thought = written.thought or ("" if spare.taken_by else written.answer or "")
        others = spare.others(calls)
        has_dropped_calls = spare.has_dropped(calls, others)
        return Reading(
            calls=(*calls, *others), thought=thought, has_dropped_calls=has_dropped_calls
        )


class _Spare:
    """The arguments and calls that a reply holds outside its native calls."""

    def __init__(self, tools: Toolbox, written: Reading, text: str, *, has_nameless: bool) -> None:
        self._tools = tools
        self._text = text
        self._calls = list(written.calls)
        self._has_nameless = has_nameless
        found = None if written.calls else _ENDS_IN_JSON.fullmatch(text)
        self._objects = _values_in(found[1]) if found else []
        self.taken_by = ""  # the tool that was given an object from the text

    def complete(self, name: str) -> Call | Problem:
        """A call that came with no arguments.

        It stays so only if there is no sign of any elsewhere.
        """
        bare = read_call(self._tools, name, "")
        tool = self._tools.names.get(bare.tool)
        if not tool:
            return bare
        if written := next((call for call in self._calls if call.tool == tool.name), None):
            self._calls.remove(written)
            return written
        parameters = tool.parameters.get("properties")
        if not parameters:
            return bare
        if self._objects:
            self.taken_by = tool.name
            return read_call(self._tools, name, self._objects.pop(0))
        names = "|".join(map(re.escape, parameters))
        is_given = re.search(rf"""["'<>={{](?:{names})\s*["'<>:]|\b(?:{names})\s*=""", self._text)
        return (
            Problem("bad_arguments", tool.name, _APART) if is_given or self._has_nameless else bare
        )

    def others(self, made: Sequence[Call]) -> list[Call]:
        """The written calls that the server did not also send.

        In doubt, no change is made twice.
        """

        def may_be_same(written: Call, sent: Call) -> bool:
            is_change = not self._tools.only_reads(sent.tool)
            return written.tool == sent.tool and (written.args == sent.args or is_change)

        if self.taken_by and self._objects:  # The model must hear that these did not run.
            return [
                Call(self.taken_by, {}, problem=Problem("bad_arguments", self.taken_by, _APART))
            ]
        return [call for call in self._calls if not any(may_be_same(call, sent) for sent in made)]

    def has_dropped(self, made: Sequence[Call], others: Sequence[Call]) -> bool:
        """Whether a written call differs from every call that will run."""
        kept = [(call.tool, call.args) for call in (*made, *others)]
        return any((call.tool, call.args) not in kept for call in self._calls)


def _values_in(text: str) -> list[str]:
    """The different JSON objects that stand in a row, less empty ones.

    A broken one keeps the rest.
    """
    values: list[str] = []
    at = 0
    # After the first value, anything but another object is a stray bracket or tag.
    while (found := _NEXT_VALUE.match(text, at)) and (not values or found[1] == "{"):
        start = found.start(1)
        try:
            at = _decode(text, start)[1] if found[1] == "{" else len(text)
        except (ValueError, RecursionError):
            at = len(text)
        values.append(text[start:at])
    return list(dict.fromkeys(values))
