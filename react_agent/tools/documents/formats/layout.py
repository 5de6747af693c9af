"""Puts text that has only positions, from a PDF or from OCR, into lines and columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from react_agent.tools.documents.formats.parts import table_text

_COLUMN_GAP = 0.9  # A gap of this many line heights parts two cells, and not two words.
_PROSE_WIDTH = 12  # A line of prose is at least this many times as wide as it is high.


@dataclass(frozen=True, kw_only=True)
class Box:
    """Some text and its place. `top` is measured from the top of the page."""

    text: str = ""
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        centre = (other.left + other.right) / 2
        return self.left <= centre < self.right and self.top <= other.middle < self.bottom


Line = list[Box]


def lines_of(boxes: Iterable[Box]) -> list[Line]:
    """The lines from the top down, in each of which near neighbours have been joined."""
    lines: list[Line] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if lines and _is_level(lines[-1][0], box):
            lines[-1].append(box)
        else:
            lines.append([box])
    return [joined(sorted(line, key=lambda box: box.left)) for line in lines]


def joined(boxes: Iterable[Box]) -> list[Box]:
    """Join each box to the one before it, if it carries on the same phrase."""
    phrases: list[Box] = []
    for box in boxes:
        last = phrases[-1] if phrases else None
        if not (last and _is_level(last, box) and _follows(last, box)):
            phrases.append(box)
            continue
        touches = box.left - last.right < 0.15 * min(last.height, box.height)
        text = last.text + ("" if touches else " ") + box.text
        phrases[-1] = replace(last, text=text, right=max(last.right, box.right))
    return phrases


def _is_level(first: Box, second: Box) -> bool:
    return abs(first.middle - second.middle) < 0.5 * max(first.height, second.height)


def _follows(first: Box, second: Box) -> bool:
    gap = second.left - first.right
    return second.left >= first.left and gap < _COLUMN_GAP * max(first.height, second.height)


def has_columns_of_prose(lines: list[Line]) -> bool:
    """Whether the page is set like a newspaper, so that its lines must not be read across."""
    prose = [[box for box in line if _is_prose(box)] for line in lines]
    boxes = [box for line in prose for box in line]
    # The lines of two columns need not be level with each other.
    beside = sum(
        abs(first.middle - second.middle) < first.height
        and (first.right < second.left or second.right < first.left)
        for first, second in pairwise(boxes)
    )
    return beside >= 5 and beside >= len(boxes) / 5


def _is_prose(box: Box) -> bool:
    return box.right - box.left > _PROSE_WIDTH * box.height


def text_of(lines: list[Line]) -> str:
    """Lines that share columns become a table, so that a gap in a row keeps its place."""
    pieces = []
    for block in _blocks(lines):
        columns = _columns(block)
        if sum(len(line) > 1 for line in block) > 1:
            pieces.append(table_text(_under_headers([_cells(line, columns) for line in block])))
        else:
            pieces += [" ".join(box.text for box in line) for line in block]
    return "\n".join(pieces)


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """A table goes on past a short line, such as a label alone, but not past prose or a space."""
    blocks: list[list[Line]] = []
    for line in lines:
        block = blocks[-1] if blocks else []
        is_open = block and len(block[0]) > 1
        is_near = is_open and line[0].top - block[-1][0].bottom < 2.5 * line[0].height
        if is_near and (
            len(line) > 1 or line[0].right < block[0][1].left or _is_inner(line, block)
        ):
            block.append(line)
        else:
            blocks.append([line])
    return blocks


def _is_inner(line: Line, block: list[Line]) -> bool:
    return line[0].left > block[0][0].right


def _columns(block: list[Line]) -> list[Box]:
    """The fullest lines set the columns. Text that falls in none of them adds another."""
    columns: list[Box] = []
    for line in sorted(block, key=len, reverse=True):
        for box in line:
            shared = [index for index, each in enumerate(columns) if _overlap(each, box) > 0]
            if not shared:
                columns.append(box)
            elif len(shared) == 1 and len(line) == len(columns):
                column = columns[shared[0]]
                left = min(column.left, box.left)
                columns[shared[0]] = replace(column, left=left, right=max(column.right, box.right))
    return sorted(columns, key=lambda column: column.left)


def _cells(line: Line, columns: list[Box]) -> list[str]:
    cells = [""] * len(columns)
    for box in line:
        overlaps = [_overlap(column, box) for column in columns]
        index = overlaps.index(max(overlaps))
        cells[index] = f"{cells[index]} {box.text}".lstrip()
    return cells


def _under_headers(rows: list[list[str]]) -> list[list[str]]:
    """A centred header can miss its right-aligned figures, which then seem to have none."""
    header, *body = rows
    for column in reversed(range(1, len(header))):
        is_bare_header = header[column - 1] and not any(row[column - 1] for row in body)
        if is_bare_header and not header[column]:
            for row in rows:
                moved = row.pop(column)
                row[column - 1] += moved
    return rows


def _overlap(first: Box, second: Box) -> float:
    return min(first.right, second.right) - max(first.left, second.left)
