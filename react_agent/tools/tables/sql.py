"""Answers one query: loads the tables that it names, shuts the sandbox, and tries each reading."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import duckdb

from react_agent.errors import ToolError, UsageError
from react_agent.support.language import say
from react_agent.support.text import estimate_tokens, head
from react_agent.tools.tables.cache import attach
from react_agent.tools.tables.job import Job, Location
from react_agent.tools.tables.layout import cell_text
from react_agent.tools.tables.loading import Contents, Table
from react_agent.tools.tables.readings import WITH_TOTALS, Doubt, View, short_name
from react_agent.tools.tables.statement import Node, Statement, table_name

_MOST_ROWS = 100
_MOST_LISTED = 20  # of a file's other sheets and tables
_SETTINGS: dict[str, Any] = {
    "memory_limit": "2GB",
    "threads": 2,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


@dataclass
class _Result:
    names: list[str]
    rows: list[tuple[Any, ...]]  # the first, and one more than is shown
    digest: object = None  # of all the rows, where all are to be saved
    fault: str = ""

    @property
    def is_empty(self) -> bool:
        return all(value is None for row in self.rows for value in row)

    def lines(self) -> list[str]:
        return [
            " | ".join("NULL" if value is None else cell_text(value) for value in row)
            for row in self.rows
        ]


def answer(job: Job) -> dict[str, Any]:
    """The reply has `text` and `sheet`, or else `needs`: names that the caller must look up."""
    return _Query(job).answer()


class _Query:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._database = duckdb.connect(config=_SETTINGS)
        self._database.execute("SET enable_progress_bar = false")
        self._views: list[View] = []
        self._statement: Statement | None = None
        self._others: list[str] = []  # notes that name the file's other sheets and tables
        self._sheet = ""
        self._attached: dict[tuple[str, str], tuple[str, Contents]] = {}

    def answer(self) -> dict[str, Any]:
        fault = self._parse()
        references: dict[str, list[Node]] = {"t": []}
        for table in self._statement.tables if self._statement else ():
            name = table_name(table)
            references.setdefault("t" if name == "T" else name, []).append(table)
        needs = [name for name in references if name not in self._job.tables]
        if needs:
            return {"needs": needs}
        pairs = [(self._add_view(name, nodes), nodes) for name, nodes in references.items()]
        self._database.execute("SET enable_external_access = false")
        if self._job.sql is None:
            text = "\n".join([self._description(), *self._notes(set())])
            return {"text": head(text, self._job.room // 2), "sheet": self._sheet}
        if not self._statement:
            raise self._refusal(fault)
        plain_sql = self._statement.sql
        for view, nodes in pairs:
            if view:
                view.count_merged_once(nodes)
        return {"text": self._run(plain_sql, self._statement), "sheet": self._sheet}

    def _parse(self) -> str:
        """Returns what is wrong with the SQL, if anything."""
        if self._job.sql is None:
            return ""
        try:
            statements = self._database.extract_statements(self._job.sql)
        except duckdb.Error as error:
            return _first_line(error)
        if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
            return say("Give exactly one SELECT.")
        self._statement = Statement(self._database, self._job.sql)
        return ""

    def _add_view(self, name: str, references: list[Node]) -> View | None:
        location = self._job.tables[name]
        try:
            schema, contents = self._attach(location)
        except UsageError as error:
            if name == "t":
                raise
            if location.is_guess:  # DuckDB will say that there is no such table.
                return None
            raise ToolError(say("Cannot query {}. {}", name, error)) from None
        table = self._choose(contents)
        if name == "t":
            self._sheet = contents.sheet
            self._others = _other_places(location.name, contents, table)
            view = View("t", schema, table, self._statement)
        else:
            view = View(f"t_{len(self._views)}", schema, table, self._statement, f"{name}: ")
            self._others += _other_places(location.name, contents, table)
            alias = location.place or PurePath(location.name).stem
            for reference in references:
                if self._statement:
                    self._statement.point(reference, view.name, alias)
        self._views.append(view)
        return view

    def _attach(self, location: Location) -> tuple[str, Contents]:
        key = (location.path, location.place)
        if key not in self._attached:
            schema = f"file_{len(self._attached)}"
            contents = attach(
                self._database,
                Path(location.path),
                location.place,
                schema=schema,
                folder=Path(self._job.cache),
                scratch=Path(self._job.scratch),
            )
            self._attached[key] = (schema, contents)
        return self._attached[key]

    def _choose(self, contents: Contents) -> Table:
        """The table that was named, or else the first that has most of the query's columns."""
        if contents.chosen is not None:
            table = contents.tables[contents.chosen]
            rivals = [each for each in table.rivals if not each.stored.endswith("_whole")]
            return replace(table, rivals=rivals)
        named = self._statement.named if self._statement else set()

        def fitness(table: Table) -> tuple[int, bool]:
            names = [column.name.lower() for column in table.columns]
            known = named.intersection([*names, *map(short_name, names)])
            return len(known), table.has_header and len(names) > 1

        return max(contents.tables, key=fitness)

    def _run(self, plain_sql: str, statement: Statement) -> str:
        chosen = self._assumed()
        if any(view.doubts(chosen) for view in self._views):
            self._database.execute("SET threads = 1")  # so that rows come in the same order
        self._database.execute("SET lock_configuration = true")
        chosen, result = self._settle(chosen)
        labels = {label for view in self._views for label in view.table.labels}
        if result.is_empty and labels & statement.strings:  # It asks for a total by its label.
            chosen, result = self._settle(chosen | {WITH_TOTALS})
        if result.fault:
            raise self._refusal(result.fault)
        if statement.sql != plain_sql:
            result.names = self._database.sql(plain_sql).columns
        notes = head("".join(f"\n{note}" for note in self._notes(chosen)), self._job.room // 2)
        if self._job.save_as:
            return self._save(result) + notes
        return _shown(result, self._job.room - estimate_tokens(notes)) + notes

    def _assumed(self) -> set[str]:
        """The readings that `assume` names. One choice may bring other doubts to light."""
        given = {_bare(each) for each in re.split("[;；]", self._job.assume)}
        chosen = {WITH_TOTALS} if WITH_TOTALS in given else set()
        for _ in range(2):
            offered = [words for doubt in self._doubts(chosen) for words in doubt.readings]
            chosen |= {words for words in offered if _bare(words) in given}
        return chosen

    def _doubts(self, chosen: set[str]) -> list[Doubt]:
        doubts = [doubt for view in self._views for doubt in view.doubts(chosen)]
        return [doubt for doubt in doubts if chosen.isdisjoint(doubt.readings)]

    def _settle(self, chosen: set[str]) -> tuple[set[str], _Result]:
        """The result, if every fair reading gives the same. One that fails is not fair."""
        result = self._result(chosen)
        doubts = self._doubts(chosen)
        for doubt in doubts:
            second = chosen | {doubt.readings[1]}
            if doubt.probes:
                probed = (self._result(chosen | {probe}) for probe in doubt.probes)
                if not result.fault and any(self._differ(result, each) for each in probed):
                    raise self._question(doubt, chosen, [result, self._result(second)])
                continue
            other = self._result(second)
            if result.fault and not other.fault:
                return self._settle(second)
            is_asked_for = doubt.readings[1].endswith("a total") and other.is_empty
            if self._differ(result, other) and not is_asked_for:
                raise self._question(doubt, chosen, [result, other])
        # Two doubts may matter only together, as in a filter on both.
        open_doubts = [doubt for doubt in doubts if not doubt.probes]
        if len(open_doubts) > 1:
            other = self._result(chosen | {doubt.readings[1] for doubt in open_doubts})
            if self._differ(result, other) and not other.is_empty:
                raise self._question(open_doubts[0], chosen, [result, other])
        if doubts:
            self._create_views(chosen)
        return chosen, result

    def _differ(self, one: _Result, other: _Result) -> bool:
        if one.fault or other.fault:
            return False
        arrange: Callable[[list[str]], list[str]] = sorted
        if self._statement and self._statement.is_ordered:
            arrange = list
        return one.digest != other.digest or arrange(one.lines()) != arrange(other.lines())

    def _question(self, doubt: Doubt, chosen: set[str], results: list[_Result]) -> ToolError:
        lines = [
            say(
                "{} The result depends on it. "
                "If you cannot tell which reading is right, ask the user. "
                "Then call again with one of these:",
                doubt.question,
            )
        ]
        for words, result in zip(doubt.readings, results, strict=True):
            if not result.fault:
                assume = "; ".join([*sorted(chosen), words])
                shown = head("; ".join(result.lines()[:5]) or say("no rows"), 60)
                lines.append(say('assume="{}" gives: {}', assume, shown))
        return ToolError("\n".join(lines))

    def _create_views(self, chosen: set[str]) -> None:
        for view in self._views:
            view.create(self._database, chosen)

    def _result(self, chosen: set[str]) -> _Result:
        sql = self._statement.sql if self._statement else ""
        try:
            self._create_views(chosen)
            relation = self._database.sql(sql)
            result = _Result(relation.columns, relation.limit(_MOST_ROWS + 1).fetchall())
            if self._job.save_as and self._doubts(set()):
                result.digest = relation.aggregate(
                    "sum(hash(row(*COLUMNS(*))::VARCHAR))"
                ).fetchall()
        except duckdb.OutOfMemoryException:
            raise ToolError(say("The query passed the memory limit. Use a simpler one.")) from None
        except duckdb.Error as error:
            return _Result([], [], fault=_first_line(error))
        return result

    def _save(self, result: _Result) -> str:
        from react_agent.tools.tables.saving import save

        sql = self._statement.sql if self._statement else ""
        try:
            count = save(self._database.execute(sql), result.names, self._job)
        except duckdb.Error as error:
            raise self._refusal(_first_line(error)) from None
        return say(
            "Rows: {}. Columns: {}.", count, head(", ".join(result.names), self._job.room // 3)
        )

    def _notes(self, chosen: set[str]) -> list[str]:
        return [note for view in self._views for note in view.notes(chosen)] + self._others

    def _description(self) -> str:
        """Each table's columns, with their types, and its number of rows."""
        room = self._job.room // (3 * len(self._views))
        return "\n".join(head(view.describe(self._database), room) for view in self._views)

    def _refusal(self, fault: str) -> ToolError:
        notes = "".join(f"\n{note}" for note in self._notes(set()))
        return ToolError(say("{}\nThe table is called t. {}{}", fault, self._description(), notes))


def _other_places(filename: str, contents: Contents, table: Table) -> list[str]:
    notes = []
    if len(contents.tables) > 1 and contents.chosen is None:
        start = f"{filename}#{contents.sheet}:" if contents.sheet else f"{filename}#"
        titles = [each.title for each in contents.tables]
        listed = [
            f"{start}{each.title if each.title and titles.count(each.title) == 1 else number} "
            f"({', '.join(column.name for column in each.columns):.60})"
            for number, each in enumerate(contents.tables, 1)
        ]
        own = listed.pop([each.stored for each in contents.tables].index(table.stored))
        notes.append(
            say(
                "There are several tables here, and this is {}. The others: {}",
                own,
                ", ".join(listed[:_MOST_LISTED]),
            )
        )
    if contents.other_sheets:
        others = [f"{filename}#{each}" for each in contents.other_sheets[:_MOST_LISTED]]
        notes.append(
            say(
                "This is the sheet {}. query_table's filename for another: {}",
                contents.sheet,
                ", ".join(others),
            )
        )
    return notes


def _bare(words: str) -> str:
    return " ".join(words.removeprefix("assume=").strip(" \"'“”").casefold().split())


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]


def _shown(result: _Result, room: int) -> str:
    more = say("\n[There is more. Select fewer rows or columns, or use OFFSET.]")
    text = " | ".join(result.names)
    for number, line in enumerate(result.lines()):
        longer = f"{text}\n{line}"
        if number == _MOST_ROWS or estimate_tokens(longer + more) > room:
            return head(text if number else longer, room - estimate_tokens(more)) + more
        text = longer
    return text if result.rows else say("{}\n(No rows.)", text)
