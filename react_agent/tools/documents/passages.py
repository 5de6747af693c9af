"""Cuts a file into the passages that a search returns, and text into search terms."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.tools.documents.formats import READERS, is_unread_page, parts_of, under_headings
from react_agent.tools.tables.layout import open_tables, row_text
from react_agent.tools.workspace.reading import characters, is_table

MOST_CHARACTERS = 5_000_000  # that are searched of one file
_TOKENS = 250  # in a passage, so that five fit in a small model's context
_ROW_TOKENS = 80  # in a table's, since digits take more tokens than we estimate
# A sentence or a paragraph. A single line break is neither, since a PDF has one at each wrap.
_SENTENCE = re.compile(
    r"(?s).{1,250}?(?:[。！？；]+[”）]?|[.!?](?=\s)|\n(?=\n|\|)|\Z)|.{1,250}\s|.{1,250}"
)
_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"  # with kana and hangul
_COMMON_WORD = re.compile(
    "an?|the|i|me|my|we|our|you|your|it|its|s|t|am|is|are|was|were|be|do|does|did|have|has|had|can|and|or|not"
    "|of|to|in|on|at|for|with|about|that|this|what|which|who|when|where|why|how|please|tell|know|remember"
)
_COMMON_HAN = frozenset(
    "我你您他她它们的了是在有和与吗呢吧啊什么哪谁怎这那里个些请问叫对把被都也还就"
)
_TERM = re.compile(rf"([{_HAN}]+)|([^\W_{_HAN}]+(?:(?:-|,(?=\d{{3}}))[^\W_{_HAN}]+)*)")
_PARTICLES = frozenset("的了是吗呢吧啊么")  # A pair with one of these is seldom a word.
_LONGEST_WORD = 4
_SPACE_IN_CHINESE = re.compile(rf"(?<=[{_HAN}])\s+(?=[{_HAN}])")


def passages_of(path: Path) -> Iterator[Source]:
    """A file that is neither a document nor text has none."""
    if is_table(path.name):
        with open_tables(path) as tables:
            for table in tables:
                header = " | ".join(table.names)[:500]
                lines = map(
                    row_text, chain(table.top[: -1 if table.has_header else None], table.rows)
                )
                rows = (
                    f"\n{line[at : at + 500]}" for line in lines for at in range(0, len(line), 500)
                )
                yield from (
                    Source(title=table.sheet, text=header + text)
                    for text in _packed(rows, _ROW_TOKENS)
                )
        return
    if path.suffix.lower() in READERS:
        parts: Iterable[Source] = parts_of(path)
    else:
        text = characters(path, 0, MOST_CHARACTERS + 10_000) or ""
        parts = (
            under_headings(text) if path.suffix.lower() in (".md", ".txt") else [Source(text=text)]
        )
    pages = blank = 0
    for part in parts:
        pages, blank = pages + 1, blank + is_unread_page(part)
        texts = map(str.strip, _packed(_SENTENCE.findall(part.text), _TOKENS))
        yield from (replace(part, text=text) for text in texts if text)
    if blank > max(1, pages / 4):  # A few are usual in any document.
        raise UsageError(
            f"{blank} of its {pages} pages have no text. If they are scanned, run OCR on it."
        )


def _packed(pieces: Iterable[str], most: int) -> Iterator[str]:
    text, size = "", 0
    for piece in pieces:
        if (size := size + (tokens := estimate_tokens(piece))) > most and text:
            yield text
            text, size = "", tokens
        text += piece
    yield text


def indexed_terms(text: str) -> str:
    """A Chinese word may run across a line break."""
    return " ".join(_terms(_SPACE_IN_CHINESE.sub("", text), lambda run: [*_pairs(run), *run]))


def query_terms(query: str) -> list[str]:
    terms = dict.fromkeys(_terms(query[:1000], _asked_in))
    return [term for term in terms if not _COMMON_WORD.fullmatch(term)]


def _terms(text: str, of_chinese: Callable[[str], list[str]]) -> Iterator[str]:
    """A compound such as e-mail, 1,500 or iPhone15 counts both in parts and as one word."""
    for chinese, word in _TERM.findall(unicodedata.normalize("NFKC", text).lower()):
        parts = of_chinese(chinese) if chinese else re.findall(r"\d+|[^\W\d]+", word)
        yield from [*parts, "".join(parts)] if word and parts[1:] else parts


def _asked_in(run: str) -> list[str]:
    """A sentence, unlike a key word, is also searched by its characters: 结婚 finds 婚假."""
    if len(run) <= (_LONGEST_WORD if _COMMON_HAN.isdisjoint(run) else 2):
        return _pairs(run) or [run]
    return [
        *filter(_PARTICLES.isdisjoint, _pairs(run)),
        *(each for each in run if each not in _COMMON_HAN),
    ]


def _pairs(run: str) -> list[str]:
    """Chinese has no spaces, so any two neighbours may be a word."""
    return [run[n : n + 2] for n in range(len(run) - 1)]
