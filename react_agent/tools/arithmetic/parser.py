"""Evaluating arithmetic as people and models write it. Python's own parser knows no `5!`, `15%` or `2√3`."""

import re
from collections.abc import Container, Mapping
from fractions import Fraction
from typing import NoReturn

from react_agent.errors import ToolError
from react_agent.tools.arithmetic.functions import CONSTANTS, OPERATIONS, call
from react_agent.tools.arithmetic.values import Real, Value, from_text

_DEEPEST = 60
_MOST_LIST_WORK = 40_000
_ROOTS = {"√": "sqrt", "∛": "cbrt"}
_SCALES = {"%": Fraction(1, 100), "万": Fraction(10**4), "亿": Fraction(10**8)}
_SUFFIXES = {"!": "factorial", "°": "radians"}
_PRODUCTS = ("*", "/", "//", "mod")
_END = ""

_LONGEST = 4000
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SIGNS = _FULL_WIDTH | str.maketrans("×✕✖·⋅∙∗÷∕−–﹣【】", "*******//---[]") | {ord("π"): " pi "}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SYNONYMS = {"**": "^", "of": "*"}
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<times>(?<=[\d)\s])[xX](?=\s*[\d(]))
      | (?P<sign>\*\*|//|!!|[-+*/^%!√∛°万亿()\[\],])
      | (?:(?:math|numpy|np)\.)?(?P<name>[^\W\d]\w*)
    )""",
    re.VERBOSE,
)


def evaluate(expression: str, variables: Mapping[str, Value]) -> Value:
    tokens = _tokenize(expression, variables)
    lengths = [len(each) for each in map(variables.get, tokens) if isinstance(each, list)]
    if len(tokens) * max(lengths, default=0) > _MOST_LIST_WORK:
        raise ToolError("The expression uses long lists too many times. Work it out in parts.")
    parser = _ExpressionParser(tokens, variables)
    value = parser.sum()
    parser.expect(_END)
    return value


class _ExpressionParser:
    """One method for each level of precedence, from the loosest to the tightest."""

    def __init__(self, tokens: list[str], variables: Mapping[str, Value]) -> None:
        self._tokens = [*tokens, _END]
        self._variables = variables
        self._at = 0
        self._depth = 0

    def sum(self) -> Value:
        start = self._at
        value = self._product()
        is_ratio = value == Real(Fraction(1)) or self._is_percentage(start)
        while sign := self._take("+", "-"):
            start = self._at
            term = self._product()
            if self._is_percentage(start) and not is_ratio:
                raise ToolError(
                    f"a {sign} b% is ambiguous. Write a * (1 {sign} b%), or a {sign} b/100."
                )
            value = call(sign, value, term)
        return value

    def _product(self) -> Value:
        value = self._signed()
        sign = "*"
        while self._next in _PRODUCTS or self._implies_product():
            if self._next not in _PRODUCTS and sign != "*":
                raise ToolError(
                    "A division followed by an implied product is ambiguous. Write every *."
                )
            sign = self._take(*_PRODUCTS) or "*"
            value = call(sign, value, self._signed())
        return value

    def _signed(self) -> Value:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ToolError("The expression is nested too deeply.")
        if sign := self._take("+", "-"):
            value = call(sign, Real(Fraction(0)), self._signed())
        elif root := self._take(*_ROOTS):
            value = call(_ROOTS[root], self._signed())
        else:
            value = self._power()
        self._depth -= 1
        return value

    def _power(self) -> Value:
        base = self._suffixed()
        return call("pow", base, self._signed()) if self._take("^") else base

    def _suffixed(self) -> Value:
        value = self._atom()
        while suffix := self._take(*_SUFFIXES, *_SCALES):
            scale = _SCALES.get(suffix)
            value = call("*", value, Real(scale)) if scale else call(_SUFFIXES[suffix], value)
        return value

    def _atom(self) -> Value:
        token = self._next
        if token in ("(", "["):
            return self._group()
        if not (_is_number(token) or token.isidentifier()):
            self._refuse("a number")
        self._at += 1
        if _is_number(token):
            return from_text(token.replace(",", "").replace("_", ""))
        if token.lower() in OPERATIONS and self._take("("):
            return self._call(token.lower())
        if token in self._variables:
            return self._variables[token]
        if token.lower() in CONSTANTS:
            return CONSTANTS[token.lower()]
        raise ToolError(self._unknown(token))

    def _group(self) -> Value:
        closing = ")" if self._take("(", "[") == "(" else "]"
        start = self._at
        value = self.sum()
        # Square brackets may group, as in schoolbooks, but [5] and [1,200] are lists.
        if closing == "]" and (self._next == "," or self._at == start + 1):
            raise ToolError("A list may stand only inside a function, such as sum([1, 2, 3]).")
        self.expect(closing)
        return value

    def _call(self, name: str) -> Value:
        operation = OPERATIONS[name]
        is_list = operation.is_aggregate and self._take("[")
        # An aggregate of one number is pointless, so max(1,200) has two arguments.
        arity = operation.arity[1:] if operation.is_aggregate else operation.arity
        _resolve_commas(self._tokens, self._at, arity)
        arguments = [self.sum()]
        while self._take(","):
            arguments.append(self.sum())
        if is_list:
            self.expect("]")
        self.expect(")")
        return call(name, *arguments)

    @property
    def _next(self) -> str:
        return self._tokens[self._at]

    def _take(self, *tokens: str) -> str | None:
        if self._next not in tokens:
            return None
        self._at += 1
        return self._tokens[self._at - 1]

    def expect(self, token: str) -> None:
        if self._next != token:
            self._refuse(repr(token) if token else "an operator")
        self._at += 1

    def _implies_product(self) -> bool:
        return self._next in ("(", "[", *_ROOTS) or self._next.isidentifier()

    def _is_percentage(self, start: int) -> bool:
        return self._tokens[start : self._at][1:] == ["%"]

    def _refuse(self, wanted: str) -> NoReturn:
        raise ToolError(
            f"Expected {wanted}, but found {f'{self._next!r:.40}' if self._next else 'the end'}."
        )

    def _unknown(self, name: str) -> str:
        if name.lower() in OPERATIONS:
            return f"{name} needs parentheses, as in {name}(2)."
        if self._next == "(":
            return f"Unknown function {name:.40}. Use {', '.join(filter(str.isidentifier, OPERATIONS))}."
        return (
            f"Unknown name {name!r:.40}. Write numbers in place of names, with no words or units."
        )


def _tokenize(expression: str, variables: Container[str]) -> list[str]:
    """The tokens. `%` is a percent sign and `mod` a remainder; a number may still hold commas."""
    text = _normalize(expression)
    tokens: list[str] = []
    position = 0
    while position < len(text):
        if not (match := _TOKEN.match(text, position)):
            raise ToolError(
                f"Unexpected {text[position:].lstrip()[0]!r}. Give one arithmetic expression only."
            )
        token, position = match[match.lastgroup or 0], match.end()
        if match["times"] and token not in variables:
            token = "*"
        elif token == "%" and _is_remainder(text[position - 2 : position - 1], text[position:]):
            token = "mod"
        tokens.append(_SYNONYMS.get(token, token))
    return tokens


def _is_number(token: str) -> bool:
    return token[:1].isdecimal() or token.startswith(".")


def _resolve_commas(tokens: list[str], start: int, arity: range) -> None:
    """In the call whose arguments begin at `start`, split numbers whose commas separate arguments.

    The reading that gives a possible number of arguments wins. `max(1,200)` has two, `sqrt(1,200)` one.
    """
    level, depth = [], 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in ("(", "[")) - (tokens[index] in (")", "]"))
        if depth < 0:
            break
        if depth == 0:
            level.append(index)
    grouped = [index for index in level if _is_number(tokens[index]) and "," in tokens[index]]
    if not grouped:
        return
    count = 1 + sum(tokens[index] == "," for index in level)
    as_thousands = count in arity
    as_arguments = count + sum(tokens[index].count(",") for index in grouped) in arity and not any(
        ",0" in tokens[index] for index in grouped
    )
    if as_thousands == as_arguments:
        raise ToolError(
            f"{tokens[grouped[0]]:.40} is ambiguous here. "
            "Leave out thousands separators, and put a space after each comma between arguments."
        )
    if as_arguments:
        for index in reversed(grouped):
            tokens[index : index + 1] = re.split("(,)", tokens[index])


def _normalize(expression: str) -> str:
    if len(expression) > _LONGEST:
        raise ToolError(f"The expression is too long: the limit is {_LONGEST} characters.")
    # NFKC is not used, because it would turn 2² into 22.
    text = expression.translate(_SIGNS)
    text = re.sub("[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda power: f"^({power[0].translate(_SUPERSCRIPTS)})", text)
    text = " ".join(text.split()).strip("`").rstrip("=?。 ").lstrip("= ")
    if not text:
        raise ToolError("The expression is empty.")
    if re.search(r"(?<![\w.])0[xX]\w", text):
        raise ToolError("Write numbers in decimal, and multiplication as *.")
    return text


def _is_remainder(before: str, after: str) -> bool:
    """Whether the `%` between these two stands for a remainder, not for a percentage."""
    if re.match(r" ?(?:(?:of|mod)\b|[xX] ?[\d(])", after):
        return False
    if re.match(r" ?[\w.(\[√]", after):
        if before == " " or not after.startswith(" "):
            return True
    elif not re.match(r" ?-(?! |[\d.]+%)", after):
        return False
    elif before == " ":
        return True
    raise ToolError(
        "This % is ambiguous. Write mod(a, b) for a remainder, or a/100 for a percentage."
    )
