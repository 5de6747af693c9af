"""JSON Lines, or one JSON array."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from react_agent.batch.reading.columns import Row, as_text, matching, missing, several, unclear
from react_agent.batch.reading.lines import TextFile
from react_agent.errors import UsageError

_EXAMPLE = (
    'Give one object on each line, such as {"question": "..."}, or one array of them: from pandas, '
    'to_json(orient="records").'
)


def read_objects(file: TextFile, column: str | None) -> Iterator[Row]:
    keys: dict[str, None] = {}  # all that were seen, as long as none was the question's
    has_column = False
    for place, value in _values(file):
        cells = {column or "question": value} if isinstance(value, str) else value
        if not isinstance(cells, dict):
            raise UsageError(f"{place} is not an object. {_EXAMPLE}")
        found = matching(cells, column)
        if len(found) > 1:
            raise unclear(f"{place}: {several(found)}", list(cells))
        question = next((cell for key, cell in cells.items() if as_text(key) in found), None)
        if isinstance(question, dict | list):
            raise UsageError(f"{place}: its {found[0]} is not text. {_EXAMPLE}")
        if not (has_column := has_column or bool(found)):
            keys |= dict.fromkeys(cells)
        if cells:
            yield Row(as_text(question), cells)
    if keys and not has_column:
        raise unclear(missing(column), list(keys))


def _values(file: TextFile) -> Iterator[tuple[str, Any]]:
    lines = iter(file)
    is_first = True
    for number, line in lines:
        if not (text := as_text(line)) or text.startswith(("```", "//")):
            continue
        if is_first and text.startswith("["):
            items = _load("".join(chain([line], (rest for _, rest in lines))), number)
            yield from ((f"Item {place}", item) for place, item in enumerate(items, 1))
        else:
            yield f"Line {number}", _load(text.removesuffix(","), number)
        is_first = False


def _load(text: str, first_line: int) -> Any:
    try:
        # Python writes NaN for an empty cell, which is not JSON. People leave tabs in strings.
        return json.loads(text, parse_constant=lambda _: None, strict=False)
    except json.JSONDecodeError as error:
        place = f"Line {first_line + error.lineno - 1} is not whole JSON ({error.msg}: column {error.colno})"
        raise UsageError(f"{place}. {_EXAMPLE}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"Line {first_line} is nested too deeply, or has too long a number.") from None
