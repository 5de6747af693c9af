"""The `remember` and `recall` tools: short texts in the journal's file, found by a query's words.

FTS5 would not serve: its default tokenizer takes a run of Chinese for one word, and its trigram tokenizer
cannot find a word of two characters.
"""

import math
import re
import time
import unicodedata

from react_agent.errors import ToolError
from react_agent.store.database import Database, default_path
from react_agent.support.text import estimate_tokens, well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin

_LONGEST = 2000  # characters
_MOST_RECALLED = 10

HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"  # with kana and hangul
_ENDING = "(?:ies|ied|ing|ic|es|ed|s|e|y)"
COMMON_WORD = re.compile(
    "an?|the|i|me|my|we|our|you|your|it|its|s|t|am|is|are|was|were|be|do|does|did|have|has|had|can|and|or|not"
    "|of|to|in|on|at|for|with|about|that|this|what|which|who|when|where|why|how|please|tell|know|remember"
)
COMMON_HAN = frozenset("我你您他她它们的了是在有和与吗呢吧啊什么哪谁怎这那里个些请问叫对把被都也还就")
_MOST_TERMS = 100

# A term counts for its weight times its rarity, and a memory must score a share of the best one's score.
_PHRASE, _WORD, _CHARACTER = 2.0, 1.0, 0.4
_SHARE_OF_BEST = 0.15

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
    for text in _matches(query[:_LONGEST], list(saved))[:_MOST_RECALLED]:
        line = f"- {text} (saved {time.strftime('%Y-%m-%d', time.localtime(saved[text]))})"
        if lines and estimate_tokens("\n".join([*lines, line])) > context._room:
            break
        lines.append(line)
    return "\n".join(lines) or "No memory matches. Try other words, or no query for the latest."


def _matches(query: str, texts: list[str]) -> list[str]:
    """The best first, and equals in the order given. An empty query matches all."""
    if not query.strip():
        return texts
    folded = list(map(_fold, texts))
    scores: dict[int, float] = {}
    for pattern, weight in list(_terms(_fold(query)).items())[:_MOST_TERMS]:
        search = re.compile(pattern).search
        found = [n for n, text in enumerate(folded) if search(text)]
        for n in found:
            scores[n] = scores.get(n, 0) + weight * math.log(1 + len(texts) / len(found))
    least = _SHARE_OF_BEST * max(scores.values(), default=0)
    return [texts[n] for n in sorted(scores, key=lambda n: (-scores[n], n)) if scores[n] >= least]


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _terms(query: str) -> dict[str, float]:
    """Patterns to look for, each with its weight."""
    terms = {}
    for word in re.findall(rf"[^\W_{HAN}]+", query):
        if not COMMON_WORD.fullmatch(word):
            stem = re.sub(rf"(?<=[a-z]{{3}})(?!(?<=s)s$){_ENDING}$", "", word)
            terms[_whole(stem, f"{_ENDING}?" if len(stem) > 2 else "")] = _WORD
    for run in re.findall(f"[{HAN}]+", query):
        terms |= _han_terms(run)
    return {_whole(query): _PHRASE} | terms


def _whole(text: str, ending: str = "") -> str:
    """A pattern for the text that does not match inside a longer English word or number."""
    kinds = ("[a-z]", "[0-9]")
    before = "".join(f"(?<!{kind})" for kind in kinds if re.match(kind, text))
    after = "".join(f"(?!{kind})" for kind in kinds if re.match(kind, text[-1:]))
    return before + re.escape(text) + ending + after


def _han_terms(run: str) -> dict[str, float]:
    """Chinese has no spaces, so any two neighbours may be a word, and so may one beside a common word."""
    if len(run) == 1:
        return {run: _WORD}
    terms = {}
    for pair in (run[n : n + 2] for n in range(len(run) - 1)):
        rare = [char for char in pair if char not in COMMON_HAN]
        if len(rare) == 2 or len(run) == 2:
            terms[pair] = _WORD
        elif rare:
            terms |= {pair: _CHARACTER, rare[0]: _CHARACTER}
    return terms
