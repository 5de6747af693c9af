"""Tells a table's totals from its data. A row with an amount is left out only on proof.

The proof is the row's formula, or else arithmetic together with a second sign.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from react_agent.support.tables.cells import Line
from react_agent.tools.tables.column_types import Column
from react_agent.tools.tables.grid import Grid, among
from react_agent.tools.tables.header import is_value

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MEAN = r"average|avg|mean|平\s*均(?:值|数|分)?|均值"
_HAN_TOTAL = r"[合总小共累總]\s*[计計]|汇总|匯總|总和|承前页|过次页"
_TOTAL = r"(?:grand |sub-? ?|sous-|overall )?tota(?:ls?|le|al|ux)|sum|summe|gesamt\w*|итого|합계"
# A label that says nothing but "total", such as Subtotal:, 华东小计 or 合计（万元）.
_PLAIN_LABEL = re.compile(
    rf"""(?ix)
    \W* (?: (?-x:(?:{_TOTAL})(?: amount| due| value)?)     # Grand total
          | {_MEAN}                                        # Average
          | .*(?:{_HAN_TOTAL})(?:金额|数)? | 总[额数]        # 华东小计
          | .*(?:brought|carried)\ forward )
    \W* (?:[(（].*)?                                       # （万元）
    | (?:其中|of\ which) .*                                # a part of the row above
    """
)
# A label that could be a thing's name too, such as North Total or Toothpaste Total.
_ANY_LABEL = (
    rf"(?i)\b(?:{_TOTAL}|{_MEAN}|overall|ytd|forward|of which)\b|^all(?: \w+s)?$"
    rf"|(?:{_HAN_TOTAL})(?:金额|数|\W|$)|^[合总累]计|итого|합계|平\s*均|均值|总.{{0,4}}[额数量值分入出本价]$|^全[部国省市年]$|^其中"
)
# Under months this labels their total. Among other quarters it labels an ordinary row.
_LONG_PERIOD = r"^(?:[QH][1-4]|第?[一二三四1-4]季度|[上下]半年)$"
_STATISTICS = {
    "max": r"max(imum)?|highest|最[大高]\w?",
    "min": r"min(imum)?|lowest|最[小低]\w?",
    "median": r"median|中位数",
    "size": r"count|[计个笔人]数",
}
_LONGEST_RUN = 200  # of rows that a total may close, where nothing marks their start
_MOST_BLANK_KEYS = 5000  # With more, a blank is no sign of a total.


@dataclass
class Verdicts:
    totals: list[int] = field(default_factory=list)  # lines
    doubtful: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)  # lines that only label one of those below them


@dataclass
class _Suspect:
    """A row that shows some sign of being a total."""

    line: Line
    at: int  # its place among the rows
    label: str
    is_plain: bool  # Its label cannot be a thing's name.
    is_nameless: bool  # It lacks a key that other rows have, and has no words of its own.
    lacks_key: bool
    is_described: bool  # It has all its keys, and other words of its own beside the label.
    is_bold: bool
    has_label_above: bool = False  # Its label has the row above to itself.

    @property
    def top(self) -> int:
        """The place of its first row."""
        return self.at - 1 if self.has_label_above else self.at


def find_totals(grid: Grid, columns: list[Column], stated: set[int]) -> Verdicts:
    """`stated` are the lines that the workbook itself says are totals.

    The rows are in `filled`, and in `once` with each merged number on its first row only.
    """
    measures = [each for each in columns if each.kind in ("number", "duration")]
    measures = [each for each in measures if each.typed != "calculated" or each.unit]
    if not measures:
        return Verdicts(totals=sorted(stated))
    return _Judge(grid, columns, measures).judge(stated)


class _Judge:
    def __init__(self, grid: Grid, columns: list[Column], measures: list[Column]) -> None:
        import numpy

        self._grid = grid
        self._columns = columns
        self._places = [columns.index(each) for each in measures]
        values = ", ".join(
            f"coalesce({_number(each)}, 'nan') AS v{at}" for at, each in enumerate(measures)
        )
        found = grid.database.execute(f"SELECT line, {values} FROM once ORDER BY line")
        self._lines, *numbers = (numpy.asarray(each) for each in found.fetchnumpy().values())
        self._numbers: NDArray[Any] = numpy.column_stack(numbers)
        self._counted = ~numpy.isnan(self._numbers).all(axis=1)  # the rows that a total adds up
        self._with_amounts = numpy.flatnonzero(self._counted)
        # The step to which each column is rounded.
        self._steps = numpy.array(
            [10.0 ** -max(map(_decimals, each[:200].tolist()), default=0) for each in numbers]
        )

    def judge(self, stated: set[int]) -> Verdicts:
        signed = self._suspects()
        suspects = [each for each in signed if each.line.number not in stated]
        self._counted[self._lines.searchsorted(sorted(stated))] = False
        self._counted[[each.at for each in suspects if each.is_plain]] = False
        proved = self._proved(suspects, downwards=False)
        rest = [each for each in suspects if each.line.number not in proved]
        proved |= self._proved(rest, downwards=True)
        proved -= self._matched_by_chance(suspects, proved)
        rest = [each for each in suspects if each.line.number not in proved]
        has_subtotals = sum(each.line.number in proved for each in suspects) > 1
        doubtful = [each.line.number for each in rest if self._is_doubtful(each, has_subtotals)]
        apart = {*stated, *proved, *doubtful}
        labels = [
            int(self._lines[each.top])
            for each in signed
            if each.has_label_above and each.line.number in apart
        ]
        return Verdicts(totals=sorted(stated | proved), doubtful=doubtful, labels=labels)

    def _matched_by_chance(self, suspects: list[_Suspect], proved: set[int]) -> set[int]:
        """A blank key or bold type is no sign where most rows that have it are ordinary."""
        ends = self._with_amounts[[0, -1]].tolist() if suspects else []
        inner = [each for each in suspects if not each.label and each.at not in ends]
        marked = [each for each in inner if each.is_nameless or each.is_bold]
        matched = [each for each in marked if each.line.number in proved]
        if 2 * len(matched) >= len(marked):
            return set()
        self._counted[[each.at for each in matched]] = True
        return {each.line.number for each in matched}

    def _suspects(self) -> list[_Suspect]:
        if not len(self._with_amounts):
            return []
        sources = [each.source for each in self._columns]
        counts = ", ".join(f"count({source}) / count(*)" for source in sources)
        with_amounts = f"(FROM filled WHERE coalesce({self._measure_sources()}) NOTNULL)"
        [shares] = self._grid.rows(f"SELECT {counts} FROM {with_amounts}")
        keys = [at for at, share in enumerate(shares) if share >= 0.5 and at < self._places[-1]]
        bold = self._bold_lines()
        ends = self._lines[self._with_amounts[[0, -1]]].tolist()
        words = "|".join(
            [_ANY_LABEL, _LONG_PERIOD, *(f"^(?:{each})" for each in _STATISTICS.values())]
        )
        signs = [f"regexp_matches({source}, '{words}')" for source in self._wordy_sources()]
        most_blank = _MOST_BLANK_KEYS / len(self._with_amounts)
        signs += [f"{sources[at]} ISNULL" for at in keys if 1 - shares[at] <= most_blank]
        has_sign = " OR ".join(signs) or "false"
        found = self._grid.rows(
            f"SELECT line, before, cells FROM (SELECT line, [{', '.join(sources)}] AS cells, "
            f"lag(cells) OVER (ORDER BY line) AS before, {has_sign} AS has_sign, "
            "lag(has_sign) OVER (ORDER BY line) AS is_under_sign FROM filled) "
            f"WHERE has_sign OR line IN {among([*bold, *ends])} "
            f"OR (is_under_sign AND line IN {among(self._lines_under_words())}) ORDER BY line"
        )
        suspects = [
            self._suspect(
                Line(line, [cell or "" for cell in cells]), before or [], keys, line in bold
            )
            for line, before, cells in found
        ]
        labels = {each.at: each for each in suspects if each.label and not self._counted[each.at]}
        return [
            _under(labels[each.at - 1], each) if each.at - 1 in labels else each
            for each in suspects
            if self._counted[each.at]
        ]

    def _lines_under_words(self) -> list[int]:
        """The lines that have an amount, where the row above has none."""
        lines: list[int] = self._lines[1:][self._counted[1:] & ~self._counted[:-1]].tolist()
        return lines

    def _measure_sources(self) -> str:
        return ", ".join(self._columns[at].source for at in self._places)

    def _wordy_sources(self) -> list[str]:
        return [each.source for each in self._columns if not each.kind or each.words or each.unread]

    def _bold_lines(self) -> set[int]:
        """Bold marks a row only in a column where most rows are not bold."""
        lines: set[int] = set()
        for column in self._columns:
            bold = self._grid.facts.bold.get(int(column.source[1:]), set())
            inside = {line for line in bold if self._lines[0] <= line <= self._lines[-1]}
            if 2 * len(inside) < len(self._lines):
                lines |= inside
        return lines

    def _suspect(
        self, line: Line, before: list[str | None], keys: list[int], is_bold: bool
    ) -> _Suspect:
        at = int(self._lines.searchsorted(line.number))
        numbers = [
            place
            for place, number in zip(self._places, self._numbers[at].tolist(), strict=True)
            if not math.isnan(number)
        ]
        words = {
            place: cell for place, cell in enumerate(line.cells) if cell and place not in numbers
        }
        leading = [cell for place, cell in words.items() if place < max(numbers, default=0)]
        labels = [cell for cell in leading or words.values() if not is_value(cell)]
        label = next((cell for cell in labels if re.search(_ANY_LABEL, cell)), "")
        label = label or next((cell for cell in labels if _statistic(cell)), "")
        if before and not any(re.match(_LONG_PERIOD, cell or "") for cell in before):
            label = label or next((cell for cell in labels if re.match(_LONG_PERIOD, cell)), "")
        own = [cell for cell in words.values() if cell not in before]
        # North Total, under the rows of North
        rest = re.sub(_ANY_LABEL, "", label).strip(" :：-–()（）").casefold()
        names_group = bool(rest) and rest in [cell.casefold() for cell in before if cell]
        lacks_key = any(not line.cells[place] for place in keys if place < min(numbers, default=0))
        return _Suspect(
            line=line,
            at=at,
            label=label,
            is_plain=bool(_PLAIN_LABEL.fullmatch(label))
            or (names_group and rest != label.casefold()),
            is_nameless=lacks_key and not any(cell in leading for cell in own),
            lacks_key=lacks_key,
            is_described=not lacks_key and any(cell != label and cell in leading for cell in own),
            is_bold=is_bold,
        )

    def _proved(self, suspects: list[_Suspect], *, downwards: bool) -> set[int]:
        """The suspects that add up the rows above them, or else the rows below."""
        import numpy

        signed = [each for each in suspects if each.label or each.is_nameless or each.is_bold]
        if not signed:
            return set()
        order = slice(None, None, -1 if downwards else 1)
        numbers = self._numbers[order]
        counted = self._counted[order]  # a view, so a change to it lasts
        # A row's numbers, then a 1 for each that it has, so that one sum gives totals and counts.
        addends = (
            numpy.hstack([numpy.nan_to_num(numbers), ~numpy.isnan(numbers)]) * counted[:, None]
        )
        before = numpy.cumsum(addends, axis=0) - addends
        is_edge = ~counted | (numpy.abs(numpy.diff(self._lines[order], append=0)) > 1)
        edges = numpy.flatnonzero(is_edge) + 1
        taken_out = numpy.zeros(addends.shape[1])
        after_totals = [taken_out]  # the running sums at the start, and after each proved total
        run_start = 0
        proved = set()
        for suspect in signed[order]:
            at = len(numbers) - 1 - suspect.at if downwards else suspect.at
            starts = edges[edges.searchsorted(run_start) : edges.searchsorted(at)][-_LONGEST_RUN:]
            if self._may_close_any_run(suspect):
                starts = numpy.append(starts, numpy.arange(max(run_start, at - _LONGEST_RUN), at))
            earlier = [after_totals[0], *after_totals[-_LONGEST_RUN:]]
            closed = before[at] - taken_out - numpy.vstack([*earlier, before[starts] - taken_out])
            is_statistic = not downwards and self._is_statistic(suspect)
            if is_statistic or self._adds_up(suspect, closed, downwards=downwards):
                proved.add(suspect.line.number)
                after_totals.append(before[at] - taken_out)
                taken_out = taken_out + addends[at]
                counted[at] = False
                run_start = at + 1
        return proved

    def _may_close_any_run(self, suspect: _Suspect) -> bool:
        """Among many runs, a mean or a bare number would too often match one by chance."""
        if not suspect.is_plain and re.search(_MEAN, suspect.label, re.IGNORECASE):
            return False
        has_words = any(not is_value(text) for text in suspect.line.texts)
        return suspect.is_bold or suspect.has_label_above or has_words

    def _adds_up(self, suspect: _Suspect, closed: "NDArray[Any]", *, downwards: bool) -> bool:
        """`closed` has the sums and then the counts of each run of rows that it could close."""
        import numpy

        own = self._numbers[suspect.at]
        sums, counts = numpy.hsplit(closed, 2)
        own_steps = numpy.array([10.0 ** -_decimals(each) for each in own.tolist()])
        noise = 1e-9 * numpy.abs(own) + 1e-7
        rounding = numpy.minimum(self._steps * counts / 2 + own_steps / 2, 0.005 * numpy.abs(own))
        if not suspect.label:
            rounding = numpy.where(
                self._steps < 1, numpy.minimum(rounding, self._steps * counts), 0
            )
        is_sum = (numpy.abs(sums - own) <= rounding + noise) & (counts > 0)
        means = sums / numpy.maximum(counts, 1)
        is_mean = (numpy.abs(means - own) <= own_steps / 2 + noise) & (counts > 0)
        if suspect.is_plain:
            is_average = re.search(_MEAN, suspect.label, re.IGNORECASE)
            is_telling = (own != 0) | (numpy.nansum(numpy.abs(own)) == 0)
            return bool(((is_mean if is_average else is_sum) & is_telling).any())
        if suspect.is_described and not suspect.is_bold:
            return False
        if re.search(_MEAN, suspect.label, re.IGNORECASE):
            is_sum = is_mean
        elif downwards and not (suspect.label or suspect.is_bold):
            return False
        agreeing = (is_sum & (counts > 1) & (own != 0)).any(axis=1)
        enough = 1 if suspect.label else numpy.count_nonzero(~numpy.isnan(own)) / 2
        return bool((agreeing & ((is_sum | is_mean).sum(axis=1) >= enough)).any())

    def _is_statistic(self, suspect: _Suspect) -> bool:
        """Such as a row called Max, at the foot. Max is also a name, so it needs company."""
        import numpy

        name = _statistic(suspect.label)
        if not name or not suspect.at:
            return False
        above = self._numbers[: suspect.at][self._counted[: suspect.at]]
        for column, own in zip(above.T, self._numbers[suspect.at], strict=True):
            known = column[~numpy.isnan(column)]
            if len(known) > 1 and numpy.isclose(getattr(numpy, name)(known), own):
                return not self._counted[suspect.top - 1] or suspect.label.casefold() != "max"
        return False

    def _is_doubtful(self, suspect: _Suspect, has_subtotals: bool) -> bool:
        """Whether a row that was not proved to be a total could fairly be read as one."""
        import numpy

        if suspect.is_plain and not suspect.is_described:
            return True
        is_end = suspect.at in self._with_amounts[[0, -1]]
        if not (suspect.label or suspect.lacks_key or is_end):
            return False
        others = self._all_but(suspect.at) if is_end else self._run_above(suspect.top)
        if len(others) < 2:
            return False
        own = self._numbers[suspect.at]
        miss = numpy.abs(numpy.nansum(others, axis=0) / numpy.where(own == 0, numpy.nan, own) - 1)
        is_sum = miss < 1e-9
        if suspect.label and not _statistic(suspect.label):
            if suspect.is_described and not suspect.is_plain:
                return bool(is_sum.any())
            is_last = suspect.at == self._with_amounts[-1]
            is_likely = has_subtotals or (is_last and re.match(_ANY_LABEL, suspect.label))
            is_largest = own > numpy.nan_to_num(others).max(axis=0)
            return bool((miss < 0.25).any() or (is_likely and is_largest.any()))
        if suspect.is_nameless:
            return bool((miss < (0.05 if is_end else 1e-9)).any())
        first = suspect.line.cells[0]
        is_set_apart = suspect.lacks_key and first and not is_value(first)  # as in Company,,700
        if is_set_apart or has_subtotals:
            return bool(is_sum.any())
        # With no sign at all, only a match that is too exact for chance raises a doubt.
        digits = [f"{abs(each):.12g}".replace(".", "").strip("0") for each in set(own[is_sum])]
        return len(others) > 2 and sum(map(len, digits)) >= 4

    def _all_but(self, at: int) -> "NDArray[Any]":
        wanted = self._counted.copy()
        wanted[at] = False
        rows: NDArray[Any] = self._numbers[wanted]
        return rows

    def _run_above(self, at: int) -> "NDArray[Any]":
        """The rows since the last total or heading."""
        start = max(at - _LONGEST_RUN, 0)
        [breaks] = (~self._counted[start:at]).nonzero()
        return self._numbers[start + (breaks[-1] + 1 if len(breaks) else 0) : at]


def _under(above: _Suspect, row: _Suspect) -> _Suspect:
    """A row takes the label of one above it that has no amount, unless it has a label itself.

    If the row has other words, the label may be only a heading, and so proves nothing.
    """
    if row.label:
        return row
    has_words = any(not is_value(text) and text not in above.line.texts for text in row.line.texts)
    is_described = has_words and not row.is_nameless
    return replace(
        row,
        label=above.label,
        has_label_above=True,
        is_plain=above.is_plain and not is_described,
        is_described=is_described,
    )


def has_total_label(line: Line) -> bool:
    return any(map(_PLAIN_LABEL.fullmatch, line.texts[:2]))


def _number(column: Column) -> str:
    value = re.sub(r"\bcell\b", column.source, column.value)
    return f"epoch({value})" if column.kind == "duration" else f"({value})::DOUBLE"


def _statistic(label: str) -> str:
    """The name of numpy's function for what a label such as Max: stands for."""
    text = label.strip(":： ").lower()
    return next((name for name, words in _STATISTICS.items() if re.fullmatch(words, text)), "")


def _decimals(number: float) -> int:
    return len(f"{number:.6f}".rstrip("0").partition(".")[2])
