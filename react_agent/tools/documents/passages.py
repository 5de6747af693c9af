"""Cuts a file into the passages that a search returns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.tools.documents.formats import (
    READERS,
    is_unread_page,
    parts_of,
    under_headings,
    without_marks,
)
from react_agent.tools.tables.layout import open_tables, row_text
from react_agent.tools.workspace.reading import characters, is_table

MOST_CHARACTERS = 5_000_000  # that are searched of one file
_TOKENS = 320  # in a passage, so that three fit in a small model's context
_ROW_TOKENS = 120  # in a table's, which also has the header
_GROUP_TOKENS = 35  # in the sentences that share a vector
# A single line break ends no sentence, since a PDF has one at each wrap.
_SENTENCE = re.compile(
    r"""
    .{1,250}? (?: [。！？；]+ [”）]?    # 逾期不予受理。
                | [.!?] (?=\s)         # Claim within 15 days.
                | \n (?= \n | \| )     # a paragraph, or a row of a Markdown table
                | \Z )
  | .{1,250} \s                        # A longer one is cut at a space,
  | .{1,250}                           # or else anywhere.
    """,
    re.VERBOSE | re.DOTALL,
)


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
    pages = 0
    blank = 0
    for part in parts:
        pages += 1
        blank += is_unread_page(part)
        texts = map(str.strip, _packed(_SENTENCE.findall(part.text), _TOKENS))
        yield from (replace(part, text=text) for text in texts if without_marks(text))
    if blank > max(1, pages / 4):  # A few are usual in any document.
        raise UsageError(
            say(
                "{} of its {} pages have no text. If they are scanned, run OCR on it.", blank, pages
            )
        )


def sentence_groups(text: str) -> list[str]:
    """A passage's sentences, with short neighbours together."""
    groups = map(str.strip, _packed(_SENTENCE.findall(text), _GROUP_TOKENS))
    return [group for group in groups if group] or [text]


def _packed(pieces: Iterable[str], most_tokens: int) -> Iterator[str]:
    text = ""
    size = 0
    for piece in pieces:
        tokens = estimate_tokens(piece)
        if text and size + tokens > most_tokens:
            yield text
            text = ""
            size = 0
        text += piece
        size += tokens
    yield text
