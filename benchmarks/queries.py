"""Times `query_table` on large tables, the first time and from the cache."""

import argparse
import datetime
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import xlsxwriter

from benchmarks.tables import table
from react_agent.testing import tool_context
from react_agent.tools import query_table

HEADER = ("订单号", "日期", "地区", "产品", "数量", "金额")


def rows(count: int) -> Iterator[tuple[object, ...]]:
    for n in range(count):
        day = datetime.date(2026, n % 12 + 1, n % 28 + 1)
        yield n + 1, day, "华东", f"产品{n % 99}", n % 50, n % 9973 / 4


def write(path: Path, count: int) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="gbk") as file:
            file.write(",".join(HEADER) + "\n")
            file.writelines(",".join(map(str, row)) + "\n" for row in rows(count))
        return
    options = {"default_date_format": "yyyy-mm-dd", "constant_memory": True}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for number, row in enumerate(rows(count), 1):
            sheet.write_row(number, 0, row)


def timed_sum(path: Path, count: int) -> str:
    began = time.monotonic()
    before = sum(os.times()[:4])
    context = tool_context(workdir=path.parent)
    result = query_table(path.name, "SELECT sum(金额) FROM t", context=context)
    seconds = f"{time.monotonic() - began:.2f} s ({sum(os.times()[:4]) - before:.2f} s)"
    assert 4 * Decimal(result.splitlines()[1]) == sum(n % 9973 for n in range(count)), result
    return seconds


def measure(folder: Path, ending: str, count: int) -> list[str]:
    path = folder / f"{count}.{ending}"
    write(path, count)
    times = [timed_sum(path, count) for _ in range(2)]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    return [ending, f"{count:,}", *times, f"{peak} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--formats", nargs="*", default=["csv", "xlsx"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REACT_AGENT_HOME"] = str(Path(scratch, "home"))
        results = [
            measure(Path(scratch), ending, count)
            for count in options.rows
            for ending in options.formats
        ]
    head = ["Format", "Rows", "First (CPU)", "Again (CPU)", "Peak memory so far"]
    print(table("A sum", head, results))


if __name__ == "__main__":
    main()
