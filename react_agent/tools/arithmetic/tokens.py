"""Splits an expression into tokens, and settles what each `x`, `%` and comma in it means."""

import re
from collections.abc import Container

from react_agent.errors import ToolError
from react_agent.support.language import say

_LONGEST = 4000
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # ！ to ～, as ! to ~
_SIGNS = _FULL_WIDTH | str.maketrans("×✕✖·⋅∙∗÷∕−–﹣【】", "*******//---[]") | {ord("π"): " pi "}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SYNONYMS = {"**": "^", "of": "*"}
_TOKEN = re.compile(
    r"""
    \s*
    (?: (?P<number>
            (?: (?: [1-9]\d{0,2} (?:,\d{3})+ (?!\d)       # 1,200
                  | \d+ (?:_\d+)*                         # 1200 or 1_200
                )
                (?: \.\d* )?                              # and any decimals
              | \.\d+                                     # .5
            )
            (?: [eE] [+-]? \d+ )?                         # e-3
        )
      | (?P<times> (?<=[\d)\s]) [xX] (?=\s*[\d(]) )       # the x of 3 x 4
      | (?P<sign> \*\* | // | !! | [-+*/^%!√∛°万亿()\[\],] )
      | (?: (?:math|numpy|np) \. )? (?P<name> [^\W\d]\w* )    # sqrt or math.sqrt
    )
    """,
    re.VERBOSE,
)
# What may follow a %.
_OPERATOR_WORD = re.compile(r" ?(?:(?:of|mod)\b|[xX] ?[\d(])")  # 15% of 80, 15% x 80
_OPERAND = re.compile(r" ?[\w.(\[√]")  # 7 % 2
_NEGATIVE_OPERAND = re.compile(r" ?-(?! |[\d.]+%)")  # 7 % -2, but not 7% - 2 or 7%-2%


def tokenize(expression: str, variables: Container[str]) -> list[str]:
    """The tokens. `%` is a percent sign and `mod` a remainder; a number may still hold commas."""
    text = _normalize(expression)
    tokens: list[str] = []
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match:
            character = text[position:].lstrip()[0]
            raise ToolError(say("Unexpected {!r}. Give one arithmetic expression only.", character))
        token = match["number"] or match["times"] or match["sign"] or match["name"]
        position = match.end()
        if match["times"] and token not in variables:
            token = "*"
        elif token == "%" and _is_remainder(text[position:], is_spaced=match[0].startswith(" ")):
            token = "mod"
        tokens.append(_SYNONYMS.get(token, token))
    return tokens


def is_number(token: str) -> bool:
    return token[:1].isdecimal() or token.startswith(".")


def resolve_commas(tokens: list[str], start: int, arity: range) -> None:
    """In the call whose arguments begin at `start`, split numbers whose commas separate arguments.

    The reading with a possible number of arguments wins: `max(1,200)` has two, `sqrt(1,200)` one.
    """
    outermost = _outermost(tokens, start)
    grouped = [index for index in outermost if is_number(tokens[index]) and "," in tokens[index]]
    if not grouped:
        return
    arguments = 1 + sum(tokens[index] == "," for index in outermost)
    inner_commas = sum(tokens[index].count(",") for index in grouped)
    has_leading_zero = any(",0" in tokens[index] for index in grouped)  # 1,050 is one number.
    may_be_thousands = arguments in arity
    may_be_arguments = arguments + inner_commas in arity and not has_leading_zero
    if may_be_thousands == may_be_arguments:
        raise ToolError(
            say(
                "{:.40} is ambiguous here. Leave out thousands separators, "
                "and put a space after each comma between arguments.",
                tokens[grouped[0]],
            )
        )
    if may_be_arguments:
        for index in reversed(grouped):
            tokens[index : index + 1] = re.split("(,)", tokens[index])


def _outermost(tokens: list[str], start: int) -> list[int]:
    """The indexes, from `start` to the call's end, of the tokens that are in no inner bracket."""
    indexes = []
    depth = 0
    for index in range(start, len(tokens)):
        if tokens[index] in ("(", "["):
            depth += 1
        elif tokens[index] in (")", "]"):
            depth -= 1
        if depth < 0:
            break
        if depth == 0:
            indexes.append(index)
    return indexes


def _normalize(expression: str) -> str:
    if len(expression) > _LONGEST:
        raise ToolError(say("The expression is too long: the limit is {} characters.", _LONGEST))
    # NFKC is not used, because it would turn 2² into 22.
    text = expression.translate(_SIGNS)
    text = re.sub("[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda power: f"^({power[0].translate(_SUPERSCRIPTS)})", text)
    text = " ".join(text.split()).strip("`").rstrip("=?。 ").lstrip("= ")
    if not text:
        raise ToolError(say("The expression is empty."))
    if re.search(r"(?<![\w.])0[xX]\w", text):  # 0x10 could be 16, or 0 times 10.
        raise ToolError(say("Write numbers in decimal, and multiplication as *."))
    return text


def _is_remainder(after: str, *, is_spaced: bool) -> bool:
    """Whether a `%` is a remainder, not a percentage. `is_spaced` says if a space precedes it."""
    has_operand = _OPERAND.match(after)
    if _OPERATOR_WORD.match(after) or not (has_operand or _NEGATIVE_OPERAND.match(after)):
        return False
    if is_spaced or (has_operand and not after.startswith(" ")):  # 7 % 2 or 7%2, but not 7% 2
        return True
    raise ToolError(
        say(
            "This {} is ambiguous. Write mod(a, b) for a remainder, or a/100 for a percentage.", "%"
        )
    )
