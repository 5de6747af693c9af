"""Fits a value of whatever shape to a tool's parameters."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from react_agent.protocols.parser.base import Input, Unreadable
from react_agent.protocols.parser.labels import fold
from react_agent.protocols.parser.placeholders import is_placeholder
from react_agent.protocols.parser.restoring import NOTHING_COPIED, Restorer
from react_agent.protocols.parser.scanner import OPENERS, scan
from react_agent.run.reading import Call, Problem
from react_agent.support import exact_json
from react_agent.support.exact_json import Bare
from react_agent.toolkit.schema import BadArguments, flatten, json_types, properties_of, required_of
from react_agent.toolkit.tool import Tool, aliases_of, check_arguments

# The keys under which other frameworks put a call's name and its arguments.
# They are folded, and the likeliest come first.
_OWNERS = ("action", "tool", "function", "行动", "动作", "工具")
NAME_KEYS = (*_OWNERS, "toolname", "functionname", "name", "command")
_INPUTS = ("input", "arguments", "args", "parameters", "params", "kwargs", "inputs", "输入", "参数")
ARGUMENT_KEYS = (*(owner + word for owner in (*_OWNERS, "") for word in _INPUTS), "arg1", "json")
AS_JSON = "write the input as one JSON object"

# What a model writes where there is no input, such as "(none)" or "无".
_FILLER = re.compile(
    r"""
    [\s(（\[<{*_.…—-]*+
    (?: none | null | nil | n/a | empty | nothing
      | not[ ](?: needed|required|applicable )
      | no[ ](?: input|arguments?|args|parameters? )    # No input is needed
        (?: [ ] (?: is[ ] | are[ ] )? (?: needed|required ) )?
      | [无無空]
      | (?: [无無]需? | 不需要 | 没有 ) (?: 输入|参数 )?    # 无需参数
    )?
    [\s)）\]>}*.。]*+
    """,
    re.VERBOSE | re.IGNORECASE,
)
_IN_ANGLES = re.compile(r"<[\w ]{1,60}>")  # <city name>
_IN_BRACKETS = re.compile(r"[<\[](?P<words>.{1,80})[>\]]")
_BEFORE_OBJECT = re.compile(r"""\s*+(?=\{\s*+["'“}])""")
_MOST_WRAPPERS = 4


class Signature:
    """What the parser needs to know of a tool's parameters."""

    def __init__(self, tool: Tool, restorer: Restorer = NOTHING_COPIED) -> None:
        self.tool = tool
        self.root = tool.parameters
        self.schema = flatten(self.root, self.root)
        self.properties = properties_of(self.schema)
        self.required = required_of(self.schema)
        fillable = self.required or list(self.properties)
        # The parameter that a value with no name fills.
        self.sole = fillable[0] if len(fillable) == 1 else None
        self.names = {fold(name) for name in (tool.name, *aliases_of(tool))}
        self._restorer = restorer
        self._folded = {fold(name): name for name in self.properties}

    def parameter(self, key: str) -> str | None:
        """The parameter that a key names, in whatever case and with whatever separators."""
        return key if key in self.properties else self._folded.get(fold(key))

    def takes(self, name: str, json_type: str) -> bool:
        return json_type in json_types(self.properties.get(name), self.root)

    def bind(self, given: Input) -> Call | Problem:
        """The call that this input makes, or what is wrong with it."""
        try:
            value = self._restorer.data(given.value)
            positional = self._restorer.data(list(given.positional))
            args = self._with_positional(self._named(value), positional)
            self._refuse_blanks(args)
            return Call(self.tool.name, check_arguments(self.tool, args, read_data))
        except BadArguments as error:
            return Problem("bad_arguments", self.tool.name, str(error))
        except Unreadable as error:
            return error.problem(self.tool.name)

    def _refuse_blanks(self, args: dict[str, Any]) -> None:
        """Refuse a required text that is empty, or only names its parameter, as <city> does."""
        for name in self.required:
            text = args.get(name)
            if not isinstance(text, str):
                continue
            if name == self.sole and not text.strip():
                raise BadArguments(f"{name}: is empty")
            schema = flatten(self.properties.get(name), self.root)
            description = str(schema.get("description", name)).rstrip(".。")
            slot = _IN_BRACKETS.fullmatch(text)
            if slot and slot["words"] in (name, description):
                raise BadArguments(f"{name}: is a placeholder; give the real value")

    def _named(self, value: Any, wrappers: int = _MOST_WRAPPERS) -> dict[str, Any]:
        """The value as arguments by name, taken out of at most so many wrappers.

        A wrapper is an object with a key such as "input", a string of JSON, or a list of one.
        """
        if is_filler(value):
            return {}
        if isinstance(value, dict):
            if wrappers and (key := self._wrapper_key(value)):
                return self._named(value[key], wrappers - 1)
            named = {self.parameter(key) or key: item for key, item in value.items()}
            return named if len(named) == len(value) else value
        if not self.properties:
            return {}
        if wrappers and isinstance(value, str) and (opening := _BEFORE_OBJECT.match(value)):
            inner, end = scan(value, opening.end())
            if not value[end:].strip():
                return self._named(self._restorer.data(inner), wrappers - 1)
        if isinstance(value, list) and not (self.sole and self.takes(self.sole, "array")):
            if len(value) != 1 or not wrappers or is_placeholder(f"[{value[0]}]"):
                raise BadArguments(AS_JSON)
            return self._named(value[0], wrappers - 1)
        return self._as_sole_argument(value)

    def _as_sole_argument(self, value: Any) -> dict[str, Any]:
        # The model wrote the parameter's name or a placeholder, such as <query>, and no value.
        only_describes = isinstance(value, Bare) and (
            value == self.sole or is_placeholder(value) or _IN_ANGLES.fullmatch(value)
        )
        if not self.sole or only_describes:
            raise BadArguments(f"{AS_JSON} with {', '.join(self.required or self.properties)}")
        return {self.sole: value}

    def _wrapper_key(self, value: dict[str, Any]) -> str | None:
        """The key of the real arguments, in {"input": ...} or {"name": ..., "arguments": ...}."""
        if not self.properties or any(map(self.parameter, value)):
            return None
        keys = [
            key
            for key, item in value.items()
            if not (fold(key) in NAME_KEYS and item == self.tool.name)
        ]
        if len(keys) == 1 and fold(keys[0]) in (*ARGUMENT_KEYS, fold(self.tool.name)):
            return keys[0]
        return None

    def _with_positional(self, named: dict[str, Any], positional: Sequence[Any]) -> dict[str, Any]:
        if len(positional) == 1 and not named:
            return self._named(positional[0])
        if not self.properties:
            return named
        given = dict(zip(self.properties, positional, strict=False))
        # Unquoted words that a comma divides may as well be one text.
        may_be_one_text = len(given) > 1 and any(
            isinstance(value, Bare) and self.takes(name, "string") for name, value in given.items()
        )
        if len(given) < len(positional) or named.keys() & given or may_be_one_text:
            raise BadArguments(AS_JSON)
        return given | named


def is_filler(value: Any) -> bool:
    """Whether a value only says that there is no input."""
    if value in (None, "", {}, []):
        return True
    return isinstance(value, Bare) and bool(_FILLER.fullmatch(value))


def read_data(text: str) -> Any:
    """The list or the object that a string holds, as a model writes one, or else a ValueError."""
    text = text.strip()
    if text.startswith(tuple(OPENERS)):
        with suppress(Unreadable):
            value, end = scan(text, 0)
            if end == len(text):
                return NOTHING_COPIED.data(value)
    raise ValueError


def as_answer(value: Any) -> str:
    """A scanned value as the text of an answer. It is empty if the value is null or unclear."""
    try:
        value = NOTHING_COPIED.data(value)
    except Unreadable:
        return ""
    if isinstance(value, dict | list):
        return exact_json.dumps(value)
    is_null = value is None or (isinstance(value, Bare) and value.literal is None)
    return "" if is_null else str(value).strip()
