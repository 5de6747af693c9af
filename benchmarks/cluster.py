"""Throughput of one and of three Temporal workers, on a scripted model.

It needs Linux, and `temporal` on PATH.
Usage: python -m benchmarks.cluster [--rows 600]
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.batch import check_answers, scripted_model, write_questions
from benchmarks.tables import table
from tests.helpers.batches import column
from tests.helpers.cluster import PROGRAM, TemporalServer, running
from tests.helpers.common import Command, eventually

SLOTS = 8  # a worker's default concurrency


def cpu_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(agent: list[str], count: int, workers: int, *, slowly: bool) -> list[str]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        command, server = Command(folder), stack.enter_context(TemporalServer(folder))
        where = "--temporal", server.address
        serving = [
            stack.enter_context(running(command, "worker", *where, *agent)) for _ in range(workers)
        ]
        if not eventually(lambda: (folder / "log").read_text().count("Serving") == workers):
            sys.exit((folder / "log").read_text())
        write_questions(folder / "in.csv", count, "slowly" * slowly)

        def clocks() -> list[float]:
            ours = sum(cpu_seconds(worker.pid) for worker in serving)
            return [time.monotonic(), cpu_seconds(server.process.pid), ours, sum(os.times()[2:4])]

        before = clocks()
        command(
            "batch", "in.csv", "-o", "out.csv", "--concurrency", 2 * SLOTS * workers, *where
        ).check_returncode()
        seconds, *spent = (after - start for start, after in zip(before, clocks(), strict=True))
        check_answers(folder / "out.csv", count)
        events = server.history(column(folder / "out.csv", "run_id")[0]).events
    return [
        "1 s" if slowly else "No time",
        str(workers),
        f"{count / seconds:.1f}",
        *(f"{1000 * each / count:.0f} ms" for each in spent),
        f"{len(events)} events, {sum(event.ByteSize() for event in events) / 1000:.1f} kB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=600)
    count = parser.parse_args().rows
    if not PROGRAM:
        sys.exit("Put temporal on PATH. conda-forge has it as temporalio-cli.")
    with scripted_model() as agent:
        rows = [
            measure(agent, count, workers, slowly=slowly)
            for slowly in (True, False)
            for workers in (1, 3)
        ]
    head = [
        "A reply takes",
        "Workers",
        "Rows a second",
        "Server CPU",
        "Workers' CPU",
        "Batch's CPU",
        "History",
    ]
    print(table("Temporal (CPU and history are for one row)", head, rows))


if __name__ == "__main__":
    main()
