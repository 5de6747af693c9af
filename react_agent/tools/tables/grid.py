"""A sheet or a CSV file in DuckDB, as it stands: a row for each line, and every cell as text."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Database

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.tables.cells import MAX_ROW, Line, peek
from react_agent.support.tables.facts import Facts, Range
from react_agent.support.tables.text import TextFile, split_lines
from react_agent.support.tables.workbook import Sheet, plain
from react_agent.tools.tables.layout import delimiter_of

_MOST_COLUMNS = 1000
_PADDING = " \t\r\n\u00a0\u3000\u200b\ufeff"


@dataclass
class Grid:
    """The table `grid`, whose columns are `line`, `c0`, `c1` and so on."""

    database: Database
    width: int
    facts: Facts = field(default_factory=Facts)
    delimiter: str = ""  # A sheet has none.
    start: list[Line] = field(default_factory=list)  # a CSV file's first lines, as they are split
    stated_fractions: set[int] = field(default_factory=set)  # columns with a true number like 1.25

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.execute(sql).fetchall()

    def lines(self, area: Range, where: str = "", limit: int = 100) -> list[Line]:
        """The first lines of an area that are not blank. Cells to the left of it are blank."""
        found = self.rows(
            f"SELECT line, {', '.join(cells_of(area))} FROM {rows_of(area)} "
            f"{f'WHERE {where} ORDER BY line' if where else ''} LIMIT {limit}"
        )
        margin = [""] * area.left
        return [Line(number, margin + [cell or "" for cell in cells]) for number, *cells in found]


def cells_of(area: Range) -> list[str]:
    return [f"c{column}" for column in area.columns]


def rows_of(area: Range) -> str:
    """SQL for an area's lines that are not blank."""
    return (
        f"(FROM grid WHERE line BETWEEN {area.top} AND {area.bottom} "
        f"AND coalesce({', '.join(cells_of(area))}) NOTNULL)"
    )


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''").replace("\0", ""))


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""').replace("\0", ""))


def among(numbers: Iterable[int]) -> str:
    """SQL for the right of IN. A long list is parsed much faster as one string."""
    listed = [0, *numbers]  # There is no line 0, and SQL has no empty list.
    if len(listed) < 5:
        return f"({', '.join(map(str, listed))})"
    return f"(SELECT unnest('{listed}'::BIGINT[]))"


def load_sheet(database: Database, sheet: Sheet, scratch: Path) -> Grid:
    unsaved = [column + 1 for cells in sheet.facts.unsaved.values() for column, _ in cells]
    grid = Grid(database, max([sheet.width, *unsaved, 1]), sheet.facts)

    def as_texts() -> Iterator[list[Any]]:
        for number, cells in sheet.rows():
            texts: list[Any] = [number]
            for cell in cells:
                kind = type(cell)
                if kind is float and cell.is_integer() and abs(cell) < 1e18:
                    texts.append(int(cell))
                elif kind is float:
                    grid.stated_fractions.add(len(texts) - 1)
                    texts.append(f"{cell:.15g}")
                elif kind is str or kind is date or cell is None:
                    texts.append(cell)
                else:
                    texts.append(plain(cell))
            yield texts

    _load_rows(grid, as_texts(), scratch)
    return grid


def load_text(database: Database, path: Path, scratch: Path) -> Grid:
    file = TextFile(path)
    delimiter = delimiter_of(file)
    start, _ = peek(split_lines(file, delimiter))
    width = max((len(line.cells) for line in start), default=1)
    grid = Grid(database, width, delimiter=delimiter, start=start)
    with suppress(duckdb.InvalidInputException, UnicodeError):
        if start and delimiter.isascii() and _load_directly(grid, file, scratch):
            return grid

    def numbered() -> Iterator[list[Any]]:
        """Lines are numbered as a spreadsheet would, where a cell may hold line breaks."""
        breaks = 0
        for line in split_lines(file, delimiter):
            grid.width = max(grid.width, len(line.cells))
            yield [line.number - breaks, *line.cells]
            breaks += "".join(line.cells).count("\n")

    _load_rows(grid, numbered(), scratch)
    return grid


def _load_directly(grid: Grid, file: TextFile, scratch: Path) -> bool:
    """DuckDB splits tidy CSV several times as fast as we do, but does not count blank lines."""
    if any(' "' in cell or cell.startswith('"') for line in grid.start for cell in line.cells):
        return False
    file.save_as_utf8(scratch)
    _read_csv(grid, scratch, grid.delimiter, is_numbered=False)
    with scratch.open("rb") as copy:
        count = sum(1 for _ in copy)
    return grid.rows("SELECT count(*) FROM grid") == [(count,)]


def _load_rows(grid: Grid, rows: Iterable[list[Any]], scratch: Path) -> None:
    with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    _read_csv(grid, scratch, ",", is_numbered=True)


def _read_csv(grid: Grid, path: Path, delimiter: str, *, is_numbered: bool) -> None:
    if grid.width > _MOST_COLUMNS:
        raise UsageError(
            say("It is over the limit of {:,} columns. Keep those that you need.", _MOST_COLUMNS)
        )
    names = [f"c{column}" for column in range(grid.width)]
    columns = ({"line": "BIGINT"} if is_numbered else {}) | dict.fromkeys(names, "VARCHAR")
    padding = literal(_PADDING)
    # Trimming is slow, and few cells need it.
    cells = ", ".join(
        f"CASE WHEN regexp_matches({name}, '^[{_PADDING}]|[{_PADDING}]$') "
        f"THEN nullif(trim({name}, {padding}), '') ELSE {name} END AS {name}"
        for name in names
    )
    grid.database.execute(
        f"""CREATE OR REPLACE TEMP TABLE grid AS
        SELECT {"line" if is_numbered else "row_number() OVER () AS line"}, {cells}
        FROM read_csv(
            {literal(str(path))}, delim = {literal(delimiter)}, columns = {columns},
            quote = '"', escape = '"', header = false, auto_detect = false, strict_mode = true,
            null_padding = true, parallel = false, new_line = '\\n',
            max_line_size = {MAX_ROW if is_numbered else 2_000_000}
        )"""
    )
