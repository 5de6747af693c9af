"""The output's columns: the input's, one for each field of a typed answer, and then the batch's own."""

import contextlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from react_agent.batch.outcome import RowOutcome
from react_agent.toolkit.schema import Schema, branches_of, flatten, properties_of

_OWN = tuple(RowOutcome(status="").cells(""))


class Layout:
    def __init__(self, inputs: Sequence[str], schema: Schema | None) -> None:
        root = schema or {}
        fields = [name for each in branches_of(flatten(root, root), root) for name in properties_of(each)]
        self._fields = _renamed(fields, "output_", _OWN)
        self._inputs = _renamed(inputs, "input_", [*self._fields.values(), *_OWN])
        self.columns = [*self._inputs.values(), *self._fields.values(), *_OWN]

    def row(self, cells: dict[str, Any], outcome: RowOutcome, run_id: str) -> dict[str, Any]:
        values = _object_in(outcome.answer) if self._fields else {}
        return (
            {self._inputs[name]: cell for name, cell in cells.items()}
            | {column: values.get(name) for name, column in self._fields.items()}
            | outcome.cells(run_id)
        )


def _renamed(columns: Sequence[str], prefix: str, taken: Iterable[str]) -> dict[str, str]:
    """A name that is taken gets the prefix: an input's own `answer` becomes `input_answer`."""
    names: dict[str, str] = {}
    lowered, used = {name.lower() for name in taken}, set(columns)
    for column in dict.fromkeys(columns):
        name = column
        while name.lower() in lowered or (name != column and name in used):
            name = prefix + name
        names[column] = name
        used.add(name)
    return names


def _object_in(answer: str | None) -> dict[str, Any]:
    with contextlib.suppress(ValueError):  # a worker of an older release knows no schemas, and gives prose
        if isinstance(value := json.loads(answer or "null"), dict):
            return value
    return {}
