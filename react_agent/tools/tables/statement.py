"""A SELECT as DuckDB parses it: the tables that it names, and what it does with each column."""

import copy
import json
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection as Database

from react_agent.tools.tables.grid import literal, quoted

Node = dict[str, Any]

EVERY_COLUMN = "*"
# The aggregates whose result changes when a number is repeated.
_ADDING = {"sum", "fsum", "sumkahan", "kahan_sum", "avg", "mean", "favg", "median", "product"}
_ADDING |= {"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp"}
_ADDING_LISTS = {"list_sum", "list_avg"}
_CALCULATING = _ADDING | {"+", "-", "*", "/", "//", "%", "**", "^", "round", "abs", "floor", "ceil"}
_TEXT_TYPES = ("varchar", "text", "string")
_FOR_TEXT = {"count", "~~", "!~~", "~~*", "!~~*", "||", "concat", "contains", "starts_with", "left"}
_FOR_TEXT |= {"right", "substr", "substring", "replace", "trim", "length", "len", "split_part"}
_FOR_TEXT |= {"string_agg", "lower", "upper", "strptime", "try_strptime", "regexp_matches"}
_FOR_TEXT |= {"regexp_replace", "regexp_extract"}
_EQUALITIES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")


class Statement:
    """Names of columns are in lower case. One such as #2 stands for the column at that place."""

    def __init__(self, database: Database, sql: str) -> None:
        self._database = database
        self._sql = sql
        self._tree = _parse(database, sql)
        self._is_changed = False
        nodes = list(_walk(self._tree))
        ctes = {each["key"].lower() for node in nodes for each in _ctes(node)}
        self.tables = [
            node
            for node in nodes
            if node.get("type") == "BASE_TABLE" and table_name(node).lower() not in ctes
        ]
        self.strings = {node["literal"]["text"] for node in nodes if _is_string(node)}
        self.qualifiers = {
            node["column_names"][0].lower()
            for node in nodes
            if len(node.get("column_names", ())) > 1
        }
        self.is_ordered = any(node.get("orders") for node in nodes)
        self.has_star = any(node.get("class") == "STAR" for node in nodes)
        self.named = _names(self._tree, stars=False)
        self.named |= {name.lower() for node in nodes for name in node.get("using_columns", ())}
        self.calculated = self._behind(set().union(*map(_calculated_in, nodes)))
        self.ordered = self._behind(set().union(*map(_ordered_in, nodes))) | self.calculated

    @property
    def sql(self) -> str:
        if not self._is_changed:
            return self._sql
        tree = literal(json.dumps(self._tree))
        [(sql,)] = self._database.execute(f"SELECT json_deserialize_sql({tree})").fetchall()
        return str(sql)

    def point(self, table: Node, view: str, alias: str) -> None:
        """Make a reference to a file read a view. It gets the alias, if it has none."""
        [new] = [n for n in _walk(_parse(self._database, f"FROM {view}")) if "table_name" in n]
        if table_name(table).lower() in self.qualifiers:  # as in "b.csv".id
            alias = table_name(table)
        table["alias"] = table.get("alias") or alias
        for key in ("catalog_name", "schema_name", "table_name", "qualified_name"):
            table[key] = new[key]
        self._is_changed = True

    def count_once(self, table: Node, merged: dict[str, str]) -> None:
        """Have a sum of a merged number take it once, whichever of its rows are selected.

        `merged` maps a column's name to a table of each `position` and the `top` of its cell.
        """
        alias = quoted(table.get("alias") or table_name(table))
        for select in list(_walk(self._tree)):
            if not any(each is table for each in _sources(select.get("from_table"))):
                continue
            for node in list(_walk({**select, "from_table": None, "cte_map": None}, nested=False)):
                names = _added(node) if node.get("class") == "FUNCTION" else set()
                if names and names <= merged.keys() and len({merged[n] for n in names}) == 1:
                    top = f"(SELECT top FROM {merged[min(names)]} WHERE position = {alias}.rowid)"
                    self._add_distinct(node, top)

    def added_up(self) -> set[str]:
        """The columns that are still added up row by row, unless as a factor of another column."""
        added = set().union(*(_added(node, factors=False) for node in _walk(self._tree)))
        lists = [node for node in _walk(self._tree) if node.get("function_name") in _ADDING_LISTS]
        return self._behind(added.union(*map(_values, lists)), factors=False)

    def _add_distinct(self, aggregate: Node, top: str) -> None:
        """sum(x) becomes the sum of x over the distinct pairs of a merged cell and x."""
        values = f"list_transform(list(DISTINCT row({top}, the_value)), lambda pair: pair[2])"
        sql = f"SELECT list_aggregate({values}, {literal(aggregate['function_name'])})"
        [new] = _parse(self._database, sql)["statements"][0]["node"]["select_list"]
        for node in list(_walk(new)):
            if node.get("function_name") == "list":
                node["filter"] = aggregate.get("filter")
            elif node.get("column_names") == ["the_value"]:
                node.clear()
                node |= copy.deepcopy(aggregate["arguments"][0]["expression"])
        new["alias"] = aggregate.get("alias", "")
        aggregate.clear()
        aggregate |= new
        self._is_changed = True

    def _behind(self, names: set[str], *, factors: bool = True) -> set[str]:
        """The names, with those of the columns that any alias among them stands for."""
        aliased = [node for node in _walk(self._tree) if node.get("alias") and "class" in node]
        for _ in aliased:
            for node in aliased:
                if node["alias"].lower() in names and not _is_adding(node):
                    names = names | _values(node, factors=factors)
        return names


def table_name(table: Node) -> str:
    """A name without quotes, such as sales.csv, is parsed as a schema and a table."""
    return ".".join(table["qualified_name"]["path"])


def _parse(database: Database, sql: str) -> Node:
    [(tree,)] = database.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    return dict(json.loads(tree))


def _walk(tree: Any, *, nested: bool = True) -> Iterator[Node]:
    """Every node, or else those outside subqueries."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, dict) and (nested or node.get("class") != "SUBQUERY"):
            yield node
            waiting += reversed(node.values())


def _ctes(node: Node) -> list[Node]:
    return list((node.get("cte_map") or {}).get("map", ()))


def _sources(table: Node | None) -> list[Node]:
    if table and table.get("type") == "JOIN":
        return _sources(table["left"]) + _sources(table["right"])
    return [table] if table else []


def _name(node: Node) -> str:
    if node.get("class") == "COLUMN_REF":
        return str(node["column_names"][-1]).lower()
    return f"#{node['index']}" if node.get("class") == "POSITIONAL_REFERENCE" else ""


def _names(tree: Any, *, stars: bool = True) -> set[str]:
    nodes = list(_walk(tree))
    has_star = stars and any(node.get("class") == "STAR" for node in nodes)
    return set(filter(None, map(_name, nodes))) | ({EVERY_COLUMN} if has_star else set())


def _is_string(node: Node) -> bool:
    return node.get("class") == "CONSTANT" and node["literal"]["kind"] == "STRING"


def _arguments(node: Node) -> list[Node]:
    return [each["expression"] for each in node.get("arguments", ())]


def _values(node: Node, *, factors: bool = True) -> set[str]:
    """The columns whose values an expression passes on. Those in its conditions are not."""
    kind = node.get("class")
    if kind == "STAR":
        return {EVERY_COLUMN}
    if _name(node):
        return {_name(node)}
    if kind == "CASE":
        parts = [*(each["then_expr"] for each in node["case_checks"]), node["else_expr"]]
    elif kind == "CAST":
        parts = [node["child"]]
    elif node.get("function_name") in _FOR_TEXT:
        parts = []
    else:
        parts = _arguments(node) + node.get("children", [])
        parts = parts[1:] if node.get("function_name") == "if" else parts
    found = [_values(part, factors=factors) for part in parts]
    if not factors and node.get("function_name") in ("*", "/") and all(found):
        return set()
    return set().union(*found)


def _is_adding(node: Node) -> bool:
    return node.get("function_name") in _ADDING and bool(_arguments(node))


def _added(node: Node, *, factors: bool = True) -> set[str]:
    if not _is_adding(node) or node.get("distinct"):
        return set()
    return _values(_arguments(node)[0], factors=factors)


def _calculated_in(node: Node) -> set[str]:
    if node.get("class") == "CAST":
        is_text = str(node.get("type_expr", {}).get("type_name")).lower() in _TEXT_TYPES
        return set() if is_text else _values(node)
    return _values(node) if node.get("function_name") in _CALCULATING else set()


def _ordered_in(node: Node) -> set[str]:
    """The columns that a node sorts by, compares by size, or gives to a function for values."""
    if node.get("type") == "SELECT_NODE":
        keys = [
            order["expression"] for each in node["modifiers"] for order in each.get("orders", ())
        ]
        is_by_place = any(key["class"] in ("CONSTANT", "STAR") for key in keys)
        return _names(node["select_list"]) if is_by_place else set()
    if "orders" in node or node.get("class") == "BETWEEN":
        return _names(node.get("orders", node))
    if str(node.get("type")).startswith("COMPARE_"):
        sides = node.get("children") or [node.get("left"), node.get("right")]
        has_number = any(s and s.get("class") == "CONSTANT" and not _is_string(s) for s in sides)
        return _names(node, stars=False) if has_number or node["type"] not in _EQUALITIES else set()
    return _values(node) if node.get("class") == "FUNCTION" else set()
