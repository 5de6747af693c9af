"""Prepares Office charts for anydoc, which pairs labels with values by their order alone."""

from datetime import date, timedelta

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.package import (
    Element,
    Package,
    attribute,
    child,
    local_name,
    new,
)

_DAY_ZERO = date(1899, 12, 30)
_DAY_ZERO_OF_1904 = date(1904, 1, 1)


def prepare_charts(package: Package) -> None:
    for root in package.roots("chart"):
        if local_name(root) == "chartSpace":
            _prepare(root)


def _prepare(root: Element) -> None:
    setting = child(root, "date1904")
    is_1904 = setting is not None and attribute(setting) not in ("0", "false")
    day_zero = _DAY_ZERO_OF_1904 if is_1904 else _DAY_ZERO
    every_series = list(root.iter("{*}ser"))
    values_by_row = [_values_by_row(series, day_zero) for series in every_series]
    rows = sorted({row for values in values_by_row for row in values})
    for series, values in zip(every_series, values_by_row, strict=True):
        for old in list(series.iterchildren("{*}cat", "{*}val")):
            series.remove(old)
        series.append(_column(series, "cat", [label for _, label in rows]))
        series.append(_column(series, "val", [values.get(row, "") for row in rows]))
    title = child(root, "chart/title")
    words = "" if title is None else "".join(title.itertext("{*}t", "{*}v")).strip()
    heading = f"[Chart] {words}" if rows else not_read(f"a chart {words}")
    root.insert(0, new(root, "title", heading))


def _values_by_row(series: Element, day_zero: date) -> dict[tuple[int, str], str]:
    """A row is a position and its label. A point with no value is missing from the file."""
    labels: dict[int, str] = {}
    for axis in series.iterchildren("{*}cat", "{*}xVal"):
        levels = [_points(level) for level in axis.iter("{*}lvl")] or [_points(axis)]
        has_dates = "yy" in axis.findtext(".//{*}formatCode", "").lower()
        groups = [""] * len(levels)  # An outer label, such as a year, holds until the next one.
        for position in sorted(levels[0]):
            groups = [each.get(position, last) for each, last in zip(levels, groups, strict=True)]
            label = " ".join(reversed(groups))
            is_date = has_dates and label.isdecimal() and len(label) < 6
            labels[position] = str(day_zero + timedelta(int(label))) if is_date else label
    return {
        (position, labels.get(position, str(position + 1))): _as_shown(value)
        for axis in series.iterchildren("{*}val", "{*}yVal")
        for position, value in _points(axis).items()
    }


def _as_shown(value: str) -> str:
    """Office keeps 8.2 as 8.2000000000000011, and shows at most 15 digits."""
    try:
        return f"{float(value):.15g}"
    except ValueError:
        return value


def _points(element: Element) -> dict[int, str]:
    points = element.iter("{*}pt")
    return {int(attribute(each, "idx") or 0): each.findtext("{*}v", "") for each in points}


def _column(series: Element, name: str, texts: list[str]) -> Element:
    column = new(series, name)
    column.extend(new(series, "v", text) for text in texts)
    return column
