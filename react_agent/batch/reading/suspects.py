"""Tells questions from what else their column may hold: ids, errors, headers and broken lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from react_agent.batch.reading.table import (
    SENTENCE_ENDS,
    Row,
    below,
    column_index,
    matching,
    most,
    unclear_column,
)
from react_agent.support.tables.cells import Line, as_text, peek

_QUESTION_WORD = (
    r"questions?|query|prompt|问题|問題|题目|題目|题干|提问|質問|질문|frage|pregunta|вопрос"
)
_TEXT_WORD = r"text|string|body|content|wording|\bstem|description|内容|內容|文本|正文|描述|详情"
_MENTIONS_QUESTION = re.compile(rf"{_QUESTION_WORD}|{_TEXT_WORD}|^[(（\[<].*[)）\]>]$", re.I)
_COLUMN_NAME = re.compile(rf"\W*(?:(?:{_QUESTION_WORD}|{_TEXT_WORD})[\W_]*){{1,2}}", re.I)
_NUMBER = re.compile(r"\d+(\.\d+)?")
_QUESTION_MARKS = ("?", "？")
_ID = re.compile(
    r"""
    (?=.*\d) (?!\d+-\d+$) [a-z\d._#()-]{1,40}              # Q1, 1(a), MATH-001; but not 7-3
    | (question|q|no\.?|item|第|问题|問題|题目?)? \s*
      ([\d一二三四五六七八九十]+[a-z]? | [a-z] | [ivx]+)
      [题題问.、)]?                                        # Question 2, 第三题, B, iv.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SEVERAL_WORDS = re.compile(r"\S\s+\S|[\u3040-\u9fff]{4}")
# The end of half a sentence, as in "What is the".
_UNFINISHED = re.compile(r"(\b(an?|the|of|in|to|for|with|and|or|is)|[,:，：、+-])$")
# Spreadsheets write these in the user's language.
_ERROR_VALUE = re.compile(
    r"""
    \# ( [¡¿]? [A-ZА-ЯÀ-Ý/0_]+ [!?]     # as in #DIV/0!, #NAME? and #¡VALOR!
       | [NН] [/.]? [A-ZД]              # as in #N/A and #NV
       | GETTING_DATA
       | \#{2,} )                       # a value too wide for its column
    | Err:\d{3}                         # LibreOffice's Err:502
    """,
    re.VERBOSE,
)


def checked_rows(rows: Iterable[Row], column: str | None) -> Iterator[Row]:
    """Refuse a doubtful choice of column, and mark the rows that hold no real question."""
    sample, rows = peek(rows)
    headers = _count_more_headers(sample)
    if column is None:
        _check_column(sample[headers:])
    for index, row in enumerate(rows):
        may_be_header = len(row.cells) > 1 or index == 0
        if _ERROR_VALUE.fullmatch(row.question):
            row = row._replace(problem=f"{row.location} has the spreadsheet error {row.question}.")
        elif index < headers or (may_be_header and matching([row.question], column)):
            problem = f"{row.location} looks like a second header, so it was not asked."
            row = row._replace(problem=problem)
        yield row


def _count_more_headers(sample: Sequence[Row]) -> int:
    """How many of the first two rows are headers too."""
    count = 0
    for row in sample[:2]:
        if not _is_second_header(row, later=sample[count + 1 :]):
            break
        count += 1
    return count


def _check_column(sample: Sequence[Row]) -> None:
    """The column called Question may hold only numbers or titles, with the text in another."""
    questions = [row.question for row in sample if row.question]
    if any(text.endswith(_QUESTION_MARKS) for text in questions):
        return
    names = list(dict.fromkeys(name for row in sample[:10] for name in row.cells))
    chosen = matching(names, None)
    for name in names:
        if as_text(name) not in chosen and _is_rival(name, _texts(sample, name), questions):
            raise unclear_column([*chosen, name], names)


def _is_rival(name: str, texts: list[str], questions: list[str]) -> bool:
    """Whether this other column could hold the real questions."""
    if most(map(_ID.fullmatch, texts)):
        return False
    has_usual_name = bool(_COLUMN_NAME.fullmatch(name))
    are_ids = most(_ID.fullmatch(text) and (len(text) > 1 or text.isdigit()) for text in questions)
    if are_ids and texts and (has_usual_name or _is_prose(texts)):
        return True
    is_longer = sum(map(len, texts)) > sum(map(len, questions))
    if not is_longer:
        return False
    if has_usual_name and not _is_prose(questions):
        return True
    has_question_marks = most(text.endswith(_QUESTION_MARKS) for text in texts)
    holds_text = has_question_marks or re.search(_TEXT_WORD, name, re.I)
    return bool(holds_text and re.search(_QUESTION_WORD, name, re.I))


def _is_prose(texts: Iterable[str]) -> bool:
    return most(_SEVERAL_WORDS.search(text) or text.endswith(SENTENCE_ENDS) for text in texts)


def _is_second_header(row: Row, later: Sequence[Row]) -> bool:
    """Whether a row names or describes the columns. The best sign is words above numbers."""
    if len(row.cells) < 2 or not row.question or row.question.endswith(_QUESTION_MARKS):
        return False
    words = {
        name
        for name, cell in row.cells.items()
        if as_text(cell) and not _ID.fullmatch(as_text(cell))
    }
    above_numbers = [
        name in words and most(map(_NUMBER.fullmatch, _texts(later, name))) for name in row.cells
    ]
    all_mention = all(_MENTIONS_QUESTION.search(as_text(cell)) for cell in row.cells.values())
    if _MENTIONS_QUESTION.search(row.question) and (all_mention or any(above_numbers)):
        return True
    is_name = above_numbers[0] and not _SEVERAL_WORDS.search(row.question)
    return bool(_COLUMN_NAME.fullmatch(row.question)) or is_name or sum(above_numbers) > 1


def mark_broken_lines(header: Line, lines: Iterable[Line], column: str | None) -> Iterator[Line]:
    """Mark each line of a row that an unquoted line break has split."""
    sample, lines = peek(lines)
    index = column_index(header, column)
    width = len(header.cells)
    rows = below(header, sample)
    # Where few rows are full, a short line says nothing: the writer leaves out empty cells.
    is_ragged = 4 * sum(len(row.cells) >= width for row in rows) < len(rows)
    pieces: list[Line] = []  # the lines of the row so far
    joined: list[str] = []  # its cells
    for line in lines:
        cells = list(map(as_text, line.cells))
        may_continue = pieces and pieces[0].number > header.number and not matching(cells, None)
        if may_continue and (index or not is_ragged) and _continues(joined, cells, index, width):
            pieces.append(line)
            joined[-1:] = cells  # The line begins with the rest of the last cell.
        else:
            yield from _marked(pieces)
            pieces = [line]
            joined = cells
    yield from _marked(pieces)


def _continues(above: list[str], cells: list[str], index: int, width: int) -> bool:
    """Whether a line is the rest of the row above it, and not a row that lacks its last cells.

    `index` is that of the column of questions, and `width` is the header's.
    """
    start = cells[0]
    fits = len(above) + len(cells) - 1 <= width
    is_cut = len(above) == index + 1 and not above[-1].endswith(SENTENCE_ENDS)
    is_mid_sentence = (
        _SEVERAL_WORDS.search(above[-1]) and start[:1].isalpha() and not start[:1].isupper()
    )
    runs_on = is_cut and (is_mid_sentence or _UNFINISHED.search(above[-1]))
    if index == 0 or start in ("", "```") or _ID.fullmatch(start) or _ERROR_VALUE.fullmatch(start):
        return bool(index == 0 and width > 1 and start and runs_on)
    # A footer such as "Total rows: 3" has several words too.
    is_prose = start.endswith(SENTENCE_ENDS) or (
        _SEVERAL_WORDS.search(start) and not _NUMBER.search(start)
    )
    if above[0].isdigit() and (is_prose or runs_on):
        return True
    if not fits or (start.endswith(SENTENCE_ENDS) and not above[0].endswith(SENTENCE_ENDS)):
        return fits
    # Otherwise the sign is that the line's cells have moved left, out of their columns.
    question = cells[index] if index < len(cells) else ""
    is_shifted = _ID.fullmatch(above[0]) or not question or question.isdigit()
    return bool(is_shifted and (is_cut or (question and not question.endswith(SENTENCE_ENDS))))


def _marked(pieces: list[Line]) -> list[Line]:
    if len(pieces) < 2:
        return pieces
    problem = (
        f"Lines {pieces[0].number} to {pieces[-1].number} look like one row with a line break in "
        "it. Put double quotes around that cell or, if they are separate rows, give each all its "
        "cells."
    )
    return [line._replace(problem=problem) for line in pieces]


def _texts(rows: Sequence[Row], name: str) -> list[str]:
    cells = (row.cells.get(name) for row in rows)
    texts = (as_text(cell) for cell in cells if not isinstance(cell, dict | list))
    return [text for text in texts if text]
