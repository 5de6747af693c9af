"""What a workbook states about a sheet, besides its cells' values."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Range(NamedTuple):
    """A block of cells, with its edges. Rows count from 1, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)


class DefinedTable(NamedTuple):
    name: str
    cells: Range
    has_header: bool
    has_totals: bool


@dataclass
class Facts:
    merged: list[Range] = field(default_factory=list)
    tables: list[DefinedTable] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # text boxes, and a mark for each picture

    # By row: the column and text of each formula that has no saved result,
    unsaved: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    # and the column and length of each number that is shown with leading zeros.
    padded: dict[int, list[tuple[int, int]]] = field(default_factory=dict)

    # By column: the rows whose cell is shown as a percentage,
    percent: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    # is bold,
    bold: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    # is by its formula the total or the mean of other rows,
    totals: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    # or is worked out from several other rows in another way, as a profit is.
    derived: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
