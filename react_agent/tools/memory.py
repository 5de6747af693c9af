"""The `remember` and `recall` tools: short texts in the journal's file, found by a query's words."""

import math
import re
import time
import unicodedata

from react_agent.errors import ToolError
from react_agent.store.database import Database, default_path
from react_agent.support.text import estimate_tokens, well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin

_LONGEST = 2000  # characters
_MOST_RECALLED = 10

_ENDING = "(?:ies|ied|ing|ic|es|ed|s|e|y)"
_MOST_TERMS = 100
_SHARE_OF_BEST = 0.15  # A memory that scores less is noise.

# A memory belongs to a session. Runs with none share those of the session "".
_ADD = (
    "INSERT INTO memories (text, saved, session) VALUES (?, ?, ?) "
    "ON CONFLICT (session, text) DO UPDATE SET saved = excluded.saved"
)
_LATEST = "SELECT text, saved FROM memories WHERE session = ? ORDER BY saved DESC, number DESC"


@builtin(idempotent=True)
def remember(text: str, *, context: ToolContext) -> str:
    """Save a fact in long-term memory.

    Args:
        text: The fact, as a whole sentence.
    """
    text = well_formed(text).strip()
    if not 0 < len(text) <= _LONGEST:
        raise ToolError(f"Give one fact of 1 to {_LONGEST} characters.")
    with Database(context._store or default_path()).transaction(write=True) as connection:
        connection.execute(_ADD, (text, time.time(), context._memory or ""))
    return "Remembered."


@builtin(read_only=True)
def recall(query: str = "", *, context: ToolContext) -> str:
    """Search long-term memory.

    Args:
        query: Keywords.
    """
    with Database(context._store or default_path()).transaction() as connection:
        saved = dict(connection.execute(_LATEST, (context._memory or "",)))
    lines: list[str] = []
    for text in _matches(_fold(query[:_LONGEST]), list(saved))[:_MOST_RECALLED]:
        line = f"- {text} (saved {time.strftime('%Y-%m-%d', time.localtime(saved[text]))})"
        if lines and estimate_tokens("\n".join([*lines, line])) > context._room:
            break
        lines.append(line)
    return "\n".join(lines) or "No memory matches. Try other words, or no query for the latest."


def _matches(query: str, texts: list[str]) -> list[str]:
    """The best first, and equals in the order given. An empty query matches all."""
    from react_agent.tools.documents.passages import query_terms

    folded = list(map(_fold, texts))
    scores: dict[int, float] = {}
    for term in [query, *query_terms(query)][:_MOST_TERMS]:
        search, weight = re.compile(_pattern(term)).search, 1 if term[1:] else 0.4
        found = [n for n, text in enumerate(folded) if search(text)]
        for n in found:
            scores[n] = scores.get(n, 0) + weight * math.log(1 + len(texts) / len(found))
    least = _SHARE_OF_BEST * max(scores.values(), default=0)
    return [texts[n] for n in sorted(scores, key=lambda n: (-scores[n], n)) if scores[n] >= least]


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _pattern(term: str) -> str:
    """It matches with any common ending, but not inside a longer English word or number."""
    stem = re.sub(rf"(?<=[a-z]{{3}})(?!(?<=s)s$){_ENDING}$", "", term)
    kinds = ("[a-z]", "[0-9]")
    before = "".join(f"(?<!{kind})" for kind in kinds if re.match(kind, stem))
    after = "".join(f"(?!{kind})" for kind in kinds if re.match(kind, stem[-1:]))
    return before + re.escape(stem) + (f"{_ENDING}?" if len(stem) > 2 else "") + after
