"""A stored table as one query sees it, by each fair reading of whatever is in doubt."""

import re
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Database

from react_agent.support.language import say, to_say
from react_agent.tools.tables.column_types import Column
from react_agent.tools.tables.grid import among, quoted
from react_agent.tools.tables.loading import Table
from react_agent.tools.tables.statement import EVERY_COLUMN, Node, Statement

WITH_TOTALS = "totals are data"
_MOST_ASKED = 4  # doubtful rows that are asked about one by one. More are taken together.
# Stand-ins for a cell that cannot be read. If a result changes with them, it depends on the cell.
_STAND_INS = {
    "number": ("987654321", "-987654321"),
    "date": ("DATE '2999-12-31'", "DATE '1000-01-01'"),
    "duration": ("INTERVAL 99999 HOURS", "INTERVAL 0 HOURS"),
}
_KINDS = {"number": to_say("numbers"), "date": to_say("dates"), "duration": to_say("durations")}


@dataclass(frozen=True)
class Doubt:
    """`readings` are the words for `assume`. `probes` are tried too, but cannot be chosen."""

    question: str
    readings: tuple[str, ...]
    probes: tuple[str, ...] = ()


class View:
    """`label` goes before each reading's words, to tell one joined table from another."""

    def __init__(
        self, name: str, schema: str, table: Table, statement: Statement | None, label: str = ""
    ) -> None:
        self.name = name
        self.table = table
        self._schema = schema
        self._statement = statement
        self._label = label
        self._has_rowid = False
        self._added_up: set[str] = set()

    def read_as(self, chosen: set[str]) -> Table:
        rivals = [each for each in self.table.rivals if self._label + each.readings[1] in chosen]
        return rivals[-1] if rivals else self.table

    def create(self, database: Database, chosen: set[str]) -> None:
        """Make the view by the chosen readings, and by the first wherever none is chosen."""
        table = self.read_as(chosen)
        words = {each.removeprefix(self._label) for each in chosen if each.startswith(self._label)}
        words |= chosen & {WITH_TOTALS}
        left_out = [] if WITH_TOTALS in chosen else list(table.totals)
        for lines, doubt in self._row_doubts(table):
            left_out += lines if doubt.readings[1] in words else []
        selected = [
            f"{self._expression(table, column, words)} AS {quoted(name)}"
            for name, column in self._named(table).items()
        ]
        rows = f"{self._schema}.{table.stored}"
        if left_out:
            rows = f"(FROM {rows} WHERE line NOT IN {among(left_out)} ORDER BY line)"
        kind = "TABLE" if self._has_rowid else "VIEW"
        database.execute(
            f"CREATE OR REPLACE TEMP {kind} {self.name} AS SELECT {', '.join(selected)} FROM {rows}"
        )
        for column in table.columns if self._has_rowid else ():
            top = f"top_{column.source}" if column.is_merged else "line"
            database.execute(
                f"CREATE OR REPLACE TEMP VIEW {self.name}_{column.source} AS SELECT "
                f"row_number() OVER (ORDER BY line) - 1 AS position, {top} AS top FROM {rows}"
            )

    def describe(self, database: Database) -> str:
        """The columns with their types, and the number of rows."""
        View("described", self._schema, self.table, None).create(database, set())
        columns = ", ".join(
            f"{quoted(name)} {kind.partition('(')[0]}"
            for name, kind, *_ in database.execute("DESCRIBE described").fetchall()
        )
        [(count,)] = database.execute("SELECT count(*) FROM described").fetchall()
        return say("{}Columns: {}. Rows: {}.", self._label, columns, count)

    def count_merged_once(self, references: list[Node]) -> None:
        """Rewrite the statement's sums. Those that cannot be rewritten are left in doubt."""
        if not self._statement:
            return
        merged = {
            name: f"{self.name}_{column.source}"
            for column in self.table.columns
            if column.is_merged and column.kind == "number"
            for name in self._spellings(self.table, column)
        }
        has_own_rowid = any(column.name.lower() == "rowid" for column in self.table.columns)
        if merged.keys() & self._statement.calculated and not has_own_rowid:
            self._has_rowid = True
            for reference in references:
                self._statement.count_once(reference, merged)
        self._added_up = self._statement.added_up()

    def doubts(self, chosen: set[str]) -> list[Doubt]:
        table = self.read_as(chosen)
        doubts = [
            Doubt(say("The table's rows can be read in two ways."), tuple(rival.readings))
            for rival in self.table.rivals
        ]
        doubts += [doubt for _, doubt in self._row_doubts(table)]
        for column in table.columns:
            doubts += self._column_doubts(table, column)
        labelled = [
            Doubt(
                each.question,
                tuple(self._label + words for words in each.readings),
                tuple(self._label + words for words in each.probes),
            )
            for each in doubts
        ]
        return list({each.readings: each for each in reversed(labelled)}.values())[::-1]

    def notes(self, chosen: set[str]) -> list[str]:
        table = self.read_as(chosen)
        notes = [] if WITH_TOTALS in chosen else list(table.notes)
        for column in table.columns:
            if not (self._is_shown(table, column) and self._is_typed(table, column)):
                continue
            cells = [f"{cell:.30}" for cell in column.unread + column.words][:5]
            if cells:
                listed = ", ".join(map(repr, cells))
                notes.append(
                    say(
                        "In {}, these are not {}, so NULL: {}.",
                        column.name,
                        say(_KINDS[column.kind]),
                        listed,
                    )
                )
            if column.unit and column.typed != "always":
                notes.append(say("{} is in {}.", column.name, column.unit))
        return [self._label + note for note in notes]

    def _row_doubts(self, table: Table) -> list[tuple[list[int], Doubt]]:
        lines = list(table.doubtful)
        groups = [[line] for line in lines] if len(lines) <= _MOST_ASKED else [lines]
        doubts = []
        for group in groups:
            named = ", ".join(f"{line} ({table.doubtful[line]})" for line in group[:8])
            readings = (f"row {group[0]} is data", f"row {group[0]} is a total")
            question = say("Row {} may be a total of other rows, but that is not proved.", named)
            if len(group) > 1:
                readings = (f"the {len(group)} rows are data", f"the {len(group)} rows are totals")
                question = say(
                    "{} rows may be totals, but that is not proved: {}.", len(group), named
                )
            doubts.append((list(map(int, group)), Doubt(question, readings)))
        return doubts

    def _column_doubts(self, table: Table, column: Column) -> list[Doubt]:
        name = column.name
        doubts = []
        is_named = self._is_in(table, column, self._statement.named if self._statement else set())
        if column.may_repeat and is_named:
            readings = (f"a blank {name} is empty", f"a blank {name} is the one above")
            doubts.append(Doubt(say("{} is filled in on only some rows.", name), readings))
        if not (self._is_shown(table, column) and self._is_typed(table, column)):
            return doubts
        if column.other_value:
            question = say("The {} in {} can be read in two ways.", say(_KINDS[column.kind]), name)
            doubts.append(Doubt(question, tuple(column.readings)))
        if column.is_merged and self._is_in(table, column, self._added_up):
            readings = (f"merged {name} counts in each row", f"merged {name} counts once")
            doubts.append(Doubt(say("{} has numbers that are merged over rows.", name), readings))
        if column.unread and self._is_used(table, column):
            cells = ", ".join(f"{cell!r:.40}" for cell in column.unread)
            question = say(
                "{} has cells that cannot be read as {}: {}.", name, say(_KINDS[column.kind]), cells
            )
            if column.unread[0].startswith("="):
                question = say(
                    "{} has formulas with no saved result: {}. Work them out in the query, "
                    "or have the file opened in a spreadsheet program and saved again.",
                    name,
                    cells,
                )
            readings = (f"unread {name} is empty", f"{name} is text")
            probes = (f"{name} is high", f"{name} is low")
            doubts.append(Doubt(question, readings, probes))
        return doubts

    def _expression(self, table: Table, column: Column, words: set[str]) -> str:
        name = column.name
        value = "cell"
        if self._is_typed(table, column) and f"{name} is text" not in words:
            is_other = column.other_value and column.readings[1] in words
            value = column.other_value if is_other else column.value
            if WITH_TOTALS in words and column.finer_value and not is_other:
                value = column.finer_value
            for probe, stand_in in zip(("high", "low"), _STAND_INS[column.kind], strict=True):
                if f"{name} is {probe}" in words:
                    value = f"if({column.is_unread}, {stand_in}, {value})"
        value = re.sub(r"\bcell\b", column.source, value)
        if f"merged {name} counts once" in words and column.is_merged:
            # Zero keeps the rest of a row in a sum such as price + freight, but would lower a mean.
            has_mean = self._statement and re.search(r"(?i)avg|mean|median", self._statement.sql)
            value = f"if(top_{column.source} = line, {value}, {'NULL' if has_mean else 0})"
        if f"a blank {name} is the one above" in words:
            value = f"last_value({value} IGNORE NULLS) OVER (ORDER BY line)"
        return value

    def _is_typed(self, table: Table, column: Column) -> bool:
        """Whether the query gets the column's values, and not its text."""
        statement = self._statement
        if not column.kind or not statement:
            return bool(column.kind) and column.typed != "calculated"
        if self._is_in(table, column, statement.calculated):
            return True
        is_ordered = self._is_in(table, column, statement.ordered)
        if column.typed == "always":
            return is_ordered or not statement.strings.intersection(column.words)
        return column.typed == "ordered" and is_ordered

    def _is_used(self, table: Table, column: Column) -> bool:
        statement = self._statement
        return bool(statement and self._is_in(table, column, statement.named | statement.ordered))

    def _is_shown(self, table: Table, column: Column) -> bool:
        return not self._statement or self._statement.has_star or self._is_used(table, column)

    def _is_in(self, table: Table, column: Column, names: set[str]) -> bool:
        return EVERY_COLUMN in names or not names.isdisjoint(self._spellings(table, column))

    def _spellings(self, table: Table, column: Column) -> set[str]:
        place = table.columns.index(column) + 1
        return {column.name.lower(), short_name(column.name).lower(), f"#{place}"}

    def _named(self, table: Table) -> dict[str, Column]:
        """The columns by name, and by a short name that the query uses and only one has."""
        named = {column.name: column for column in table.columns}
        short = [short_name(name).lower() for name in named]
        used = self._statement.named if self._statement else set()
        for column, name in zip(table.columns, short, strict=True):
            if name in used and name != column.name.lower() and short.count(name) == 1:
                named[short_name(column.name)] = column
        return named


def short_name(name: str) -> str:
    """Models leave a unit off a name, as in 金额 for 金额（元）."""
    return re.sub(r"(?<=\w)\s*[(（].*", "", name)
