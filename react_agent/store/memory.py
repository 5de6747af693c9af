"""Long-term memory: short texts in the journal's file, found by the words that they share with a query.

FTS5 would not serve: its default tokenizer takes a run of Chinese for one word, and its trigram tokenizer
cannot find a word of two characters.
"""

import math
import re
import time
import unicodedata
from pathlib import Path
from typing import NamedTuple

from react_agent.store.database import Database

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


class Memory(NamedTuple):
    text: str
    saved: float


class Memories:
    """Those of one session, or those that runs with no session share."""

    def __init__(self, path: Path, session: str | None = None) -> None:
        self._database, self._session = Database(path), session or ""

    def add(self, text: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(
                "INSERT INTO memories (text, saved, session) VALUES (?, ?, ?) "
                "ON CONFLICT (session, text) DO UPDATE SET saved = excluded.saved",
                (text, time.time(), self._session),
            )

    def forget(self) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM memories WHERE session = ?", (self._session,))

    def search(self, query: str) -> list[Memory]:
        """The best matches first, and the latest first among equals. An empty query matches all."""
        with self._database.transaction() as connection:
            latest = "SELECT text, saved FROM memories WHERE session = ? ORDER BY saved DESC, number DESC"
            memories = [Memory(*row) for row in connection.execute(latest, (self._session,))]
        if not query.strip():
            return memories
        scores = _scores(_fold(query), [_fold(memory.text) for memory in memories])
        least = _SHARE_OF_BEST * max(scores.values(), default=0)
        return [memories[n] for n in sorted(scores, key=lambda n: (-scores[n], n)) if scores[n] >= least]


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _scores(query: str, texts: list[str]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for pattern, weight in list(_terms(query).items())[:_MOST_TERMS]:
        search = re.compile(pattern).search
        found = [n for n, text in enumerate(texts) if search(text)]
        for n in found:
            scores[n] = scores.get(n, 0) + weight * math.log(1 + len(texts) / len(found))
    return scores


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
