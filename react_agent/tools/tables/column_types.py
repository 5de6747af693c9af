"""Works out what a column holds, and gives SQL that reads it. `cell` stands for the text."""

import re
from collections import Counter
from dataclasses import dataclass, field

from react_agent.tools.tables.grid import Grid, literal

_BLANKS = ("-", "--", "—", "——", "–", "/", "N/A", "n/a", "NA", "NULL", "null", "NaN", "nan", "None")
_IS_BLANK = f"cell IN {(*_BLANKS, '#N/A', '无')}"
_PLAIN = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
_ID = r"0\d+|\d{16,}"  # It has a leading zero, or more digits than a spreadsheet keeps.
_MAY_HOLD_VALUE = (
    "^=|[0-9０-９]|^[一二两三四五六七八九十百千万壹贰叁肆伍陆柒捌玖拾佰仟零]+[元圆]?整?$"
)
_SPACES = " \u00a0\u202f"
_SCALES = {"%": "0.01", "‰": "0.001", "千": "1000", "万": "10000", "亿": "100000000"}
_CURRENCIES = {"¥": "[¥￥元]|RMB|CNY", "$": r"\$|USD", "€": "€|EUR", "£": "£|GBP"}
_AMOUNT = re.compile(
    r"""
    [-+−(（]? (?P<before> [A-Z]{3} | [A-Z]{0,2}[^\w\s.,(+−-] )? \s? [-+−(]?   # -$ or USD
    \.? \d [\d.,'’\s]* (?:[eE][-+]?\d+)?                                     # 1,250.50
    [%‰千万亿]? \s? (?P<after> [^\d\s)）-]{0,6} ) [-)）]?                      # 万元 or kg
    """,
    re.VERBOSE,
)
_FULL_WIDTH = "translate(cell, '０１２３４５６７８９．，－＋％（）−–', '0123456789.,-+%()--')"
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日")
_NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%b %d %Y")
_CLOCKS = (" %H:%M", " %H:%M:%S", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATE = re.compile(
    r"""(?: \d{4} [-/.年] \d\d? [-/.月] \d\d?            # 2026-01-05
          | \d\d? [-/.] \d\d? [-/.] (?:19|20)\d\d       # 5/1/2026
          | \d\d? / \d\d? / \d\d \b                     # 5/1/26
          | \d\d? [ -] [A-Za-z]{3,9} [ -] \d\d          # 5 Jan 2026
          | [A-Za-z]{3,9} [ ] \d\d? ,? [ ] \d{4} )      # Jan 5, 2026
    """,
    re.VERBOSE,
)
_STANDARD_DATE = r"^\d{4}-\d\d-\d\d($|[T ][0-9:.]+($|[Z+-]))"
_DURATION = r"-?\d+:[0-5]\d(:[0-5]\d)?"


@dataclass
class Column:
    """A column with a `kind` has a `value`, which is NULL where a cell is not of that kind."""

    source: str  # its name in the grid
    name: str = ""
    kind: str = ""  # number, date or duration. Text has none.
    value: str = "cell"
    # When a query gets the value and not the text: "always", "ordered" (when it compares, sorts or
    # calculates with the column) or "calculated".
    typed: str = "always"
    other_value: str = ""  # by a second fair reading
    readings: list[str] = field(default_factory=list)  # the words for the first and the second
    finer_value: str = ""  # It also holds the totals, which may have more decimal places.
    unit: str = ""
    words: list[str] = field(default_factory=list)  # some cells with no digit, such as TBD
    unread: list[str] = field(default_factory=list)  # some that may hold a value: "about 500"
    is_merged: bool = False
    may_repeat: bool = False  # A blank could mean "the same as above".

    @property
    def is_unread(self) -> str:
        return f"({self.value}) ISNULL AND regexp_matches(cell, '{_MAY_HOLD_VALUE}')"


class Typer:
    """Types the columns of `rows`, which is SQL for some lines of the grid."""

    def __init__(self, grid: Grid, rows: str) -> None:
        self._grid = grid
        self._rows = rows

    def columns(self, numbers: list[int]) -> list[Column]:
        columns = [self._column(number) for number in numbers]
        # Numbers whose own column does not show the decimal mark follow the table's other cells,
        # but only where their own form agrees: 38,40 may be a list, so it decides nothing.
        for column in columns:
            if (
                column.kind == "number"
                and column.other_value
                and self._marks_agree(column, columns)
            ):
                column.other_value = ""
        return columns

    def _marks_agree(self, column: Column, columns: list[Column]) -> bool:
        """Whether another column proves the first reading, or nothing speaks for the second."""
        is_comma = "," in column.readings[0]
        sure = [each for each in columns if each.kind == "number" and not each.other_value]
        has_point = any(self._any(each.source, r"\D*[\d,]+\.(\d\d?|\d{4,})\D*") for each in sure)
        has_comma = any(self._any(each.source, r"\D*[\d.]+,(\d\d?|\d{4,})\D*") for each in sure)
        is_comma_grouping = is_comma and self._grid.delimiter in ("", ",")
        return not has_comma and (has_point or is_comma_grouping)

    def _cells(self, source: str) -> str:
        return f"(FROM (SELECT {source} AS cell FROM {self._rows}) WHERE NOT {_IS_BLANK})"

    def _any(self, source: str, pattern: str) -> bool:
        return bool(self._examples(source, f"regexp_full_match(cell, {literal(pattern)})", 1))

    def _examples(self, source: str, where: str, limit: int = 3) -> list[str]:
        found = self._grid.rows(f"FROM {self._cells(source)} WHERE {where} LIMIT {limit}")
        return [cell for (cell,) in found]

    def _counts(self, source: str, *tests: str) -> tuple[int, ...]:
        counts = ", ".join(f"count(*) FILTER ({test})" for test in tests)
        return self._grid.rows(f"SELECT {counts} FROM {self._cells(source)}")[0]

    def _column(self, number: int) -> Column:
        column = Column(f"c{number}")
        sample = self._examples(column.source, "regexp_matches(cell, '^=|[0-9０-９]')", 300)
        has_formulas = any(number in dict(cells) for cells in self._grid.facts.unsaved.values())
        sample = [cell for cell in sample if not cell.startswith("=")]
        if 2 * sum(bool(_DATE.match(cell)) for cell in sample) > len(sample):
            self._as_dates(column, sample)
        elif 2 * sum(bool(re.fullmatch(_DURATION, cell)) for cell in sample) > len(sample):
            column.kind = "duration"
            column.typed = "ordered"
            column.value = f"if(regexp_full_match(cell, '{_DURATION}'), cell, NULL)::INTERVAL"
        elif has_formulas or any(map(_AMOUNT.fullmatch, sample)):
            all_fit = self._as_numbers(column, sample, number in self._grid.stated_fractions)
            if all_fit:
                return column
        if column.kind:
            self._find_misfits(column)
        return column

    def _find_misfits(self, column: Column) -> None:
        misfit = f"({column.value}) ISNULL"
        count, misfits = self._counts(column.source, "true", misfit)
        if not misfits:
            return
        column.unread = self._examples(column.source, column.is_unread)
        words = self._examples(column.source, f"{misfit} AND NOT ({column.is_unread})", 1000)
        column.words = list(dict.fromkeys(words))[:20]
        if 2 * misfits > count and not any(cell.startswith("=") for cell in column.unread):
            is_sparse = not column.unread and len(column.words) < 3  # as when most are TBD
            column.typed = "ordered" if is_sparse else "calculated"
        elif column.unread and column.typed == "always":
            column.typed = "ordered"

    def _as_dates(self, column: Column, sample: list[str]) -> None:
        column.kind = "date"
        has_clock = bool(self._examples(column.source, "contains(cell, ':')", 1))
        kind = "TIMESTAMP" if has_clock else "DATE"
        year = "%y" if any(re.match(r"\d\d?\W\w+\W\d\d\b", cell) for cell in sample) else "%Y"

        def read_as(*orders: str) -> str:
            days = [*_YEAR_FIRST, *_NAMED_MONTH]
            days += [order.replace("/", mark) + year for order in orders for mark in "/-."]
            if year == "%y":
                days = ["%d-%b-%y", "%d %b %y", *days[-3:]]
            forms = [day + clock for day in days for clock in ("", *(_CLOCKS if has_clock else ()))]
            # Most dates are in the standard form, which is read fastest. An offset is left off.
            standard = (
                "cell" if not has_clock else r"regexp_replace(cell, '(:[0-9.]+)[Z+-].*', '\1')"
            )
            return (
                f"CASE WHEN regexp_matches(cell, '{_STANDARD_DATE}') "
                f"THEN try_cast({standard} AS {kind}) ELSE try_strptime(cell, {forms})::{kind} END"
            )

        month_first = read_as("%m/%d/")
        day_first = read_as("%d/%m/")
        column.value = day_first
        if not self._any(column.source, r"\d\d?[-/.]\d\d?[-/.].*"):
            return
        by_month, by_day, differing = self._counts(
            column.source,
            f"({month_first}) NOTNULL",
            f"({day_first}) NOTNULL",
            f"({month_first}) <> ({day_first})",
        )
        if by_month > by_day:
            column.value = month_first
        elif by_month == by_day and differing and not any("." in cell[:3] for cell in sample):
            column.other_value = month_first
            column.readings = ["day first", "month first"]

    def _as_numbers(self, column: Column, sample: list[str], is_point_stated: bool) -> bool:
        """Returns whether it is known that every cell fits."""
        count, plain, ids, pointed, in_doubt = self._counts(
            column.source,
            "true",
            f"regexp_full_match(cell, '{_PLAIN}')",
            f"regexp_full_match(cell, '{_ID}')",
            "contains(cell, '.')",
            r"regexp_full_match(cell, '-?[1-9]\d{0,2}\.\d{3}')",
        )
        if ids:
            return True
        column.kind = "number"
        if plain == count and (is_point_stated or not pointed or in_doubt < pointed):
            column.value = _cast("cell", self._scale(column.source, ".") if pointed else 0)
            if pointed:
                self._keep_codes(column)
            return True
        column.unit = _usual_unit(sample)
        if column.unit and column.unit not in _CURRENCIES:
            column.typed = "ordered" if column.unit.isupper() else "calculated"
        point, comma = (self._reading(column, mark) for mark in ".,")
        by_point, by_comma, differing = self._counts(
            column.source, f"({point}) NOTNULL", f"({comma}) NOTNULL", f"({point}) <> ({comma})"
        )
        column.value = comma if by_comma > by_point and not is_point_stated else point
        if by_point == by_comma and differing and not is_point_stated:
            [example] = self._examples(column.source, f"({point}) <> ({comma})", 1)
            column.other_value = comma
            column.readings = _two_readings(example)
        return False

    def _scale(self, source: str, mark: str) -> int:
        fraction = f"len(regexp_extract(cell, '[{mark}]([0-9]+)', 1))"
        [(scale,)] = self._grid.rows(f"SELECT max({fraction}) FROM {self._cells(source)}")
        return int(scale or 0)

    def _reading(self, column: Column, mark: str) -> str:
        """SQL for cells such as 1,250.50, ¥-80, (12.00) for a loss, 1 250,5 €, 1.2万 or 15%."""
        group = "[{}{}’']".format("," if mark == "." else ".", _SPACES)
        whole = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}|0|[1-9]\d{{0,14}}"
        number = rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
        unit = _CURRENCIES.get(column.unit, re.escape(column.unit))
        space = f"[{_SPACES}]?"
        amount = f"(({unit}){space})?[-+(]?{space}{number}{space}[%‰千万亿]?{space}({unit})?"
        fits = literal(rf"[-+(]?{space}{amount}[-)]?")
        text = _FULL_WIDTH
        digits = f"regexp_extract({text}, {literal(number)})"
        digits = f"replace(regexp_replace({digits}, {literal(group)}, '', 'g'), ',', '.')"
        has_exponent = self._any(column.source, r".*\d[eE][-+]?\d.*")
        scale = 99 if has_exponent else self._scale(column.source, mark)
        value = _cast(digits, scale)
        if self._any(column.source, ".*[%％‰千万亿].*"):
            cases = " ".join(f"WHEN contains({text}, '{k}') THEN {v}" for k, v in _SCALES.items())
            value += f" * CASE {cases} ELSE 1 END"
        is_negative = rf"regexp_matches({text}, '^[^0-9]*[-(]|-$')"
        signed = f"{value} * if({is_negative}, -1, 1)"
        return f"CASE WHEN regexp_full_match({text}, {fits}) THEN {signed} END"

    def _keep_codes(self, column: Column) -> None:
        """Months and versions such as 2025.10 are not numbers: their last zero counts."""
        if not self._any(column.source, r".*\.[1-9]\d*0"):
            return
        cells = self._cells(column.source)
        [(are_months, lengths, has_cents, collide)] = self._grid.rows(
            rf"""SELECT bool_and(regexp_full_match(cell, '(19|20)\d\d\.(0?[1-9]|1[0-2])')),
            count(DISTINCT len(split_part(cell, '.', 2))) FILTER (contains(cell, '.')),
            bool_or(contains(cell, '.0') AND NOT suffix(cell, '.0')),
            count(DISTINCT cell) FILTER (suffix(cell, '.1') OR suffix(cell, '.10'))
              > count(DISTINCT cell::DOUBLE) FILTER (suffix(cell, '.1') OR suffix(cell, '.10'))
            FROM {cells}"""
        )
        is_stated = not self._grid.delimiter  # A workbook's own numbers never end in a zero.
        counts_to_ten = lengths > 1 and not has_cents and self._any(column.source, r".*\.10")
        if are_months or (collide and counts_to_ten):
            column.typed = "calculated"
        elif is_stated or counts_to_ten:
            column.typed = "ordered"


def _cast(text: str, scale: int) -> str:
    """Decimals keep a sum of money exact. They cannot hold the long fractions of a measurement."""
    if not scale:
        return f"try_cast({text} AS BIGINT)"
    if scale > 6:
        return f"try_cast({text} AS DOUBLE)"
    wide = f"DECIMAL(38, {scale})"
    return f"coalesce(try_cast({text} AS DECIMAL(18, {scale}))::{wide}, try_cast({text} AS {wide}))"


def _usual_unit(sample: list[str]) -> str:
    """The currency or unit that most cells have. A cell with another is not read."""
    units: Counter[str] = Counter()
    for amount in filter(None, map(_AMOUNT.fullmatch, sample)):
        unit = amount["before"] or amount["after"]
        signs = [sign for sign, forms in _CURRENCIES.items() if re.fullmatch(forms, unit)]
        units[signs[0] if signs else unit] += 1
    currencies = [unit for unit, _ in units.most_common() if unit in _CURRENCIES]
    usual = currencies or [unit for unit, count in units.items() if 2 * count > len(sample)]
    return usual[0] if usual and usual[0] != "％" else ""


def _two_readings(example: str) -> list[str]:
    """The words for reading a cell such as 1.250 with a decimal point, and with a decimal comma."""
    [(whole, mark, rest)] = re.findall(r"(\d+)([.,．，])(\d+)", example)[:1]
    small = f"{whole}{mark}{rest} is {float(f'{whole}.{rest}'):g}"
    large = f"{whole}{mark}{rest} is {whole}{rest}"
    return [small, large] if mark in ".．" else [large, small]
