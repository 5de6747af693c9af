"""Finds a table's header among its first lines, and makes its columns' names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import mode

from react_agent.support.tables.cells import Line, usual_width
from react_agent.support.tables.facts import Range

# A number or a date with its signs, such as ¥1,250.50, 80元, 1.5e3 or 2026-01-05T08:00.
_VALUE = re.compile(r"[\W_]*\d[\W\d]*(?:[eET][\W\d]+)?万?元?|\d{4}年\d\d?月\d\d?日|=.+")
_PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.](19|20)\d\d")
_CAPTION = re.compile(r"[^\W\d]{1,12}( \w+){0,2} ?[:：]")  # 单位：甲公司, or Prepared by:
_MOST_HEADER_LINES = 5


@dataclass
class Header:
    """`lines` is empty if the table has no header."""

    first_row: int  # the number of the line at which the data may start
    lines: list[Line] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    may_be_first_row: bool = False  # The first row has numbers, which could be names as well.


def is_value(text: str) -> bool:
    return bool(_VALUE.fullmatch(text))


def is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))


def is_names(line: Line) -> bool:
    """Whether a line could be a header. Years and dates often name columns."""
    return all(_PERIOD.fullmatch(text) or not is_value(text) for text in line.texts)


def filled_columns(line: Line) -> set[int]:
    return {column for column, cell in enumerate(line.cells) if cell}


def value_columns(lines: Sequence[Line]) -> set[int]:
    """The columns in which at least half of the cells under the first are numbers or dates."""
    filled = Counter(column for line in lines for column in filled_columns(line))
    values = Counter(
        column for line in lines for column, cell in enumerate(line.cells) if is_value(cell)
    )
    return {column for column, count in values.items() if 2 * count >= filled[column] - 1}


def find_header(sample: list[Line], merged: Sequence[Range] = ()) -> Header:
    """`sample` is a table's first lines, as text, with any titles above it."""
    at = _first_full_line(sample)
    if not _is_header(sample, at):
        at = _start_of_block(sample, at)
    if not _is_header(sample, at) and not _spans_down(sample[at], sample[at:], merged):
        return Header(sample[at].number, may_be_first_row=_could_be_names(sample[at]))
    merged = [each for each in merged if each.top <= sample[at].number + _MOST_HEADER_LINES]
    lines = [sample[at]]
    for above in reversed(sample[:at]):
        if not _heads(above, lines[0], merged):
            break
        lines.insert(0, above)
    for below in sample[at + 1 : at + _MOST_HEADER_LINES]:
        if not _heads(lines[-1], below, merged):
            break
        lines.append(below)
    return header_of(lines, merged)


def header_of(lines: list[Line], merged: Sequence[Range] = ()) -> Header:
    """A name joins those that stand over its column, as in 2025_Actual_Sales."""
    width = max(len(line.cells) for line in lines)
    parts: list[list[str]] = [[] for _ in range(width)]
    starts: set[int] = set()  # the columns at which a name of a higher line begins
    for line, below in zip(lines, [*lines[1:], None], strict=True):
        spans = [each for each in merged if each.top == line.number and each.right > each.left]
        names = [" ".join(cell.split()) for cell in line.cells] + [""] * (width - len(line.cells))
        for column in range(1, width) if below else ():
            is_spanned = any(each.left < column <= each.right for each in spans)
            # Where nothing is merged, as in CSV, a name reaches over the blanks to its right.
            is_under = (
                not spans and column not in starts and column in filled_columns(below or line)
            )
            if not names[column] and (is_spanned or is_under):
                names[column] = names[column - 1]
        starts |= filled_columns(line)
        for column, name in enumerate(names):
            if name and name not in parts[column]:
                parts[column].append(name)
    return Header(lines[-1].number + 1, lines, ["_".join(each) for each in parts])


def _first_full_line(sample: list[Line]) -> int:
    """The first line that reaches as far right as most do, and that is no part of a preamble."""
    reach = mode(max(filled_columns(line)) for line in reversed(sample))
    least = min(2, usual_width(sample))
    if sum(len(line.texts) > 1 for line in sample) > 1:
        least = 2
    values = value_columns(sample)
    full = [
        at
        for at, line in enumerate(sample)
        if max(filled_columns(line)) >= reach
        and len(line.texts) >= least
        and not _is_preamble(line, values)
    ]
    first = full[0] if full else 0
    for at in full[1:4]:
        line = sample[at]
        is_apart = line.number > sample[at - 1].number + 1 and at == first + 1
        is_fuller = all(len(line.texts) > len(each.texts) for each in sample[:at])
        has_rows = any(not is_names(each) for each in sample[first + 1 : at])
        names_values = values and values <= filled_columns(line) and _is_header(sample, at)
        is_odd_row = _is_header(sample, first) and values <= filled_columns(sample[first])
        if names_values and not has_rows and (is_apart or (is_fuller and not is_odd_row)):
            return at
    return first


def _is_preamble(line: Line, values: set[int]) -> bool:
    """Such as `Exported:, 2026-01-05`. A name with a colon, over a column of numbers, is not."""
    if len(line.texts) < 2 or not is_caption(line.texts[0]):
        return False
    is_bare_label = [text.endswith((":", "：")) for text in line.texts]
    if all(is_bare_label):
        return False
    has_amount = any(is_value(cell) for at, cell in enumerate(line.cells) if at in values)
    return any(is_bare_label) or not has_amount


def _is_header(sample: list[Line], at: int) -> bool:
    line = sample[at]
    if not is_names(line):  # Only numbers, over rows of only words, are names too.
        rest = [text for each in sample[1:] for text in each.texts]
        return (
            not at
            and len(sample) > 2
            and all(map(is_value, line.texts))
            and not any(map(is_value, rest))
        )
    periods = [column for column, cell in enumerate(line.cells) if _PERIOD.fullmatch(cell)]
    if not periods:
        return True
    below = sample[at + 1 : at + 20]
    cells = [each.cells[column] for each in below for column in filled_columns(each) & {*periods}]
    if cells and all(map(_PERIOD.fullmatch, cells)):
        return False
    # A lone 2000 could be an amount, unless words name other columns of numbers.
    is_year = len(periods) == 1 and line.cells[periods[0]].isdecimal()
    if is_year and not (value_columns(below) & filled_columns(line)) - {*periods}:
        return False
    return not (at and len(sample[at - 1].texts) > 1 and _is_plain_header(sample[at - 1], line))


def _is_plain_header(upper: Line, lower: Line) -> bool:
    return is_names(upper) and filled_columns(lower) <= filled_columns(upper)


def _start_of_block(sample: list[Line], at: int) -> int:
    """From a row of data up to its header, which may be short, or else to the first row."""
    values = value_columns(sample[at:])
    for above in reversed(range(at)):
        line = sample[above]
        if _is_preamble(line, values):
            break
        if len(line.texts) > 1 and _is_header(sample, above):
            return above
        if len(line.texts) > 1:
            at = above
    return at


def _spans_down(line: Line, lines: list[Line], merged: Sequence[Range]) -> bool:
    """Whether a line with numbers is the top of a header, as 2025 over In and Out is."""
    is_across = any(each.top == line.number and each.right > each.left for each in merged)
    return is_across and len(lines) > 1 and is_names(lines[1]) and len(lines[1].texts) > 1


def _could_be_names(line: Line) -> bool:
    """Whether its numbers are years, or rise from left to right, as days and sizes do."""
    values = [text for text in line.texts if is_value(text)]
    if all(map(_PERIOD.fullmatch, values)):
        return any(map(str.isdecimal, values))
    starts = [re.match(r"\W*(\d+(\.\d+)?)", text) for text in values]
    numbers = [float(start[1]) for start in starts if start]
    return len(numbers) > 1 and all(left < right for left, right in pairwise(numbers))


def _heads(upper: Line, lower: Line, merged: Sequence[Range]) -> bool:
    """Whether two lines are parts of one header: some upper name spans several lower ones."""
    if lower.number != upper.number + 1 or any(map(is_caption, upper.texts)):
        return False
    above = filled_columns(upper)
    below = filled_columns(lower)
    if len(above) == 1 and min(above) <= min(below) and not _is_spanned(upper, merged):
        return False  # a title
    across = [each for each in merged if each.top == upper.number and each.right > each.left]
    is_split = any(len(below.intersection(each.columns)) > 1 for each in across)
    if is_split and (is_names(lower) or _is_spanned(lower, merged)):
        return True
    if not (is_names(upper) and is_names(lower)) or len(above) < 2:
        return False
    spans = any(column > min(above) for column in below - above)
    stands = any(
        column not in below or lower.cells[column] == upper.cells[column] for column in above
    )
    repeats = len(set(lower.texts)) < len(lower.texts)
    # An export may write a merged name into each of its cells.
    is_copied = any(left and left == right for left, right in pairwise(upper.cells))
    return (spans and (stands or repeats)) or (is_copied and stands)


def _is_spanned(line: Line, merged: Sequence[Range]) -> bool:
    """Whether a merged cell reaches down into this line."""
    return any(each.top < line.number <= each.bottom for each in merged)
