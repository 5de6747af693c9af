"""Scores numbered texts by the words that they share with a query."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from react_agent.support.search.terms import normalized, query_terms, simplified, text_terms

# The commonest terms, which say the least, are not scored once there are this many matches.
_MOST_MATCHES = 20_000


class WordTable:
    """A full-text table in any SQLite database, which may be one in memory."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.definition = (
            f"CREATE VIRTUAL TABLE {name} USING fts5 (terms, tokenize = 'porter unicode61')"
        )

    def add(self, connection: sqlite3.Connection, texts: Iterable[tuple[int, str]]) -> None:
        rows = ((number, " ".join(text_terms(normalized(text)))) for number, text in texts)
        connection.executemany(f"INSERT INTO {self._name} (rowid, terms) VALUES (?, ?)", rows)

    def scores(self, connection: sqlite3.Connection, terms: Iterable[str]) -> dict[int, float]:
        """BM25, as a share of the query: a text of usual length that has each term once gets 1.

        So scores can be compared between queries, and between tables.
        """
        matching = f"FROM {self._name} WHERE {self._name} MATCH ?"
        [total] = connection.execute(f"SELECT count(*) FROM {self._name}_docsize").fetchone()
        counts = {
            phrase: connection.execute(f"SELECT count(*) {matching}", [phrase]).fetchone()[0]
            for phrase in (f'"{term}"' for term in terms)
        }
        whole_query = sum(self._worth(count, total) for count in counts.values())
        scores: defaultdict[int, float] = defaultdict(float)
        matches = 0
        for phrase in sorted(counts, key=counts.__getitem__):
            count = counts[phrase]
            if not count:
                continue
            matches += count
            if scores and matches > _MOST_MATCHES:
                break
            weight = _rarity(count, total) / _sqlite_rarity(count, total) / whole_query
            select = f"SELECT rowid, -rank {matching} LIMIT {_MOST_MATCHES}"
            for number, score in connection.execute(select, [phrase]):
                scores[number] += weight * score
        return dict(scores)

    def _worth(self, count: int, total: int) -> float:
        """How much of the query a term makes up."""
        return _rarity(count, total)


class NameTable(WordTable):
    """For names. Most of a query is in no name, so each of its terms makes up the same share."""

    def scores(self, connection: sqlite3.Connection, terms: Iterable[str]) -> dict[int, float]:
        # One Chinese character in common with a name is more often chance than not.
        words = [term for term in terms if len(term) > 1 or term.isascii()]
        return super().scores(connection, words)

    def _worth(self, count: int, total: int) -> float:
        return _rarity(1, total)


def searched_terms(query: str) -> list[str]:
    """The terms for `WordTable.scores`. Common words count if they are all there is, as in IT."""
    return query_terms(simplified(query)) or text_terms(normalized(query[:100]))


def _rarity(count: int, total: int) -> float:
    """The weight of a term that `count` of `total` texts have."""
    return math.log((total + 1) / (count + 0.5))


def _sqlite_rarity(count: int, total: int) -> float:
    """The weight within SQLite's scores. It is next to nothing for a term in half of the texts."""
    rarity = math.log((total - count + 0.5) / (count + 0.5))
    return rarity if rarity > 0 else 1e-6
