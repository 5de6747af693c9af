"""Cuts a file into the passages that a search returns, and text into the terms that it is found by."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from react_agent.store.memory import COMMON_HAN, COMMON_WORD, HAN
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.tools.documents.formats import READERS, parts_of, under_headings
from react_agent.tools.documents.layout import open_tables, row_text
from react_agent.tools.workspace.reading import characters, is_table

MOST_CHARACTERS = 5_000_000  # that are searched of one file
_TOKENS = 250  # in a passage, so that five fit in a small model's context
_ROW_TOKENS = 80  # in a table's, since digits take more tokens than we estimate
# A sentence or a paragraph. A single line break is neither, since a PDF has one wherever its lines wrap.
_SENTENCE = re.compile(r"(?s).{1,250}?(?:[。！？；]+[”）]?|[.!?](?=\s)|\n(?=\n|\|)|\Z)|.{1,250}\s|.{1,250}")
_TERM = re.compile(rf"([{HAN}]+)|[^\W_{HAN}]+")
_PARTICLES = frozenset("的了是吗呢吧啊么")  # A pair with one of these is seldom a word.
_LONGEST_WORD = 4
_SPACE_IN_CHINESE = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")


def passages_of(path: Path) -> Iterator[Source]:
    """A file that is neither a document nor text has none."""
    if is_table(path.name):
        with open_tables(path) as tables:
            for table in tables:
                header = " | ".join(table.names)[:500]
                rows = (f"\n{row_text(line)[:1000]}" for line in chain(table.top[:-1], table.rows))
                yield from (
                    Source(title=table.sheet, text=header + text) for text in _packed(rows, _ROW_TOKENS)
                )
        return
    if path.suffix.lower() in READERS:
        parts: Iterable[Source] = parts_of(path)
    else:
        text = characters(path, 0, MOST_CHARACTERS + 10_000) or ""
        parts = under_headings(text) if path.suffix.lower() in (".md", ".txt") else [Source(text=text)]
    for part in parts:
        texts = map(str.strip, _packed(_SENTENCE.findall(part.text), _TOKENS))
        yield from (replace(part, text=text) for text in texts if text)


def _packed(pieces: Iterable[str], most: int) -> Iterator[str]:
    text, size = "", 0
    for piece in pieces:
        if (size := size + (tokens := estimate_tokens(piece))) > most and text:
            yield text
            text, size = "", tokens
        text += piece
    yield text


def indexed_terms(text: str) -> str:
    """Chinese has no spaces, so a character may be a word, and so may any two, even across a line break."""
    terms: list[str] = []
    for found in _TERM.finditer(_SPACE_IN_CHINESE.sub("", unicodedata.normalize("NFKC", text))):
        terms += [*_pairs(found[1]), *found[1]] if found[1] else [found[0]]
    return " ".join(terms)


def query_terms(query: str) -> list[str]:
    """A Chinese sentence is also searched by its characters, which lets 结婚 find 婚假. A key word is not."""
    terms: list[str] = []
    for found in _TERM.finditer(unicodedata.normalize("NFKC", query[:1000]).lower()):
        run = found[1] or ""
        terms += _pairs(run) or [found[0]]
        terms += [each for each in run if each not in COMMON_HAN and len(run) > _LONGEST_WORD]
    telling = [term for term in terms if not COMMON_WORD.fullmatch(term) and _PARTICLES.isdisjoint(term)]
    return [f'"{term}"' for term in dict.fromkeys(telling or terms)]


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(len(run) - 1)]
