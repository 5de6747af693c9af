"""Splitting arithmetic, as people and models write it, into plain tokens."""

import re
from collections.abc import Container

from react_agent.errors import ToolError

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


def tokenize(expression: str, variables: Container[str]) -> list[str]:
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


def is_number(token: str) -> bool:
    return token[:1].isdecimal() or token.startswith(".")


def resolve_commas(tokens: list[str], start: int, arity: range) -> None:
    """In the call whose arguments begin at `start`, split numbers whose commas separate arguments.

    The reading that gives a possible number of arguments wins. `max(1,200)` has two, `sqrt(1,200)` one.
    """
    level = _same_level(tokens, start)
    grouped = [index for index in level if is_number(tokens[index]) and "," in tokens[index]]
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


def _same_level(tokens: list[str], start: int) -> list[int]:
    indices, depth = [], 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in ("(", "[")) - (tokens[index] in (")", "]"))
        if depth < 0:
            break
        if depth == 0:
            indices.append(index)
    return indices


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
    raise ToolError("This % is ambiguous. Write mod(a, b) for a remainder, or a/100 for a percentage.")
