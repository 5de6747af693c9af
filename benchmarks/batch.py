"""Memory and throughput of `react-agent batch` as the file grows, on a scripted model.

Usage: python -m benchmarks.batch [--rows 10000 100000] [--format csv]
"""

import argparse
import contextlib
import csv
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import openpyxl

from benchmarks.tables import table
from benchmarks.workloads.model import ANSWER
from tests.helpers.batches import rows_in
from tests.helpers.common import EXECUTABLE, ROOT


@contextlib.contextmanager
def scripted_model() -> Iterator[list[str]]:
    """The command's options for an agent on it. A question takes two requests and one call."""
    line, pipe = [sys.executable, "-m", "benchmarks.workloads.model"], subprocess.PIPE
    with subprocess.Popen(line, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as model:
        url, tools = (
            model.stdout.readline().strip(),
            ROOT / "benchmarks" / "workloads" / "lookup.py",
        )
        yield ["-m", "openai:m", "--base-url", url, "-t", str(tools)]


def write_questions(path: Path, count: int, manner: str = "") -> None:
    rows = [
        ("id", "question"),
        *((n, f"Look up 1 keys {manner} for customer {n}.") for n in range(count)),
    ]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def check_answers(path: Path, count: int) -> None:
    if [(int(row["id"]), row["answer"]) for row in rows_in(path)] != [
        (n, ANSWER) for n in range(count)
    ]:
        sys.exit("A row was lost, doubled, out of order or wrong.")


def measure(agent: list[str], count: int, kind: str) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, output = folder / f"in.{kind}", folder / f"out.{kind}"
        write_questions(source, count)
        line = [
            sys.executable,
            "-m",
            "benchmarks.workloads.usage",
            EXECUTABLE,
            "batch",
            source,
            "-o",
            output,
            *agent,
        ]
        start = time.monotonic()
        used = json.loads(
            subprocess.check_output(line, cwd=ROOT, env=os.environ | {"REACT_AGENT_HOME": name})
        )
        seconds = time.monotonic() - start
        check_answers(output, count)
        with contextlib.closing(sqlite3.connect(folder / "runs.db")) as journal:
            starts = [
                row[0] for row in journal.execute("SELECT started FROM runs ORDER BY started")
            ]
        tenth = (count - 1) // 10
        rates = [tenth / (later - earlier) for earlier, later in pairwise(starts[::tenth])]
        stored = (folder / "runs.db").stat().st_size + Path(
            f"{output}.progress/rows.db"
        ).stat().st_size
    return [
        f"{count:,}",
        f"{used['process_mb']:.0f} MB",
        f"{count / seconds:.0f}",
        f"{rates[0]:.0f}, {rates[-1]:.0f}",
        f"{min(rates):.0f} to {max(rates):.0f}",
        f"{1000 * used['process_seconds'] / count:.1f} ms",
        f"{stored / count / 1000:.1f} kB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--format", choices=["csv", "xlsx"], default="csv")
    chosen = parser.parse_args()
    with scripted_model() as agent:
        rows = [measure(agent, count, chosen.format) for count in chosen.rows]
    head = [
        "Rows",
        "Peak memory",
        "Rows a second",
        "First and last tenth",
        "Any tenth",
        "CPU a row",
        "Disk a row",
    ]
    print(table(f"Batches, as {chosen.format}", head, rows))


if __name__ == "__main__":
    main()
