"""GBNF grammars that hold a model to a protocol and to its tools' schemas.

They keep to the syntax that llama.cpp and vLLM's xgrammar share. Neither engine's own converter
serves here: each makes a grammar for a whole JSON reply, and refuses the schemas that we tolerate.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from react_agent.errors import UsageError
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.schema import (
    Schema,
    branches_of,
    choices_of,
    flatten,
    is_empty_object,
    items_of,
    properties_of,
    required_of,
    types_of,
)
from react_agent.toolkit.tool import Tool

_LONGEST_NOTE = 200
# llama.cpp unrolls a counted repetition, so larger counts in a schema are left to validation.
_LARGEST_COUNT = 200

# White space is never free and digits are counted, so that a small model has nothing to loop on.
_JSON_RULES = r"""
value ::= object | array | string | number | boolean | null
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
array ::= "[" (value (", " value)*)? "]"
string ::= "\"" char* "\""
char ::= [^"\\\u0000-\u001f] | "\\" ["\\/bfnrt] | "\\u" (codepoint | surrogates)
codepoint ::= ([0-9a-ce-fA-CE-F] hex | [dD] [0-7]) hex hex
surrogates ::= [dD] [89abAB] hex hex "\\u" [dD] [c-fC-F] hex hex
hex ::= [0-9a-fA-F]
number ::= "-"? unsigned-number
unsigned-number ::= unsigned-integer ("." [0-9]{1,20})? ([eE] ("+" | "-")? [0-9]{1,2})?
integer ::= "-"? unsigned-integer
unsigned-integer ::= "0" | [1-9] [0-9]{0,19}
date ::= "\"" [0-9]{4} "-" [01] [0-9] "-" [0-3] [0-9] "\""
boolean ::= "true" | "false"
null ::= "null"
"""
_CODE_BLOCK = r'"\n```python\n" (([^`\n\u0000] [^\n\u0000]*)? "\n")+ "```"'
_TEXT = {"type": "string", "minLength": 1}


class Allowed(NamedTuple):
    """A tool that may be called, and the schema that its arguments are held to."""

    tool: Tool
    parameters: Schema


class Thought(NamedTuple):
    """A reply's first line. With no start and no room, there is none."""

    start: str = ""  # words that are put in the model's mouth
    most: int = 400  # the characters that it may add


def react_grammar(
    tools: Sequence[Allowed],
    *,
    may_answer: bool = True,
    output: Schema | None = None,
    thought: Thought,
    is_compact: bool = False,
) -> str:
    """A thought, and then an action or the final answer.

    `is_compact` is the form that the small profile's examples teach, in which an action is a call
    in Python's syntax wherever it can be. A model that has seen no examples may leave a blank line
    before it answers, or begin an action and find that no tool fits. It must be free to do both,
    or the grammar would make it call a tool that it did not want.
    """
    rules = _Rules()
    decisions = []
    for tool, parameters in tools:
        labels = _literal(f"Action: {tool.name}\nAction Input:")
        if role_of(tool) is Role.PROGRAM:
            decisions.append(f"{labels} {_CODE_BLOCK}")
        elif is_compact and has_python_form(tool):
            decisions.append(f"{_literal(f'Action: {tool.name}')} {rules.keywords(parameters)}")
        else:
            decisions.append(f'{labels} " " {rules.arguments(parameters)}')
    if may_answer:
        answer = r"[^\u0000-\u0020] [^\u0000]*" if output is None else rules.value(output)
        no_tool = "" if is_compact else r'"Action: None\n"? '
        decisions.append(f'{no_tool}"Final Answer: " {answer}')
    if not (thought.start or thought.most):
        return rules.grammar(_one_of(decisions))
    own_words = (
        rf"[^\u0000-\u0020] [^\u0000-\u001f]{{0,{thought.most - 1}}}" if thought.most else ""
    )
    line = rules.add(f"{_literal(f'Thought: {thought.start}')} {own_words}")
    gap = r'"\n"' if is_compact else r'"\n" "\n"?'
    return rules.grammar(f"{line} {gap} {rules.add(_one_of(decisions))}")


def has_python_form(tool: Tool) -> bool:
    """Whether each of its calls can be written as `name(key=value)`."""
    root = tool.parameters
    schema = flatten(root, root)
    names = [*properties_of(schema), *required_of(schema)]
    is_open = schema.get("additionalProperties") or schema.get("patternProperties")
    is_plain = is_empty_object(schema) or (
        names and not is_open and len(branches_of(schema, root)) == 1
    )
    return bool(is_plain) and all(name.isidentifier() for name in [tool.name, *names])


def plan_grammar(
    tools: Sequence[Allowed], *, may_answer: bool = True, output: Schema | None = None
) -> str:
    """The `json` protocol's object. The thoughts come first, so that they inform the action."""
    rules = _Rules()
    actions = [
        _record(name=_constant(tool.name), args=rules.arguments(parameters))
        for tool, parameters in tools
    ]
    if may_answer:
        answer = rules.value(_TEXT if output is None else output)
        actions.append(_record(name=_constant("finish"), args=_record(answer=answer)))
    note = rules.add(_string(0, _LONGEST_NOTE))
    thoughts = _record(plan=note, criticism=note, speak=note, reasoning=note)
    action = rules.add(_one_of(actions))
    return rules.grammar(_record(thoughts=thoughts, action=action, observation=note))


class _Rules:
    """A grammar in the making. Each schema gets one rule, however often it is referred to."""

    def __init__(self) -> None:
        self._bodies: dict[str, str] = {}  # by the rule's name
        self._root: Schema = {}  # the schema being worked on, which holds the definitions
        self._names: dict[str, str] = {}  # the rule for each part of it, by the part's JSON
        self._unwritten: list[tuple[str, Schema]] = []  # rules that have a name and no body yet

    def grammar(self, root: str) -> str:
        lines = [f"{name} ::= {body}" for name, body in ({"root": root} | self._bodies).items()]
        return "\n".join(lines) + _JSON_RULES

    def add(self, body: str) -> str:
        name = f"r{len(self._bodies)}"
        self._bodies[name] = body
        return name

    def arguments(self, root: Schema) -> str:
        """The rule for one tool's arguments."""
        schema = flatten(root, root) | {"type": "object", "nullable": False}
        return '"{}"' if is_empty_object(schema) else self.value(root, schema)

    def keywords(self, root: Schema) -> str:
        """The same as keywords in brackets, for a tool that `has_python_form`."""
        self._begin(root)
        schema = flatten(root, root) | {"additionalProperties": False}
        brackets = self.add(self._object(schema, as_keywords=True))
        self._finish()
        return brackets

    def value(self, root: Schema, schema: Schema | None = None) -> str:
        """The rule for a whole schema, or for `schema` with the definitions of `root`."""
        self._begin(root)
        start = self._value(schema or root)
        self._finish()
        return start

    def _begin(self, root: Schema) -> None:
        self._root = root
        self._names = {}

    def _finish(self) -> None:
        while self._unwritten:
            name, schema = self._unwritten.pop()
            self._bodies[name] = " | ".join(dict.fromkeys(self._alternatives(schema)))

    def _value(self, part: object) -> str:
        """The name of a schema's rule. Its body is written later, so a schema may hold itself."""
        schema = flatten(part, self._root)
        schema.pop("description", None)
        key = json.dumps(schema)
        if key not in self._names:
            self._names[key] = self.add("")
            self._unwritten.append((self._names[key], schema))
        return self._names[key]

    def _alternatives(self, schema: Schema) -> Iterator[str]:
        for branch in branches_of(schema, self._root):
            if choices := choices_of(branch):
                yield from map(_constant, choices)
            else:
                types = types_of(branch) or [_implied_type(branch)]
                yield from (self._typed(name, branch) for name in types)

    def _typed(self, name: str, schema: Schema) -> str:
        match name:
            case "object":
                return self._object(schema)
            case "array":
                return self._array(schema)
            case "string" if schema.get("format") == "date":
                return "date"
            case "string":
                return _string(*_bounds(schema, "Length"))
            case "integer" | "number" if _is_never_negative(schema):
                return f"unsigned-{name}"
        return name

    def _object(self, schema: Schema, *, as_keywords: bool = False) -> str:
        properties, names = properties_of(schema), required_of(schema)
        parts = properties | {name: True for name in names if name not in properties}
        members = {}
        for name, part in parts.items():
            key = _literal(f"{name}=") if as_keywords else f'{_constant(name)} ": "'
            members[name] = f"{key} {self._value(part)}"
        required = [members.pop(name) for name in parts if name in names]
        optional = list(members.values())
        others = schema.get("additionalProperties", not properties)
        if others is not False or schema.get("patternProperties"):
            other = self.add(f'string ": " {self._value(others)}')
            optional.append(f'{other} (", " {other})*')
        # Built from the last: each rule allows any of the remaining members, but at least one.
        rest = ""
        for member in reversed(optional):
            rest = self.add(f'{member} (", " {rest})? | {rest}' if rest else member)
        if rest:
            rest = f'(", " {rest})?' if required else f"{rest}?"
        opening, closing = "()" if as_keywords else "{}"
        return _sequence(opening, required, rest, closing)

    def _array(self, schema: Schema) -> str:
        first, others = items_of(schema)
        least, most = _bounds(schema, "Items")
        items = [self._value(part) for part in first]
        if others is False or (most is not None and most <= len(items)):
            return _sequence("[", items[:most], "", "]")
        other = self._value(others)
        items = items or [other]
        more = self.add(f'", " {other}')
        least_more = max(least - len(items), 0)
        most_more = None if most is None else most - len(items)
        array = _sequence("[", items, _repeat(more, least_more, most_more), "]")
        return array if least else f'"[]" | {array}'


def _implied_type(schema: Schema) -> str:
    if "properties" in schema:
        return "object"
    return "array" if "items" in schema else "value"


def _is_never_negative(schema: Schema) -> bool:
    floors: list[Any] = [schema.get("minimum"), schema.get("exclusiveMinimum")]
    return any(type(floor) in (int, float) and floor >= 0 for floor in floors)


def _bounds(schema: Schema, what: str) -> tuple[int, int | None]:
    """The least and the most of "Length" or "Items" that the schema allows."""

    def count(keyword: str) -> int | None:
        value = schema.get(keyword)
        return value if type(value) is int and 0 <= value <= _LARGEST_COUNT else None

    least = count(f"min{what}") or 0
    most = count(f"max{what}")
    return least, None if most is None else max(least, most)


def _repeat(rule: str, least: int, most: int | None) -> str:
    return "" if most == 0 else f"{rule}{{{least},{most or ''}}}"


def _string(least: int, most: int | None) -> str:
    if least == 0 and most is None:
        return "string"
    return _sequence('"', [], _repeat("char", least, most), '"')


def _sequence(opening: str, items: list[str], rest: str, closing: str) -> str:
    """Rules with commas between them, and then `rest`, inside a pair of brackets."""
    parts = [_literal(opening), ' ", " '.join(items), rest, _literal(closing)]
    return " ".join(filter(None, parts))


def _record(**rules: str) -> str:
    """An object with exactly these members, in this order."""
    members = [f'{_constant(name)} ": " {rule}' for name, rule in rules.items()]
    return _sequence("{", members, "", "}")


def _one_of(decisions: list[str]) -> str:
    if not decisions:
        raise UsageError("A tool call is required, but there are no tools. Give at least one.")
    return " | ".join(decisions)


def _constant(value: Any) -> str:
    """The value as JSON. A lone surrogate cannot be written as it is, so it keeps its escape."""
    text = json.dumps(value, ensure_ascii=False)
    return _literal(text.encode(errors="backslashreplace").decode())


def _literal(text: str) -> str:
    """GBNF's escapes for quotes, backslashes and line breaks are JSON's."""
    return json.dumps(text, ensure_ascii=False)
