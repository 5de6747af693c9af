"""Puts a table into DuckDB as `t`, with typed columns and only the rows that are data."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Database

from react_agent.errors import UsageError
from react_agent.support.tables.cells import Line
from react_agent.support.tables.text import no_wider_than
from react_agent.tools.tables.column_types import typed_columns
from react_agent.tools.tables.layout import Table, cell_text, open_tables

_MOST_COLUMNS = 1000
_TOTAL = r"(?i)((grand |sub-? ?)?totals?|.{0,10}[合总小]\s*计)[:：]?"
# These may be the names of ordinary things, so they need a second sign.
_MAYBE_TOTAL = r"(?i)\b(total|sum)\b|[合总小共累]\s*计|总[额数]|汇总"
_NOTE = r"^\PN{1,20}[:：]|^```|[。.]$|\S \S+ \S+ "


def load(
    database: Database, path: Path, sheet: str, sql: str, scratch: Path
) -> tuple[str, list[str]]:
    """Returns the name of the sheet, and notes on all that was decided for the user."""
    with open_tables(path, sheet, lenient=False) as tables:
        if not tables:
            raise UsageError("It is empty.")
        table = max(tables, key=lambda each: len(each.names) > 1)  # A cover sheet has one column.
        if len(table.names) > _MOST_COLUMNS:
            raise UsageError(
                f"It is over the limit of {_MOST_COLUMNS:,} columns. Keep those that you need."
            )
        _copy_cells(database, table, scratch)
    columns = [f"c{n}" for n in range(len(table.names))]
    notes = _drop_other_rows(database, table, columns)
    notes += [] if table.has_header else ["No header row was found."]
    typed, remarks = typed_columns(
        database, dict(zip(columns, table.names, strict=True)), table.delimiter
    )
    named = dict(zip(table.names, typed, strict=True))
    # Models leave a unit off a name, as in 金额 for 金额（元）.
    # Such a name works unless it could mean two.
    bare = [re.sub(r"(?<=\w)\s*[(（].*", "", name) for name in table.names]
    for name, short in zip(table.names, bare, strict=True):
        if short in sql and name not in sql and bare.count(short) == 1:
            named[short] = named[name]
    selected = ", ".join(f"{value} AS {quoted(name)}" for name, value in named.items())
    database.sql(f"SELECT {selected} FROM cells").create_view("t")
    if others := [f"{path.name}#{each.sheet}" for each in tables if each is not table]:
        notes.append(
            f"This is the sheet {table.sheet}. "
            f"query_table's filename for another: {', '.join(others[:20])}"
        )
    return table.sheet, notes + remarks[:5]


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _copy_cells(database: Database, table: Table, scratch: Path) -> None:
    """DuckDB splits well-formed CSV several times as fast as we do, and refuses any other."""
    first = next(table.rows, None)
    rows: Iterator[Line] = chain([first] if first else [], table.rows)
    width = len(table.names)
    if table.file and first and table.delimiter.isascii():
        with suppress(duckdb.Error, UnicodeError):
            table.file.save_as_utf8(scratch, first.number)
            return _read_csv(database, scratch, table.delimiter, width)
    if table.file:
        rows = no_wider_than(Line(0, table.names), rows)
    with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(cell_text, line.cells[:width]) for line in rows
        )
    return _read_csv(database, scratch, ",", width)


def _read_csv(database: Database, path: Path, delimiter: str, width: int) -> None:
    database.execute(
        """CREATE TABLE cells AS SELECT nullif(trim(trim(COLUMNS(*)), '\t'), '') FROM read_csv(
            ?, delim = ?, columns = ?, quote = '"', escape = '"', header = false,
            auto_detect = false, strict_mode = true, null_padding = true, parallel = false,
            new_line = '\\n'
        )""",
        [str(path), delimiter, {f"c{n}": "VARCHAR" for n in range(width)}],
    )


def _drop_other_rows(database: Database, table: Table, columns: list[str]) -> list[str]:
    """Blank rows and repeats of the header go unremarked. Totals and closing notes are named."""
    any_cell, filled = (
        f"coalesce({', '.join(columns)})",
        " + ".join(f"({c} NOTNULL)::INT" for c in columns),
    )
    header = [" ".join(text.split()) for text in table.top[-1].texts] if table.has_header else []
    is_header = " AND ".join(
        f"({column} ISNULL OR list_contains($1, {column}))" for column in columns
    )
    database.execute(
        f"DELETE FROM cells WHERE {is_header} AND {filled} IN (0, len($1))", [header or [""]]
    )

    is_data = (
        f"{filled} = {len(columns)} AND {filled} > 1 OR NOT regexp_matches({any_cell}, '{_NOTE}')"
    )
    last_row = f"(SELECT rowid FROM cells WHERE {is_data} ORDER BY rowid DESC LIMIT 1)"
    # A label is followed by no words, or stands in a row with a gap.
    labelled = [
        f"regexp_full_match({column}, '{_TOTAL}') "
        f"AND NOT regexp_matches({_joined(columns[n:])}, '\\pL{{2}}')"
        for n, column in enumerate(columns[:2], 1)
    ]
    in_gap = (
        f"regexp_matches({_joined(columns)}, '(?i)([合总小]\\s*计|\\btotals?| 汇总)[:：]?(\t|$)')"
    )
    totals = " OR ".join([*labelled, f"CASE WHEN {filled} < {len(columns)} THEN {in_gap} END"])

    def drop(what: str, which: str) -> list[str]:
        gone = database.execute(f"DELETE FROM cells WHERE {which} RETURNING {any_cell}").fetchall()
        return [
            f"Rows of {what} that are left out of t: {len(gone)}, such as {row[0]!r:.60}."
            for row in gone[-1:]
        ]

    if len(columns) == 1:
        return []
    notes = drop("notes", f"rowid > {last_row}") + drop("totals", totals)
    return notes + (
        drop("totals", f"rowid = {last_row}") if _ends_in_sums(database, columns) else []
    )


def _ends_in_sums(database: Database, columns: list[str]) -> bool:
    """Whether the last row has no label or a doubtful one, and adds up the rows above it."""
    doubtful = f"c0 ISNULL OR regexp_matches({_joined(columns)}, '{_MAYBE_TOTAL}')"
    if database.sql(f"SELECT {doubtful} FROM cells ORDER BY rowid DESC LIMIT 1").fetchall() != [
        (True,)
    ]:
        return False
    number = "try_cast(regexp_replace(COLUMNS(*), '[^-0-9.]', '', 'g') AS DOUBLE)"
    numbers = f"SELECT rowid AS n, {number} FROM cells"
    cell = "COLUMNS(* EXCLUDE n)"
    last_share = f"arg_max_null({cell}, n) / nullif(sum({cell}), 0)"
    matches = f"count({cell}) > 2 AND abs(2 * {last_share} - 1) < 1e-12"
    return any(database.sql(f"SELECT {matches} FROM ({numbers})").fetchall()[0])


def _joined(columns: list[str]) -> str:
    return f"concat_ws('\t', {', '.join(['NULL', *columns])})"
