"""Finds the tables on a sheet: those that it defines, and those side by side or stacked."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from react_agent.support.tables.cells import Line
from react_agent.support.tables.facts import DefinedTable, Range
from react_agent.tools.tables.grid import Grid, cells_of, rows_of
from react_agent.tools.tables.header import (
    Header,
    filled_columns,
    find_header,
    header_of,
    is_names,
    is_value,
    value_columns,
)
from react_agent.tools.tables.totals import has_total_label

_MOST_LINES = 100_000  # without numbers, that are looked at for another header
_MOST_TABLES = 50  # on a sheet. The last takes in whatever is left.
_LAST_LINE = 1 << 62


@dataclass
class Region:
    area: Range  # the rows under the header
    header: Header
    title: str = ""
    above: list[Line] = field(default_factory=list)  # titles and captions
    repeats: list[int] = field(default_factory=list)  # lines that only repeat those or the header
    totals_line: int = 0  # as a defined table states it
    may_continue: bool = False  # It could be more rows of the table above.


def find_regions(grid: Grid) -> list[Region]:
    """In reading order."""
    defined = [each for each in grid.facts.tables if each.cells.right < grid.width]
    regions = [_defined_region(grid, each) for each in defined]
    if regions:  # Their cells are hidden while the rest of the sheet is searched.
        grid.rows("CREATE OR REPLACE TEMP TABLE whole_grid AS FROM grid")
        for table, region in zip(defined, regions, strict=True):
            blanks = ", ".join(f"{cell} = NULL" for cell in cells_of(region.area))
            lines = f"{table.cells.top} AND {region.area.bottom}"
            grid.rows(f"UPDATE grid SET {blanks} WHERE line BETWEEN {lines}")
    found = _search(grid, Range(top=1, left=0, bottom=_LAST_LINE, right=grid.width - 1))
    if regions:
        grid.rows("DROP TABLE grid; ALTER TABLE whole_grid RENAME TO grid")
        found = [each for each in found if value_columns(grid.lines(each.area))]
    return sorted(regions + found, key=lambda each: (_top_of(each), each.area.left))


def _top_of(region: Region) -> int:
    return region.header.lines[0].number if region.header.lines else region.area.top


def _defined_region(grid: Grid, table: DefinedTable) -> Region:
    """Rows that a program added directly under it belong to it too."""
    area = table.cells
    first = grid.lines(area._replace(bottom=area.top))
    header = header_of(first) if table.has_header and first else Header(area.top)
    others = [
        each.cells.top
        for each in grid.facts.tables
        if each.cells.top > area.bottom and set(each.cells.columns) & set(area.columns)
    ]
    below = area._replace(top=area.bottom + 1, bottom=min(others, default=_LAST_LINE) - 1)
    [(added,)] = grid.rows(
        f"SELECT count(*) FROM (FROM {rows_of(below)} "
        f"QUALIFY line = {area.bottom} + row_number() OVER (ORDER BY line))"
    )
    bottom = area.bottom if table.has_totals else area.bottom + added
    return Region(
        area=area._replace(top=header.first_row, bottom=bottom),
        header=header,
        title=table.name,
        totals_line=area.bottom if table.has_totals else 0,
    )


def _search(grid: Grid, area: Range) -> list[Region]:
    regions: list[Region] = []
    for band in _bands(grid, area):
        stacked = list(_stacked(grid, band))
        for region in stacked:
            whole = region.area._replace(top=_top_of(region))
            parts = _bands(grid, whole) if len(stacked) > 1 else []
            if len(parts) > 1:
                regions += [each for part in parts for each in _stacked(grid, part)]
            else:
                regions.append(region)
    return regions


def _bands(grid: Grid, area: Range) -> list[Range]:
    """The area cut at each empty column that parts two tables. Many only space one table out."""
    ends = [
        f"[min(line) FILTER ({cell} NOTNULL), max(line) FILTER ({cell} NOTNULL)]"
        for cell in cells_of(area)
    ]
    [extents] = grid.rows(f"SELECT {', '.join(ends)} FROM {rows_of(area)}")
    bands: list[Range] = []
    for column, (top, bottom) in zip(area.columns, extents, strict=True):
        if top is not None:
            bands.append(Range(top=top, left=column, bottom=bottom, right=column))
        if top is not None and len(bands) > 1 and bands[-2].right == column - 1:
            bands[-2:] = [_joined(*bands[-2:])]
    parted = bands[:1]
    for band in bands[1:]:
        if _are_two_tables(grid, parted[-1], band):
            parted.append(band)
        else:
            parted[-1] = _joined(parted[-1], band)
    return parted


def _joined(left: Range, right: Range) -> Range:
    top = min(left.top, right.top)
    return Range(top=top, left=left.left, bottom=max(left.bottom, right.bottom), right=right.right)


def _are_two_tables(grid: Grid, left: Range, right: Range) -> bool:
    """Each has labels and numbers of its own, and they differ in their rows or share a name."""
    if left.left == left.right or right.left == right.right:
        return False
    samples = [grid.lines(left), grid.lines(right)]
    headers = [find_header(sample, grid.facts.merged) for sample in samples]
    rows = [line for line in samples[1] if line.number >= headers[1].first_row]
    names = [set(filter(None, header.names)) for header in headers]
    first_names = [next(filter(None, header.names), "") for header in headers]
    if first_names[0] and first_names[0] == first_names[1]:
        return True
    values = value_columns(rows)
    has_labels = len(values) <= right.right - right.left
    is_solid = 5 * len(rows) >= 4 * (rows[-1].number - rows[0].number + 1) if rows else False
    is_level = left.bottom == right.bottom and headers[0].first_row == headers[1].first_row
    totals = [{line.number for line in sample if has_total_label(line)} for sample in samples]
    labelled = {line.number for line in rows if not is_value(line.texts[0])}
    is_out_of_step = (totals[0] ^ totals[1]) & labelled
    differs = not is_level or is_out_of_step or names[0] & names[1]
    return bool(values and has_labels and is_solid and differs)


def _stacked(grid: Grid, area: Range) -> Iterator[Region]:
    """The tables of an area, from the top down."""
    previous = None
    for number in range(1, _MOST_TABLES + 1):
        sample = grid.lines(area)
        if not sample:
            return
        region = _region_at(grid, area, _first_block(sample))
        start = _next_start(grid, region) if number < _MOST_TABLES else None
        if start:
            region.area = region.area._replace(bottom=start - 1)
        region.may_continue = previous is not None and _may_continue(grid, previous, region)
        yield region
        if not start:
            return
        previous = region
        area = area._replace(top=start)


def _first_block(sample: list[Line]) -> list[Line]:
    """The lines before the first gap that follows a table, so that the next cannot mislead."""
    for at in range(2, len(sample)):
        block = sample[:at]
        if sample[at].number > block[-1].number + 1:
            wide = [line for line in block if len(line.texts) > 1]
            is_form = all(line.texts[0].endswith((":", "：")) for line in wide)
            if sum(not is_names(line) for line in wide) > 1 and not is_form:
                return block
    return sample


def _region_at(grid: Grid, area: Range, sample: list[Line]) -> Region:
    header = find_header(sample, grid.facts.merged)
    top = header.lines[0].number if header.lines else header.first_row
    above = [line for line in sample if line.number < top]
    titles = [line.texts[0] for line in above if len(line.texts) == 1]
    return Region(
        area=area._replace(top=header.first_row),
        header=header,
        title=" ".join(titles[0].split())[:40] if titles else "",
        above=above,
    )


def _next_start(grid: Grid, region: Region) -> int | None:
    """The first line of the next table, if any. Repeats of the header on the way are recorded."""
    sample = _first_block(grid.lines(region.area))
    values = value_columns(sample)
    used = {column for line in sample + region.header.lines for column in filled_columns(line)}
    wordy = {line.number: line for line in _lines_that_could_head(grid, region, values)}
    known = [line.texts for line in region.above + region.header.lines]
    names = {text for line in region.header.lines for text in line.texts}
    gaps = _lines_after_gaps(grid, region.area)
    for number, line in wordy.items():
        titles = _titles_over(number, wordy, gaps)
        is_apart = bool(titles) or number in gaps
        may_label_total = len(line.texts) == 1 and has_total_label(line)
        if line.texts in known[len(region.above) :] and not may_label_total:
            if any(title.texts not in known for title in titles):
                return titles[0].number
            region.repeats += [number, *(each.number for each in titles if each.texts in known)]
        elif len(line.texts) > 1 and is_names(line):
            words = {column for column in filled_columns(line) if not is_value(line.cells[column])}
            shared = names.intersection(line.texts)
            is_new = bool(words & values or shared or filled_columns(line) - used)
            is_renamed = (
                bool(values)
                and values <= words
                and (shared or _follows_total(grid, region, number))
            )
            if ((is_apart and is_new) or is_renamed) and _has_rows(grid, region, line, shared):
                return titles[0].number if titles else number
    return None


def _follows_total(grid: Grid, region: Region, number: int) -> bool:
    above = grid.lines(region.area._replace(top=number - 3, bottom=number - 1))
    return any(map(has_total_label, above[-1:]))


def _lines_that_could_head(grid: Grid, region: Region, values: set[int]) -> list[Line]:
    """Those with no number where the table has them, but for years and dates."""
    tests = [
        f"NOT coalesce(regexp_full_match(c{column}, '[-+]?[0-9][0-9,.]*') "
        f"AND NOT regexp_full_match(c{column}, '(19|20)[0-9][0-9]'), false)"
        for column in sorted(values)
    ]
    return grid.lines(region.area, " AND ".join(tests), _MOST_LINES)


def _lines_after_gaps(grid: Grid, area: Range) -> set[int]:
    """In a file with a blank line after every row, a gap says nothing."""
    [(count, height)] = grid.rows(
        f"SELECT count(*), max(line) - min(line) + 1 FROM {rows_of(area)}"
    )
    if not count or count == height:
        return set()
    steps = f"SELECT line, line - lag(line) OVER (ORDER BY line) AS step FROM {rows_of(area)}"
    found = grid.rows(f"SELECT line FROM ({steps}) WHERE step > (SELECT min(step) FROM ({steps}))")
    if count < 4:
        found = grid.rows(f"SELECT line FROM ({steps}) WHERE step > 1")
    return {line for (line,) in found}


def _titles_over(number: int, lines: dict[int, Line], gaps: set[int]) -> list[Line]:
    """The lines of one cell that stand over a line, from the top down."""
    titles: list[Line] = []
    above = number - 2 if number in gaps else number - 1
    while above in lines and len(lines[above].texts) == 1 and not is_value(lines[above].texts[0]):
        titles.insert(0, lines[above])
        if above in gaps:
            break
        above -= 1
    return titles


def _has_rows(grid: Grid, region: Region, line: Line, shared: set[str]) -> bool:
    """Whether a line has a table under it, which a remark at the foot has not."""
    below = grid.lines(region.area._replace(top=line.number + 1), limit=3)
    rows = [each for each in below if len(filled_columns(each) & filled_columns(line)) > 1]
    is_foot = any(text.endswith((":", "：")) or "：" in text for text in line.texts)
    return bool(rows) and not is_foot and (bool(shared) or len(rows) > 1 or not is_names(rows[0]))


def _may_continue(grid: Grid, upper: Region, lower: Region) -> bool:
    """The header is the same, or may be only a row with words in place of its numbers."""
    names = [[name for name in each.header.names if name] for each in (upper, lower)]
    if upper.header.names == lower.header.names or not lower.header.lines:
        return True
    if lower.title or _follows_total(grid, upper, upper.area.bottom + 1):
        return False
    return len(names[0]) >= len(names[1]) and not {*names[0]} & {*names[1]}
