"""The tools that ask the agent's own model: `translate` and `math_solver`."""

import re

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.arithmetic.tools import calculator

_NEXT_PROBLEM = r"(?im)\n\W{0,4}(?:problem|question|问题|题目)[* ]*[:：]"  # **Problem:**
# The places where an expression may stand, the surest first.
_PLACES = (
    r"(?s)```(?:[a-zA-Z]*[ \t]*\r?\n)?(.*?)```",  # a fenced block
    r"(?im)^\W{0,4}(?:expression|算式|表达式)[* ]*[:：][*\s]*(.+)",  # Expression: 1 + 2
    r"`([^`\n]+)`",  # `1 + 2`
    r"(?s).+",  # anywhere
)
_LEAD_IN = r"""(?x)
    ^ (?: [^=＝≈]* (?: [:：是为] | \bis\b )    # The total is
        | [^\W\d] [\w ]* [=＝]                # total cost =
      )
"""
_PROSE = r"[A-Za-z]{2,} [A-Za-z]{2,}|[\u4e00-\u9fff]{2}"  # two words, or two Chinese characters
_OPERATION = r"""(?x)
      [\w)\]%] \s*                            # the end of an operand, and then
      (?: [-+*/^×÷%!(²³°（＋－＊／]             # a sign,
        | x \s* \d | mod\b                    # or a sign in letters: 3 x 4, 7 mod 2
      )
    | [√∛]
"""
_LATEX = (
    (r"\\(?:times|cdot)", "*"),
    (r"\\div", "/"),
    (r"\\sqrt\{([^{}]*)\}", r"sqrt(\1)"),
    (r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\^\{([^{}]*)\}", r"^(\1)"),
    (r"\\(?:left|right|[][()])|\$|\\(?=pi|%)", ""),
)


@builtin(aliases=("翻译工具",), read_only=True)
def translate(text: str, target_language: str, *, context: ToolContext) -> str:
    """Translate text into another language.

    Args:
        text: The text to translate.
        target_language: Such as English.
    """
    if not text.strip() or not target_language.strip():
        raise ToolError(say("Give both the text and the target_language, such as English."))
    render = access_of(context).render
    return context.ask(render("translate", text=text, target_language=target_language.strip()))


@builtin(read_only=True)
def math_solver(problem: str, *, context: ToolContext) -> str:
    """Solve a math word problem.

    Args:
        problem: The whole problem, with all its numbers.
    """
    reply = context.ask(access_of(context).render("math_solver", problem=problem))
    expressions = _expressions(reply)
    if len(expressions) != 1:  # If there are several, any one may be only a step on the way.
        raise ToolError(
            say(
                "The problem did not become one arithmetic expression. "
                "State it again with all its numbers, and ask for one quantity."
            )
        )
    [expression] = expressions
    try:
        return f"{expression} = {calculator(expression)}"
    except ToolError as error:
        raise ToolError(
            say("The problem became {}, which failed: {}", expression[:200], error)
        ) from None


def _expressions(reply: str) -> list[str]:
    """The different expressions in the surest kind of place that has any."""
    # A model may go on to invent another problem.
    reply = re.split(_NEXT_PROBLEM, reply.strip())[0]
    for pattern, plain in _LATEX:
        reply = re.sub(pattern, plain, reply)
    for place in _PLACES:
        lines = "\n".join(re.findall(place, reply)).splitlines()
        found = list(filter(None, map(_expression, lines)))
        if found:
            return list(dict.fromkeys(found))
    return []


def _expression(line: str) -> str | None:
    """A line's arithmetic, less the value that the model claims for it. None if it has none."""
    line = re.split("#|->|→", line)[0]
    previous = None
    while line != previous:  # A line may have several lead-ins.
        previous = line
        line = re.sub(_LEAD_IN, "", line.strip("`* \t"), count=1)
    line = re.split("[=＝≈]", line)[0].strip("`* \t").rstrip(".。;")
    return line if re.search(_OPERATION, line) and not re.search(_PROSE, line) else None
