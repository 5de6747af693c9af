"""What a program's text shows before it runs: its names, awaited calls and results read."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

RESULTS = "results"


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
        numbers = set()
        others = [node for node in self._nodes if _is_name(node, RESULTS)]
        for node in self._nodes:
            match node:
                case ast.Subscript(value, ast.Constant(int(number))) if _is_name(value, RESULTS):
                    numbers.add(number)
                    others.remove(value)
        every = set(range(1, count + 1))
        is_own_variable = any(isinstance(getattr(node, "ctx", None), ast.Store) for node in others)
        return every if others and not is_own_variable else every & numbers

    def awaited_calls(self) -> set[tuple[int, int]]:
        """The span in bytes of each call whose value is awaited. All the others return at once."""
        given = self._values_by_name()
        spans = set()
        awaited = [node.value for node in self._nodes if isinstance(node, ast.Await)]
        while awaited:
            node = awaited.pop()
            if isinstance(node, ast.Name):
                awaited += given.pop(node.id, [])
            elif isinstance(node, ast.Call) and not _is_gather(node):
                start = self._line_starts[node.lineno - 1] + node.col_offset
                end = self._line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
                spans.add((start, end))
            else:
                awaited += _items_of(node)
        return spans

    def _values_by_name(self) -> dict[str, list[ast.expr]]:
        """What is assigned or appended to each variable."""
        given = defaultdict(list)
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    given[name].append(value)
                case ast.Call(ast.Attribute(ast.Name(name), "append"), [value]):
                    given[name].append(value)
        return given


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
