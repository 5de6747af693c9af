"""The `remember` and `recall` tools: short texts in the journal, found by a query's words."""

import math
import re
import time
import unicodedata
from collections import defaultdict

from react_agent.errors import SetupError, ToolError
from react_agent.store.memories import NOBODY, Memories
from react_agent.support.language import say
from react_agent.support.text import estimate_tokens, well_formed
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin

_LONGEST = 2000  # characters
_MOST_RECALLED = 10

_ENDING = "(?:ies|ied|ing|ic|es|ed|s|e|y)"
_ENDING_AFTER_STEM = re.compile(
    rf"""
    (?<= [a-z]{{3}} )     # a stem has at least three letters
    (?! (?<=s) s$ )       # and "class" is no plural
    {_ENDING} $           # allerg-ies
    """,
    re.VERBOSE,
)
_MOST_TERMS = 100
_WEIGHT_OF_ONE_CHARACTER = 0.4
_SHARE_OF_BEST = 0.15  # A memory that scores less is noise.


@builtin(idempotent=True)
def remember(text: str, *, context: ToolContext) -> str:
    """Save a fact in long-term memory.

    Args:
        text: The fact, as a whole sentence.
    """
    text = well_formed(text).strip()
    if not 0 < len(text) <= _LONGEST:
        raise ToolError(say("Give one fact of 1 to {} characters.", _LONGEST))
    _memories(context).add(text)
    return say("Remembered.")


@builtin(read_only=True)
def recall(query: str = "", *, context: ToolContext) -> str:
    """Search long-term memory.

    Args:
        query: Keywords.
    """
    saved = _memories(context).latest()
    lines: list[str] = []
    for text in _matches(_fold(query[:_LONGEST]), list(saved))[:_MOST_RECALLED]:
        day = time.strftime("%Y-%m-%d", time.localtime(saved[text]))
        line = say("- {} (saved {})", text, day)
        if lines and estimate_tokens("\n".join([*lines, line])) > access_of(context).room:
            break
        lines.append(line)
    return "\n".join(lines) or say(
        "No memory matches. Try other words, or no query for the latest."
    )


def _memories(context: ToolContext) -> Memories:
    if access_of(context).memories is None:
        raise SetupError(
            "remember and recall need to know whose memories these are, and where to keep them. "
            "Give the agent store=, and give each person's runs their own session=. "
            "At the command, leave out --no-store."
        )
    memories: Memories = access_of(context).memories
    if memories.owner == NOBODY:
        raise ToolError(
            say("There is no long-term memory here, because the request named no session.")
        )
    return memories


def _matches(query: str, texts: list[str]) -> list[str]:
    """The best first, and equals in the order given. An empty query matches all."""
    from react_agent.support.search.terms import query_terms  # Its patterns are slow to compile.

    folded = list(map(_fold, texts))
    scores: defaultdict[int, float] = defaultdict(float)  # by index
    for term in [query, *query_terms(query)][:_MOST_TERMS]:
        pattern = re.compile(_pattern(term))
        weight = 1 if len(term) > 1 else _WEIGHT_OF_ONE_CHARACTER
        found = [index for index, text in enumerate(folded) if pattern.search(text)]
        for index in found:
            rarity = math.log(1 + len(texts) / len(found))
            scores[index] += weight * rarity
    least = _SHARE_OF_BEST * max(scores.values(), default=0)
    ranked = sorted(scores, key=lambda index: (-scores[index], index))
    return [texts[index] for index in ranked if scores[index] >= least]


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _pattern(term: str) -> str:
    """It matches with any common ending, but not inside a longer English word or number."""
    stem = _ENDING_AFTER_STEM.sub("", term)
    pattern = re.escape(stem)
    if len(stem) > 2:
        pattern += f"{_ENDING}?"
    for kind in ("[a-z]", "[0-9]"):
        if re.match(kind, stem):
            pattern = f"(?<!{kind}){pattern}"
        if re.search(f"{kind}$", stem):
            pattern = f"{pattern}(?!{kind})"
    return pattern
