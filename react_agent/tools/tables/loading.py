"""Reads the tables of one sheet or CSV file into a database, with all that is known about them."""

import re
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Database

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.tables.cells import Line, unique
from react_agent.support.tables.workbook import Workbook, is_workbook, open_workbook
from react_agent.tools.tables.column_types import Column, Typer
from react_agent.tools.tables.grid import Grid, among, cells_of, load_sheet, load_text, rows_of
from react_agent.tools.tables.header import header_of, is_caption, is_names, is_value
from react_agent.tools.tables.regions import Region, find_regions
from react_agent.tools.tables.totals import Verdicts, find_totals

_MOST_NAMED = 8  # of the rows that are left out, with their cells. The rest go by number.
_MOST_NUMBERED = 60
_LONGEST_FOOT = 30  # lines


@dataclass
class Table:
    """Its rows are stored with `line`, the cells as text, and `top_c2` for a merged column c2."""

    stored: str  # its name in the database
    title: str
    columns: list[Column]
    has_header: bool
    totals: list[int]  # lines that are stored, but are left out of `t`
    doubtful: dict[str, str]  # lines that could be totals or data, with their text
    labels: list[str]  # the words in the totals
    notes: list[str]
    # The same cells read in another fair way, and the words for this reading and for that one.
    rivals: list["Table"] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)


@dataclass
class Contents:
    sheet: str
    other_sheets: list[str]
    tables: list[Table]
    chosen: int | None = None  # the table that was asked for by name


def contents_from(data: dict[str, Any]) -> Contents:
    """The reverse of `dataclasses.asdict`."""

    def table_from(table: dict[str, Any]) -> Table:
        table["columns"] = [Column(**each) for each in table["columns"]]
        table["rivals"] = [table_from(each) for each in table["rivals"]]
        return Table(**table)

    data["tables"] = [table_from(each) for each in data["tables"]]
    return Contents(**data)


def load(database: Database, path: Path, place: str, schema: str, scratch: Path) -> Contents:
    """`place` is what follows the # in a name: a sheet, a table, or both, as in March:Budget."""
    if not is_workbook(path):
        tables = _tables(load_text(database, path, scratch), schema)
        if not tables:
            raise UsageError(say("It is empty."))
        return _choosing(Contents("", [], tables), place)
    with open_workbook(path) as book:
        sheet, _, title = place.partition(":")
        if sheet.strip().lower() in [each.strip().lower() for each in book.sheets]:
            contents = _sheet(database, book, book.find(sheet), schema, scratch)
            if not contents.tables:
                raise UsageError(say("That sheet is empty."))
            return _choosing(contents, title)
        return _search_sheets(database, book, place, schema, scratch)


def _search_sheets(
    database: Database, book: Workbook, title: str, schema: str, scratch: Path
) -> Contents:
    """The sheet with a table of that title, or with none the first that is more than a cover."""
    cover = None
    for name in book.visible:
        contents = _sheet(database, book, name, schema, scratch)
        titles = [table.title.casefold() for table in contents.tables]
        if title and title.casefold() in titles:
            return _choosing(contents, title)
        if not title and any(len(table.columns) > 1 for table in contents.tables):
            return replace(contents, other_sheets=[each for each in book.visible if each != name])
        if contents.tables and not cover:
            cover = replace(contents, other_sheets=[each for each in book.visible if each != name])
    if title:
        book.find(title)  # This raises an error that lists the sheets.
    if not cover:
        raise UsageError(say("It is empty."))
    return cover


def _sheet(database: Database, book: Workbook, name: str, schema: str, scratch: Path) -> Contents:
    grid = load_sheet(database, book.sheet(name), scratch)
    return Contents(name, [], _tables(grid, schema, f"s{book.sheets.index(name)}_"))


def _choosing(contents: Contents, title: str) -> Contents:
    if not title:
        return contents
    for at, table in enumerate(contents.tables):
        if title.strip().casefold() in (str(at + 1), table.title.casefold()):
            return replace(contents, chosen=at)
    titles = [table.title or str(number) for number, table in enumerate(contents.tables, 1)]
    raise UsageError(say("It has no table {!r}. Its tables are: {}.", title, ", ".join(titles)))


def _tables(grid: Grid, schema: str, prefix: str = "") -> list[Table]:
    regions = find_regions(grid)
    tables = []
    for at, region in enumerate(regions):
        stored = f"{prefix}t{at}"
        table = _table(grid, region, schema, stored)
        if region.header.may_be_first_row:
            header = header_of(grid.lines(region.area, limit=1))
            headed = replace(region, header=header, area=region.area._replace(top=header.first_row))
            rival = _table(grid, headed, schema, f"{stored}_headed")
            rival.readings = [f"row {region.area.top} is {each}" for each in ("data", "the header")]
            table.rivals.append(rival)
        whole = _with_what_may_continue(region, regions[at + 1 :])
        if whole and not region.may_continue:
            rival = _table(grid, whole, schema, f"{stored}_whole")
            rival.readings = [
                f"the table ends at row {each.area.bottom}" for each in (region, whole)
            ]
            table.rivals.append(rival)
        tables.append(table)
    return tables


def _with_what_may_continue(region: Region, later: list[Region]) -> Region | None:
    whole = None
    for each in later:
        if each.area.left != region.area.left:
            continue
        if not each.may_continue:
            break
        so_far = whole or region
        headings = each.above + (
            each.header.lines if each.header.names == region.header.names else []
        )
        whole = replace(
            so_far,
            area=so_far.area._replace(bottom=each.area.bottom),
            repeats=[*so_far.repeats, *each.repeats, *(line.number for line in headings)],
        )
    return whole


def _table(grid: Grid, region: Region, schema: str, stored: str) -> Table:
    rows = f"(FROM {rows_of(region.area)} WHERE line NOT IN {among(region.repeats)})"
    numbers = _used_columns(grid, region, rows)
    _refuse_extra_cells(grid, region)
    merged = _merge_down(grid, region, rows, numbers)
    columns = Typer(grid, "once").columns(numbers)
    verdicts, remarks = _rows_apart(grid, region, columns, numbers)
    left_out = remarks + verdicts.totals
    if left_out:  # Their labels may have stood among the numbers.
        data = Typer(grid, f"(FROM once WHERE line NOT IN {among(left_out)})").columns(numbers)
        for column, with_totals in zip(data, columns, strict=True):
            column.finer_value = with_totals.value if column.kind == with_totals.kind else ""
        columns = data

    given = region.header.names + [""] * grid.width
    names = _distinct([given[number] for number in numbers])
    for column, number, name in zip(columns, numbers, names, strict=True):
        column.name = name
        column.is_merged = number in merged
    columns[0].may_repeat = _is_outline(grid, columns, left_out)
    order = "ORDER BY line" if merged or remarks or region.repeats else ""
    grid.rows(
        f"CREATE TABLE {schema}.{stored} AS FROM filled WHERE line NOT IN {among(remarks)} {order}"
    )

    def lines(wanted: list[int]) -> list[Line]:
        return grid.lines(region.area, f"line IN {among(wanted)}", len(wanted)) if wanted else []

    totals = lines(verdicts.totals[:1000])
    above = [line for line in region.above if not is_names(line)]
    notes = [] if region.header.lines else [say("No header row was found.")]
    remark_lines = above + lines(remarks)
    notes += _left_out(say("notes"), remark_lines, [line.number for line in remark_lines])
    notes += _left_out(say("totals"), totals, verdicts.totals)
    return Table(
        stored=stored,
        title=region.title,
        columns=columns,
        has_header=bool(region.header.lines),
        totals=verdicts.totals,
        doubtful={str(line.number): _brief(line) for line in lines(verdicts.doubtful)},
        labels=list({text for line in totals for text in line.texts if not is_value(text)}),
        notes=notes,
    )


def _rows_apart(
    grid: Grid, region: Region, columns: list[Column], numbers: list[int]
) -> tuple[Verdicts, list[int]]:
    """The rows that are or may be totals, and the lines of the remarks."""
    by_formula = {line for number in numbers for line in grid.facts.totals[number]}
    derived = {line for number in numbers for line in grid.facts.derived[number]}
    stated = _lines_in(grid, by_formula | {region.totals_line})
    verdicts = find_totals(grid, columns, stated)
    foot, bare = _foot(grid, region, columns)
    doubtful = {*verdicts.doubtful, *_lines_in(grid, derived), *_captions_with_numbers(foot, bare)}
    verdicts.doubtful = sorted(doubtful - {*verdicts.totals})
    remarks = _remarks(grid, region, columns) + verdicts.labels
    remarks += _closing_remarks(foot, bare, columns, verdicts.totals)
    return verdicts, sorted({*remarks} - stated)


def _distinct(names: list[str]) -> list[str]:
    """SQL takes names that differ only in case for the same."""
    folded = unique([name.lower() for name in names])
    return [name + each[len(name.lower()) :] for name, each in zip(names, folded, strict=True)]


def _used_columns(grid: Grid, region: Region, rows: str) -> list[int]:
    counts = ", ".join(f"count({cell})" for cell in cells_of(region.area))
    [filled] = grid.rows(f"SELECT {counts} FROM {rows}")
    names = region.header.names + [""] * grid.width
    used = zip(region.area.columns, filled, strict=True)
    return [column for column, count in used if count or names[column]] or [region.area.left]


def _refuse_extra_cells(grid: Grid, region: Region) -> None:
    """In CSV, a cell too many is most likely a comma that lacks its quotes."""
    numbers = [line.number for line in region.header.lines]
    if not (grid.delimiter and numbers):
        return
    named = max(column + 1 for column, name in enumerate(region.header.names) if name)
    written = [len(line.cells) for line in grid.start if line.number <= numbers[-1]]
    width = max([named, *written[-len(numbers) :]])
    if width <= region.area.right:
        for line in grid.lines(
            region.area,
            f"coalesce({', '.join(cells_of(region.area._replace(left=width)))}) NOTNULL",
            1,
        ):
            count = max(column + 1 for column, cell in enumerate(line.cells) if cell)
            raise UsageError(
                say(
                    "Line {} has {} cells, but the header has {}: {!r:.200}. "
                    "Put double quotes around a cell that holds the separator.",
                    line.number,
                    count,
                    width,
                    line.cells[:count],
                )
            )


def _merge_down(grid: Grid, region: Region, rows: str, numbers: list[int]) -> set[int]:
    """Make two views of the rows, and return the columns that have cells merged over rows.

    In `filled` such a cell is given to each of its rows. In `once` only words are.
    """
    area = region.area
    spans = [
        each for each in grid.facts.merged if area.top <= each.top < min(each.bottom, area.bottom)
    ]
    merged = {each.left for each in spans}.intersection(numbers)
    filled = ["line"]
    once = ["line"]
    joins = []
    for number in numbers:
        cell = f"c{number}"
        if number not in merged:
            filled.append(cell)
            once.append(cell)
            continue
        ends = [[each.top, min(each.bottom, area.bottom)] for each in spans if each.left == number]
        joins.append(
            f"""LEFT JOIN (
                SELECT unnest(range(ends[1], ends[2] + 1)) AS line, ends[1] AS top, {cell} AS text
                FROM (SELECT unnest('{ends}'::BIGINT[][]) AS ends) JOIN grid ON line = ends[1]
                WHERE {cell} NOTNULL
            ) m{number} USING (line)"""
        )
        filled.append(f"coalesce(m{number}.text, {cell}) AS {cell}")
        filled.append(f"coalesce(m{number}.top, line) AS top_{cell}")
        is_number = f"regexp_full_match({cell}, '\\PL*万?元?')"
        once.append(f"if(top_{cell} < line AND {is_number}, NULL, {cell}) AS {cell}")
    select = f"SELECT {', '.join(filled)} FROM {rows} {' '.join(joins)}"
    if joins:
        grid.rows(f"CREATE OR REPLACE TEMP TABLE unmerged AS {select} ORDER BY line")
        select = "FROM unmerged"
    grid.rows(f"CREATE OR REPLACE TEMP VIEW filled AS {select}")
    grid.rows(f"CREATE OR REPLACE TEMP VIEW once AS SELECT {', '.join(once)} FROM filled")
    return merged


def _lines_in(grid: Grid, lines: set[int]) -> set[int]:
    return {line for (line,) in grid.rows(f"SELECT line FROM once WHERE line IN {among(lines)}")}


def _has_no_value(columns: list[Column]) -> str:
    """SQL that is true of a row with no amount or date, nor a cell that might hold one."""
    tests = [
        f"NOT coalesce(regexp_matches({each.source}, '^=|^\\PL*[0-9０-９]'), false)"
        for each in columns
        if each.kind and (each.typed == "always" or each is not columns[0])
    ]
    return " AND ".join(tests) or "true"


def _remarks(grid: Grid, region: Region, columns: list[Column]) -> list[int]:
    """Rows with no amount that are merged across the table, or that give the columns' units."""
    if len(columns) < 2:
        return []
    area = region.area
    banners = {
        each.top
        for each in grid.facts.merged
        if each.left <= area.left and 2 * len(each.columns) > len(columns) + 1
    }
    where = f"({_has_no_value(columns)}) AND (line IN {among(banners)} OR line = {area.top})"
    worded = [int(each.source[1:]) for each in columns if not each.kind]
    found = []
    for line in grid.lines(area, where, len(banners) + 1):
        is_bracketed = all(re.fullmatch(r"[(（\[].*[)）\]]|[-=_: ]+", text) for text in line.texts)
        has_only_units = (
            worded and len(worded) < len(columns) and not any(line.cells[n] for n in worded)
        )
        if is_bracketed or has_only_units or (line.number in banners and len(line.texts) == 1):
            found.append(line.number)
    return found


def _foot(grid: Grid, region: Region, columns: list[Column]) -> tuple[list[Line], set[int]]:
    """A table's last lines, and the numbers of those that have no amount."""
    last = grid.rows(
        f"SELECT line, {_has_no_value(columns)} FROM "
        f"(FROM once ORDER BY line DESC LIMIT {_LONGEST_FOOT}) ORDER BY line"
    )
    if not last or len(columns) < 2:
        return [], set()
    lines = grid.lines(region.area._replace(top=last[0][0]))
    is_bare = dict(last)
    return (
        [line for line in lines if line.number in is_bare],
        {number for number in is_bare if is_bare[number]},
    )


def _closing_remarks(
    foot: list[Line], bare: set[int], columns: list[Column], totals: list[int]
) -> list[int]:
    """The rows at the foot that have no amount, from the first that is set apart from the data."""
    has_values = any(each.kind for each in columns)
    is_spaced = all(lower.number > upper.number + 1 for upper, lower in pairwise(foot))
    remarks: list[int] = []
    for at, line in enumerate(foot[1:], 1):
        above = foot[at - 1].number
        is_short = len(line.texts) < len(columns) and (has_values or len(line.texts) == 1)
        is_apart = is_short and line.number > above + 1 and not is_spaced
        is_marked = _is_marked(line) and not any(map(_is_marked, foot[:at]))
        if line.number not in bare or not (has_values or len(line.texts) < len(columns)):
            remarks = []
        elif remarks or above in totals or is_marked or is_apart:
            remarks.append(line.number)
    return remarks


def _captions_with_numbers(foot: list[Line], bare: set[int]) -> set[int]:
    """Lines such as `Rows:, 40`, under rows whose labels have no such colon."""
    has_colon = [line.texts[0].endswith((":", "：")) for line in foot]
    if not foot or has_colon[0]:
        return set()
    return {line.number for line in compress(foot, has_colon)} - bare


def _is_marked(line: Line) -> bool:
    """Whether a line starts as a footnote does, or is the label of a total that has no number."""
    text = line.texts[0]
    return is_caption(text) or bool(re.match(r"(?i)[*#※`]|(total|合\s*计|总\s*计)$", text))


def _is_outline(grid: Grid, columns: list[Column], left_out: list[int]) -> bool:
    """Whether the first column names each group only on its first row, as merged cells export."""
    first = columns[0]
    if first.is_merged or len(columns) < 3:
        return False
    [(count, filled, distinct, starts)] = grid.rows(
        f"SELECT count(*), count({first.source}), count(DISTINCT {first.source}), "
        f"arg_min_null({first.source}, line) NOTNULL FROM once WHERE line NOT IN {among(left_out)}"
        f" AND {columns[1].source} NOTNULL"
    )
    return bool(starts and filled == distinct and 4 * filled <= 3 * count)


def _left_out(what: str, lines: list[Line], numbers: list[int]) -> list[str]:
    if not numbers:
        return []
    named = [f"{line.number} ({_brief(line)})" for line in lines[:_MOST_NAMED]]
    named += map(str, numbers[len(named) : _MOST_NUMBERED])
    more = say(" and {} more", len(numbers) - len(named)) if len(numbers) > len(named) else ""
    return [say("Rows of {} that are left out: {}{}.", what, ", ".join(named), more)]


def _brief(line: Line) -> str:
    return " ".join(" | ".join(line.texts).split())[:60]
