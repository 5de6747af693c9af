"""JSON Lines, or one JSON array."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from react_agent.batch.reading.table import Row, matching, unclear_column
from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.tables.cells import MAX_ROW, as_text
from react_agent.support.tables.text import TextFile

_EXAMPLE = phrase(
    'Give one object on each line, such as {"question": "..."}, or one array of them: from '
    'pandas, to_json(orient="records").'
)


class _WrittenFloat(float):
    """A number that prints as it was written, since `eval` counts the places of 3.10."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def read_objects(file: TextFile, column: str | None) -> Iterator[Row]:
    keys: dict[str, None] = {}  # these are listed in the error if no object has a question
    has_column = False
    for location, value in _values(file):
        cells = {column or "question": value} if isinstance(value, str) else value
        if not isinstance(cells, dict):
            raise UsageError(phrase("{} is not an object. {}", location, _EXAMPLE))
        found = matching(cells, column)
        if len(found) > 1:
            raise UsageError(phrase("{}: {}", location, unclear_column(found, list(cells))))
        question = next((cell for key, cell in cells.items() if as_text(key) in found), None)
        if isinstance(question, dict | list):
            raise UsageError(phrase("{}: its {} is not text. {}", location, found[0], _EXAMPLE))
        if found:
            has_column = True
        if not has_column:
            keys |= dict.fromkeys(cells)
        if cells:
            yield Row(location, as_text(question), cells)
    if keys and not has_column:
        raise unclear_column([], list(keys), column)


def _values(file: TextFile) -> Iterator[tuple[str, Any]]:
    """Each value, after where it stands in the file."""
    lines = iter(file)
    is_first = True
    for number, line in lines:
        text = as_text(line)
        if not text or text.startswith(("```", "//")):
            continue
        if is_first and text.startswith("["):
            array = _load(_whole_array(line, lines), number)
            yield from ((phrase("Item {}", index), item) for index, item in enumerate(array, 1))
        else:
            yield phrase("Line {}", number), _load(text.removesuffix(","), number)
        is_first = False


def _whole_array(first: str, lines: Iterator[tuple[int, str]]) -> str:
    array = io.StringIO()
    for line in chain([first], (line for _, line in lines)):
        array.write(line)
        if array.tell() > MAX_ROW:
            raise UsageError(
                phrase("A JSON array may have {:,} characters. Save it as JSON Lines.", MAX_ROW)
            )
    return array.getvalue()


def _load(text: str, first_line: int) -> Any:
    try:
        # Python writes NaN for an empty cell, which is not JSON. People leave tabs in strings.
        return json.loads(
            text, parse_float=_WrittenFloat, parse_constant=lambda _: None, strict=False
        )
    except json.JSONDecodeError as error:
        number = first_line + error.lineno - 1
        fault = phrase(
            "Line {} is not whole JSON ({}: column {})", number, phrase(error.msg), error.colno
        )
        raise UsageError(phrase("{}. {}", fault, _EXAMPLE)) from None
    except (RecursionError, ValueError):
        raise UsageError(
            phrase("Line {} is nested too deeply, or has too long a number.", first_line)
        ) from None
