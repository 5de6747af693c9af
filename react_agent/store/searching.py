"""Searches what was said in sessions: the words of a search, and the places where they stand."""

import re

from react_agent.store.storage import Storage
from react_agent.support.text import well_formed

_MOST_WORDS = 20
_MOST_EXCERPTS = 3
_BEFORE_WORD = 12  # characters in an excerpt
_AFTER_WORD = 30

_HAN = r"[\u4e00-\u9fff]"
# Chinese has no spaces, so it is taken in pairs of characters: 北京天气 finds 北京今天的天气.
_WORD = re.compile(
    rf"""
      {_HAN}{{1,3}} (?!{_HAN})               # 报销单: an odd character stays with the last pair
    | {_HAN}{{2}}
    | (?: (?!{_HAN}) [^\s，。、；？！] )+    # report.md
    """,
    re.VERBOSE,
)

# These are SQL about a run called `turn`. Each ? is the word.
_ANSWER = "(SELECT answer FROM records WHERE run = turn.id ORDER BY position DESC LIMIT 1)"
TURN_SAYS = f"(instr(lower(turn.question), lower(?)) > 0 OR instr(lower({_ANSWER}), lower(?)) > 0)"


def words_in(search: str) -> list[str]:
    """The words that a session must all have, in any order and in any of its turns."""
    text = well_formed(search).strip()
    words = _WORD.findall(text) or text.split()  # It may be nothing but punctuation.
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def excerpts(storage: Storage, session: str, words: list[str]) -> list[str]:
    """A few short pieces of the session's questions and answers, which show the words."""
    sql = (
        f"SELECT question, {_ANSWER} AS answer FROM runs AS turn "
        f"WHERE conversation = ? AND {TURN_SAYS} ORDER BY number LIMIT 1"
    )
    shown: list[str] = []
    for word in words:
        pattern = re.compile(re.escape(word), re.IGNORECASE | re.ASCII)  # as SQL's `lower` does
        if len(shown) == _MOST_EXCERPTS or any(map(pattern.search, shown)):
            continue
        for turn in storage.query(sql, (session, word, word)):
            found = pattern.search(turn["question"]) or pattern.search(turn["answer"] or "")
            if found:
                shown.append(_excerpt(found))
    return shown


def _excerpt(found: re.Match[str]) -> str:
    text = found.string
    start = max(0, found.start() - _BEFORE_WORD)
    end = found.end() + _AFTER_WORD
    opening = "…" if start else ""
    closing = "…" if end < len(text) else ""
    return opening + " ".join(text[start:end].split()) + closing
