"""Lays out a PDF page that has tables or form fields. pdfplumber finds the cells among rules."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pdfplumber import table as plumbing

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
from react_agent.tools.documents.formats.pdf_page import Page

_AMOUNT = re.compile(r"[-(¥$]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?[%)]?")
_GROUPED_AMOUNT = re.compile(r"[-(¥$]?\d{1,3}(,\d{3})+(\.\d\d)?\)?")  # 1,234,567.89
_TOLERANCE = 3  # points by which two rules may miss each other
_MOST_RULES = 600  # More are a map or a plan, in which a search for cells would take minutes.
_Grid = list[list[Box | None]]  # by row. A place that a larger cell covers is None.


def laid_out(page: Page) -> str:
    level, slanted = page.characters()
    fields = page.fields
    if len(slanted) > len(level):
        mark = not_read("the columns of any table on this page, which is set sideways")
        return "\n".join([page.text, *(box.text for box in fields), mark])
    level = _without_overprints(level)
    tables = []
    for frame, grid in _grids(page.rules):
        contents: dict[Box, list[Box]] = {cell: [] for row in grid for cell in row if cell}
        level = _moved_into(contents, frame, level)
        fields = _moved_into(contents, frame, fields)
        text = table_text(_rows(grid, {cell: _words(each) for cell, each in contents.items()}))
        if text:
            tables.append(replace(frame, text=text))
    # A watermark, or a label up the side of the page, would fall among the other words.
    aside = "".join(box.text for box in slanted)
    return "\n".join(filter(None, [_in_order(_words(level) + fields, tables), aside]))


def _without_overprints(characters: list[Box]) -> list[Box]:
    """Bold is sometimes made by printing a character twice."""
    kept = []
    lefts: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    for box in characters:
        row = round(box.top)
        earlier = (left for near in (-1, 0, 1) for left in lefts.get((box.text, row + near), ()))
        if all(abs(left - box.left) >= 0.3 * (box.right - box.left) for left in earlier):
            lefts[box.text, row].append(box.left)
            kept.append(box)
    return kept


def _words(characters: list[Box]) -> list[Box]:
    """In the order in which they were written."""
    words: list[list[Box]] = [[]]
    for box in characters:
        last = words[-1][-1] if words[-1] else None
        if box.text.isspace() or (last and not _touches(last, box)):
            words.append([])
        if not box.text.isspace():
            words[-1].append(box)
    return [
        replace(word[0], text="".join(each.text for each in word), right=word[-1].right)
        for word in words
        if word
    ]


def _touches(first: Box, second: Box) -> bool:
    is_level = abs(first.middle - second.middle) < 0.25 * first.height
    return is_level and first.left <= second.left < first.right + 0.15 * first.height


def _grids(rules: list[Box]) -> list[tuple[Box, _Grid]]:
    """The ruled tables and their frames, the smallest first, since one may be inside another."""
    tables = _tables(rules)
    sides = [side for table in tables for side in _open_sides(_box(table.bbox), rules)]
    grids = []
    for table in _tables(rules + sides) if sides else tables:
        grid = [[_box(cell) if cell else None for cell in row.cells] for row in table.rows]
        if len(grid) > 1 and len(grid[0]) > 1:
            grids.append((_box(table.bbox), grid))
    return sorted(grids, key=lambda pair: pair[0].height)


def _tables(rules: list[Box]) -> list[Any]:
    edges = plumbing.merge_edges([_edge(rule) for rule in rules], *[_TOLERANCE] * 4)
    edges = [edge for edge in edges if max(edge["width"], edge["height"]) > _TOLERANCE]
    if len(edges) > _MOST_RULES:
        return []
    crossings = plumbing.edges_to_intersections(edges, _TOLERANCE, _TOLERANCE)
    cells = plumbing.intersections_to_cells(crossings)
    no_page: Any = None  # It would serve only to extract the text.
    return [plumbing.Table(no_page, each) for each in plumbing.cells_to_tables(cells)]


def _edge(rule: Box) -> dict[str, Any]:
    """A rule's centre line, in pdfplumber's form."""
    width = rule.right - rule.left
    if width > rule.height:
        place = {"x0": rule.left, "x1": rule.right, "top": rule.middle, "bottom": rule.middle}
        return {"orientation": "h", "width": width, "height": 0, "doctop": rule.middle, **place}
    centre = rule.left + width / 2
    place = {"x0": centre, "x1": centre, "top": rule.top, "bottom": rule.bottom}
    return {"orientation": "v", "width": 0, "height": rule.height, "doctop": rule.top, **place}


def _open_sides(frame: Box, rules: list[Box]) -> list[Box]:
    """Borders for a table whose level rules run on past its outermost upright ones."""
    ends = [
        end
        for rule in rules
        if abs(rule.middle - frame.top) < _TOLERANCE
        and frame.left - _TOLERANCE <= rule.right
        and rule.left <= frame.right + _TOLERANCE
        for end in (rule.left, rule.right)
    ]
    outermost = (min(ends), max(ends)) if ends else ()
    beyond = [end for end in outermost if not frame.left - 10 < end < frame.right + 10]
    return [replace(frame, left=end, right=end) for end in beyond]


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


def _rows(grid: _Grid, words: dict[Box, list[Box]]) -> list[list[str]]:
    rows = []
    for cells in grid:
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


def _box(place: tuple[float, float, float, float]) -> Box:
    left, top, right, bottom = place
    return Box(left=left, top=top, right=right, bottom=bottom)
