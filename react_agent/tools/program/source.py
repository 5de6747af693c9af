"""What a program's text shows before it runs: its names, awaited calls and results read."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

RESULTS = "results"


class _Given(NamedTuple):
    end: tuple[int, int]  # its line and its column
    value: ast.expr
    is_appended: bool


class Code:
    def __init__(self, text: str) -> None:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            tree = ast.parse("")  # The sandbox will say what is wrong with it.
        self._nodes = list(ast.walk(tree))
        lengths = map(len, text.encode().splitlines(keepends=True))
        self._line_starts = list(accumulate(lengths, initial=0))
        self.names = {node.id for node in self._nodes if isinstance(node, ast.Name)}

    def results_read(self, count: int) -> set[int]:
        """Which of so many results it may read. An index that is worked out could be any."""
        every = set(range(1, count + 1))
        uses = [node for node in self._nodes if _is_name(node, RESULTS)]
        subscripts = (node for node in self._nodes if isinstance(node, ast.Subscript))
        indexes = [node.slice for node in subscripts if _is_name(node.value, RESULTS)]
        numbers = [index.value for index in indexes if isinstance(index, ast.Constant)]
        is_own_variable = any(isinstance(getattr(node, "ctx", None), ast.Store) for node in uses)
        may_read_any = len(numbers) < len(indexes if is_own_variable else uses)
        return every if may_read_any else every.intersection(numbers)

    def awaited_calls(self) -> set[tuple[int, int]]:
        """The span in bytes of each call whose value is awaited. All the others return at once."""
        spans = set()
        awaited = [node.value for node in self._nodes if isinstance(node, ast.Await)]
        while awaited:
            node = awaited.pop()
            if isinstance(node, ast.Name):
                awaited += self._values_of(node)
            elif isinstance(node, ast.Call) and not _is_gather(node):
                start = self._line_starts[node.lineno - 1] + node.col_offset
                line, column = _end_of(node)
                spans.add((start, self._line_starts[line - 1] + column))
            else:
                awaited += _items_of(node)
        return spans

    def _values_of(self, use: ast.Name) -> list[ast.expr]:
        """What was last assigned to a variable before this use, and what was appended since."""
        values: list[ast.expr] = []
        for end, value, is_appended in self._given[use.id]:
            if end <= (use.lineno, use.col_offset):
                values = [*values, value] if is_appended else [value]
        return values

    @cached_property
    def _given(self) -> dict[str, list[_Given]]:
        """Each variable's values, in the order of the text."""
        given = defaultdict(list)
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    given[name].append(_Given(_end_of(value), value, is_appended=False))
                case ast.Call(ast.Attribute(ast.Name(name), "append"), [value]):
                    given[name].append(_Given(_end_of(value), value, is_appended=True))
        for values in given.values():
            values.sort(key=lambda each: each.end)
        return given


def _end_of(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or 1, node.end_col_offset or 0


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _is_gather(call: ast.Call) -> bool:
    return _is_name(call.func, "gather") or getattr(call.func, "attr", "") == "gather"


def _items_of(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.Call(args=items) | ast.List(items) | ast.Tuple(items):
            yield from items
        case ast.Starred(item) | ast.ListComp(item) | ast.GeneratorExp(item):
            yield item
