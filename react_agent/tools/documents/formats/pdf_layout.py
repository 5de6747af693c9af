"""Reads a PDF page's tables and form fields with pdfplumber, which is some 30 times slower."""

import re
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import pdfplumber
from pdfminer.pdftypes import resolve1
from pdfminer.utils import decode_text
from pdfplumber.utils.text import extract_words

from react_agent.tools.documents.formats.layout import (
    Box,
    Line,
    has_columns_of_prose,
    joined,
    lines_of,
    text_of,
)
from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.parts import table_text

_AMOUNT = re.compile(r"[-(¥$]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?[%)]?")
_GROUPED_AMOUNT = re.compile(r"[-(¥$]?\d{1,3}(,\d{3})+(\.\d\d)?\)?")  # 1,234,567.89
_THICKEST_RULE = 3  # points
_PUSH_BUTTON = 1 << 16


class LayoutReader:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _pages(self) -> list[Any]:
        return pdfplumber.open(self._path).pages

    def text(self, index: int, plain: str) -> str:
        """`plain` is PDFium's text, which stands if pdfplumber cannot read all that it holds."""
        fields: list[Box] = []
        try:
            with closing(self._pages[index]) as page:
                fields = [box for box in map(_annotation, page.annots) if box.text]
                text = _page_text(page, fields)
        except MemoryError:
            raise
        except Exception:  # It is stricter than PDFium, and has many kinds of error.
            text = ""
        wanted = set(filter(str.isalnum, plain))
        if text and len(wanted - set(text)) <= 0.02 * len(wanted):
            return text
        mark = not_read("the columns of any table on this page, whose empty cells are left out")
        return "\n".join([plain, *(box.text for box in fields), mark])


def _page_text(page: Any, fields: list[Box]) -> str:
    level, slanted = _characters(page)
    if len(slanted) > len(level):
        return ""
    tables = []
    for grid in _grids(page):
        frame = _box(grid.bbox)
        cells = [_box(cell) for cell in grid.cells]
        contents: dict[Box, list[Box]] = {cell: [] for cell in cells}
        level = _moved_into(contents, frame, level)
        fields = _moved_into(contents, frame, fields)
        text = table_text(_rows(grid, {cell: _words(each) for cell, each in contents.items()}))
        if text:
            tables.append(replace(frame, text=text))
    # A watermark, or a label up the side of the page, would fall among the other words.
    aside = "".join(box.text for box in slanted)
    return "\n".join(filter(None, [_in_order(_words(level) + fields, tables), aside]))


def _characters(page: Any) -> tuple[list[Box], list[Box]]:
    """The level characters and the others. Bold that is made by printing twice counts once."""
    level: list[Box] = []
    slanted: list[Box] = []
    places: dict[tuple[str, int], list[Box]] = {}
    for each in page.chars:
        text = "\ufffd" if each["text"].startswith("(cid:") else each["text"]
        box = _box((each["x0"], each["top"], each["x1"], each["bottom"]), text)
        row = round(box.top)
        earlier = (other for near in (-1, 0, 1) for other in places.get((text, row + near), ()))
        if any(abs(other.left - box.left) < 0.3 * (box.right - box.left) for other in earlier):
            continue
        places.setdefault((text, row), []).append(box)
        across, upwards, *_ = each["matrix"]
        (level if abs(upwards) <= 0.1 * across else slanted).append(box)
    return level, slanted


def _words(characters: list[Box]) -> list[Box]:
    """In the order in which they were written."""
    as_dicts = [
        {"text": each.text, "x0": each.left, "x1": each.right, "top": each.top}
        | {"doctop": each.top, "bottom": each.bottom, "upright": True, "size": each.height}
        for each in characters
    ]
    words = extract_words(as_dicts, use_text_flow=True, x_tolerance_ratio=0.15, y_tolerance=2)
    return [
        _box((each["x0"], each["top"], each["x1"], each["bottom"]), each["text"]) for each in words
    ]


def _grids(page: Any) -> list[Any]:
    """The ruled tables, the smallest first, since one may stand inside another."""
    ruled = page.filter(_is_rule)
    sides = [side for grid in ruled.find_tables() for side in _open_sides(grid, ruled)]
    grids = ruled.find_tables({"explicit_vertical_lines": sides})
    real = [grid for grid in grids if len(grid.rows) > 1 and len(grid.columns) > 1]
    return sorted(real, key=lambda grid: _box(grid.bbox).height)


def _is_rule(item: dict[str, Any]) -> bool:
    """The edges of a cell's shading are not borders."""
    is_thin = min(item["width"], item["height"]) <= _THICKEST_RULE
    return item["object_type"] in ("line", "rect", "curve") and (is_thin or item["stroke"])


def _open_sides(grid: Any, page: Any) -> list[dict[str, Any]]:
    """Borders for a table whose level rules run on past its outermost upright ones."""
    frame = _box(grid.bbox)
    rules = [
        rule
        for rule in page.horizontal_edges
        if frame.top - 2 <= rule["top"] <= frame.bottom + 2
        and rule["x0"] <= frame.right + 2
        and rule["x1"] >= frame.left - 2
    ]
    ends = [end for rule in rules for end in (rule["x0"], rule["x1"])] or [frame.left]
    place = {"top": frame.top, "bottom": frame.bottom, "height": frame.height, "width": 0}
    return [
        {"object_type": "line", "x0": end, "x1": end, **place}
        for end in (min(ends), max(ends))
        if not frame.left - 10 < end < frame.right + 10
    ]


def _moved_into(contents: dict[Box, list[Box]], frame: Box, boxes: list[Box]) -> list[Box]:
    """Add each box to the cell that holds it, and return those that are in none."""
    outside: list[Box] = []
    cell = None
    for box in boxes:
        if not (cell and cell.holds(box)):
            cells = contents if frame.holds(box) else ()
            cell = next((each for each in cells if each.holds(box)), None)
        (contents[cell] if cell else outside).append(box)
    return outside


def _rows(grid: Any, words: dict[Box, list[Box]]) -> list[list[str]]:
    rows = []
    for row in grid.rows:
        cells = [_box(cell) if cell else None for cell in row.cells]
        lines = [lines_of(words[cell]) if cell else [] for cell in cells]
        texts = [_cell_text(*pair) for pair in zip(cells, lines, strict=True)]
        if sum(map(_is_list_of_amounts, texts)) > 1:  # The rows have no rules between them.
            rows += _unruled_rows(lines)
        else:
            rows.append(texts)
    return rows


def _is_list_of_amounts(text: str) -> bool:
    return sum(bool(_AMOUNT.fullmatch(line)) for line in text.splitlines()) > 1


def _unruled_rows(cells: list[list[Line]]) -> list[list[str]]:
    placed = [(line, column) for column, lines in enumerate(cells) for line in lines]
    rows: list[list[str]] = []
    bottom = float("-inf")
    for line, column in sorted(placed, key=lambda pair: pair[0][0].middle):
        if line[0].middle > bottom:
            rows.append([""] * len(cells))
            bottom = line[0].bottom
        rows[-1][column] += _line_text(line)
    return rows


def _cell_text(cell: Box | None, lines: list[Line]) -> str:
    """Lines that were only wrapped are joined again."""
    if not (cell and lines):
        return ""
    text = _line_text(lines[0])
    for above, line in pairwise(lines):
        spare = (cell.right - cell.left) - (above[-1].right - above[0].left)
        is_full = spare < 2.5 * above[0].height
        text += _joint(text.rpartition("\n")[2], _line_text(line), is_full=is_full)
        text += _line_text(line)
    return text


def _joint(first: str, second: str, *, is_full: bool) -> str:
    """What goes between two lines of a cell: nothing, a space or a line break."""
    are_amounts = _AMOUNT.fullmatch(first) and _AMOUNT.fullmatch(second)
    if _GROUPED_AMOUNT.fullmatch(first + second):
        return ""
    if _AMOUNT.fullmatch(first + second) and not are_amounts and first != "-":
        return ""
    if are_amounts:
        # Only digits too few to be an amount of their own are the end of the one above.
        is_wrapped = is_full and second.isdecimal() and len(second) < len(first) / 2
        return "" if is_wrapped else "\n"
    if not is_full:
        return "\n"
    return " " if first[-1].isascii() and second[0].isascii() else ""


def _line_text(line: Line) -> str:
    return " ".join(box.text for box in line)


def _in_order(words: list[Box], tables: list[Box]) -> str:
    """From the top down, unless the page has columns of prose, which are read as written."""
    lines = lines_of(words)
    if has_columns_of_prose(lines):
        return "\n".join([_as_written(words), *(table.text for table in tables)])
    pieces = []
    for table in sorted(tables, key=lambda table: table.top):
        pieces += [text_of([line for line in lines if line[0].middle < table.top]), table.text]
        lines = [line for line in lines if line[0].middle >= table.top]
    return "\n".join(filter(None, [*pieces, text_of(lines)]))


def _as_written(words: list[Box]) -> str:
    lines: list[Line] = []
    for phrase in joined(words):
        last = lines[-1][-1] if lines else None
        if last and last.top < phrase.middle < last.bottom and phrase.left > last.left:
            lines[-1].append(phrase)
        else:
            lines.append([phrase])
    return text_of(lines)


def _annotation(annotation: dict[str, Any]) -> Box:
    """A field's value or a note, as one line at its place."""
    data = annotation["data"]
    kind = _string(_inherited(data, "FT"))
    if kind == "Btn" and not (_inherited(data, "Ff") or 0) & _PUSH_BUTTON:
        state = _string(data.get("AS") or _inherited(data, "V"))
        text = "☐" if state in ("", "Off") else "☒"
    elif kind in ("Tx", "Ch"):
        text = _string(_inherited(data, "V"))
    else:
        note = "" if _string(data.get("Subtype")) == "Link" else _string(data.get("Contents"))
        text = note and f"[Note: {note}]"
    middle = (annotation["top"] + annotation["bottom"]) / 2
    place = (annotation["x0"], middle - 6, annotation["x1"], middle + 6)
    return _box(place, " ".join(text.split()))


def _inherited(field: Any, key: str) -> Any:
    for _ in range(10):  # A damaged file's parents may form a loop.
        if not isinstance(field, dict):
            break
        if key in field:
            return resolve1(field[key])
        field = resolve1(field.get("Parent"))
    return None


def _string(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_string, value))
    if hasattr(value, "get_data"):
        value = value.get_data()
    value = getattr(value, "name", value)
    return decode_text(value) if isinstance(value, bytes) else str(value or "")


def _box(place: tuple[float, float, float, float], text: str = "") -> Box:
    left, top, right, bottom = place
    return Box(text=text, left=left, top=top, right=right, bottom=bottom)
