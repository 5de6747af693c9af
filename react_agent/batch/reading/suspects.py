"""Telling questions from what only stands in their column: ids, errors, more headers and broken lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from react_agent.batch.reading.table import (
    SENTENCE_ENDS,
    Row,
    below,
    column_index,
    matching,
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
# These are labels such as 7, Q1, 1(a), MATH-001, B, Question 2 and 第三题.
_ID = re.compile(
    r"(?=.*\d)(?!\d+-\d+$)[a-z\d._#()-]{1,40}|(question|q|no\.?|item|第|问题|問題|题目?)?\s*"
    r"([\d一二三四五六七八九十]+[a-z]?|[a-z]|[ivx]+)[题題问.、)]?",
    re.I,
)
_SEVERAL_WORDS = re.compile(r"\S\s+\S|[\u3040-\u9fff]{4}")
_UNFINISHED = re.compile(r"(\b(an?|the|of|in|to|for|with|and|or|is)|[,:，：、+-])$")
# Spreadsheets write these in the user's language: #N/A, #NV, #DIV/0!, #NAME?, #¡VALOR!, Err:502.
_ERROR_VALUE = re.compile(
    r"#([¡¿]?[A-ZА-ЯÀ-Ý/0_]+[!?]|[NН][/.]?[A-ZД]|GETTING_DATA|#{2,})|Err:\d{3}"
)


def checked_rows(rows: Iterable[Row], column: str | None) -> Iterator[Row]:
    """Refuse a doubtful choice of column, and mark the rows that hold no real question."""
    sample, rows = peek(rows)
    headers = 0
    while headers < min(2, len(sample)) and _is_second_header(
        sample[headers], sample[headers + 1 :]
    ):
        headers += 1
    if column is None:
        _check_column(sample[headers:])
    for index, row in enumerate(rows):
        if _ERROR_VALUE.fullmatch(row.question):
            row = row._replace(problem=f"{row.location} has the spreadsheet error {row.question}.")
        elif index < headers or (
            (len(row.cells) > 1 or not index) and matching([row.question], column)
        ):
            row = row._replace(
                problem=f"{row.location} looks like a second header, so it was not asked."
            )
        yield row


def _check_column(sample: Sequence[Row]) -> None:
    """The column called Question may only number or title the questions, whose text is in another."""
    questions = [row.question for row in sample if row.question]
    if any(text.endswith(("?", "？")) for text in questions):
        return
    names = list(dict.fromkeys(name for row in sample[:10] for name in row.cells))
    chosen = matching(names, None)
    are_ids = _most(_ID.fullmatch(text) and (len(text) > 1 or text.isdigit()) for text in questions)
    for name in names:
        texts = _texts(sample, name)
        if as_text(name) in chosen or _most(map(_ID.fullmatch, texts)):
            continue
        holds_text = re.search(_TEXT_WORD, name, re.I) or _most(
            text.endswith(("?", "？")) for text in texts
        )
        is_named_so = bool(holds_text and re.search(_QUESTION_WORD, name, re.I))
        is_named_so |= bool(_COLUMN_NAME.fullmatch(name)) and not _is_prose(questions)
        is_longer = sum(map(len, texts)) > sum(map(len, questions))
        if (is_named_so and is_longer) or (
            are_ids and texts and (_is_prose(texts) or _COLUMN_NAME.fullmatch(name))
        ):
            raise unclear_column([*chosen, name], names)


def _is_prose(texts: Iterable[str]) -> bool:
    return _most(_SEVERAL_WORDS.search(text) or text.endswith(SENTENCE_ENDS) for text in texts)


def _is_second_header(row: Row, later: Sequence[Row]) -> bool:
    """Whether a row names or describes the columns. The clearest sign is words above a column of numbers."""
    if len(row.cells) < 2 or not row.question or row.question.endswith(("?", "？")):
        return False
    words = {
        name
        for name, cell in row.cells.items()
        if as_text(cell) and not _ID.fullmatch(as_text(cell))
    }
    above_numbers = [
        name in words and _most(map(_NUMBER.fullmatch, _texts(later, name))) for name in row.cells
    ]
    mentions = sum(bool(_MENTIONS_QUESTION.search(as_text(cell))) for cell in row.cells.values())
    if _MENTIONS_QUESTION.search(row.question) and (
        any(above_numbers) or mentions == len(row.cells)
    ):
        return True
    is_name = above_numbers[0] and not _SEVERAL_WORDS.search(row.question)
    return bool(_COLUMN_NAME.fullmatch(row.question)) or is_name or sum(above_numbers) > 1


def mark_broken_lines(header: Line, lines: Iterable[Line], column: str | None) -> Iterator[Line]:
    """Mark each line of a row that an unquoted line break has split."""
    sample, lines = peek(lines)
    index, width, rows = column_index(header, column), len(header.cells), below(header, sample)
    # Where few rows are full, a short line says nothing: the writer leaves out empty cells.
    is_ragged = 4 * sum(len(row.cells) >= width for row in rows) < len(rows)
    pieces: list[Line] = []
    joined: list[str] = []
    for line in lines:
        cells = list(map(as_text, line.cells))
        may_continue = pieces and pieces[0].number > header.number and not matching(cells, None)
        if may_continue and (index or not is_ragged) and _continues(joined, cells, index, width):
            pieces.append(line)
            joined[-1:] = cells
        else:
            yield from _marked(pieces)
            pieces, joined = [line], cells
    yield from _marked(pieces)


def _continues(above: list[str], cells: list[str], index: int, width: int) -> bool:
    """Whether a line is the rest of the row above it, and not a row that lacks its last cells."""
    start, fits = cells[0], len(above) + len(cells) - 1 <= width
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
        f"Lines {pieces[0].number} to {pieces[-1].number} look like one row with a line break in it. Put "
        "double quotes around that cell or, if they are separate rows, give each all its cells."
    )
    return [line._replace(problem=problem) for line in pieces]


def _texts(rows: Sequence[Row], name: str) -> list[str]:
    cells = (row.cells.get(name) for row in rows)
    return [text for cell in cells if not isinstance(cell, dict | list) and (text := as_text(cell))]


def _most(results: Iterable[object]) -> bool:
    votes = list(map(bool, results))
    return 2 * sum(votes) > len(votes)
