"""Evaluates arithmetic as people write it. Python's own parser knows no `5!`, `15%` or `2√3`."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NoReturn

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.tools.arithmetic.functions import CONSTANTS, OPERATIONS, call
from react_agent.tools.arithmetic.tokens import is_number, resolve_commas, tokenize
from react_agent.tools.arithmetic.values import Real, Value, from_text

_DEEPEST = 60
_MOST_LIST_WORK = 40_000
_ROOTS = {"√": "sqrt", "∛": "cbrt"}
_SCALES = {"%": Fraction(1, 100), "万": Fraction(10**4), "亿": Fraction(10**8)}
_SUFFIXES = {"!": "factorial", "°": "radians"}
_PRODUCTS = ("*", "/", "//", "mod")
_END = ""


def evaluate(expression: str, variables: Mapping[str, Value]) -> Value:
    tokens = tokenize(expression, variables)
    lengths = [len(each) for each in map(variables.get, tokens) if isinstance(each, list)]
    if len(tokens) * max(lengths, default=0) > _MOST_LIST_WORK:
        raise ToolError(say("The expression uses long lists too many times. Work it out in parts."))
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
        # 1 + 5% and 10% + 5% are plain sums, but 200 + 5% could mean 210.
        is_ratio = value == Real(Fraction(1)) or self._is_percentage(start)
        while sign := self._take("+", "-"):
            start = self._at
            term = self._product()
            if self._is_percentage(start) and not is_ratio:
                forms = (f"a {sign} b%", f"a * (1 {sign} b%)", f"a {sign} b/100")
                raise ToolError(say("{} is ambiguous. Write {}, or {}.", *forms))
            value = call(sign, value, term)
        return value

    def _product(self) -> Value:
        value = self._signed()
        sign = "*"
        while self._next in _PRODUCTS or self._implies_product():
            if self._next not in _PRODUCTS and sign != "*":
                raise ToolError(
                    say("A division followed by an implied product is ambiguous. Write every *.")
                )
            sign = self._take(*_PRODUCTS) or "*"
            value = call(sign, value, self._signed())
        return value

    def _signed(self) -> Value:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ToolError(say("The expression is nested too deeply."))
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
        if not (is_number(token) or token.isidentifier()):
            self._refuse(say("a number"))
        self._at += 1
        if is_number(token):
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
            raise ToolError(say("A list may stand only inside a function, such as sum([1, 2, 3])."))
        self.expect(closing)
        return value

    def _call(self, name: str) -> Value:
        operation = OPERATIONS[name]
        is_list = operation.is_aggregate and self._take("[")
        # An aggregate of one number is pointless, so max(1,200) has two arguments.
        arity = operation.arity[1:] if operation.is_aggregate else operation.arity
        resolve_commas(self._tokens, self._at, arity)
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
            self._refuse(repr(token) if token else say("an operator"))
        self._at += 1

    def _implies_product(self) -> bool:
        return self._next in ("(", "[", *_ROOTS) or self._next.isidentifier()

    def _is_percentage(self, start: int) -> bool:
        """Whether what was read since `start` is one number and a percent sign."""
        return self._at == start + 2 and self._tokens[start + 1] == "%"

    def _refuse(self, wanted: str) -> NoReturn:
        found = f"{self._next!r:.40}" if self._next else say("the end")
        raise ToolError(say("Expected {}, but found {}.", wanted, found))

    def _unknown(self, name: str) -> str:
        if name.lower() in OPERATIONS:
            return say("{} needs parentheses, as in {}(2).", name, name)
        if self._next == "(":
            functions = ", ".join(filter(str.isidentifier, OPERATIONS))
            return say("Unknown function {:.40}. Use {}.", name, functions)
        advice = say("Write numbers in place of names, with no words or units.")
        return say("Unknown name {!r:.40}. {}", name, advice)
