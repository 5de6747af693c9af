"""Time and memory of indexing and searching, as the input grows.

Usage: python -m benchmarks.documents [--documents 100 1000]
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import table
from tests.helpers.common import EXECUTABLE, answer, using
from tests.helpers.documents import observe, write_pdf, write_word
from tests.helpers.model_server import ModelServer

_random = random.Random(0)
# As in real text, a few words are in every passage and most are rare.
_WORDS = ["".join(chr(0x4E00 + _random.randrange(3000)) for _ in range(2)) for _ in range(30_000)]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


class Start(NamedTuple):
    seconds: float
    cpu_seconds: float  # with those of the readers' processes
    megabytes: int  # at the peak, in the largest process
    notices: str


def sentence(words: int) -> str:
    return "".join(_random.choices(_WORDS, cum_weights=_WEIGHTS, k=words)) + "。"


def start(folder: Path) -> Start:
    """Run one `ask --docs`."""
    with ModelServer([answer("ok")]) as server:
        began = time.monotonic()
        line = [EXECUTABLE, "Hi", "--docs", folder, *using(server)]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.PIPE,
        }
        process = subprocess.Popen(line, text=True, **pipes)
        notices = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and "Not searched" not in notices, notices
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Start(time.monotonic() - began, cpu_seconds, usage.ru_maxrss // 1024, notices)


def measure_index(folder: Path, count: int) -> list[str]:
    """Half are PDF and half Word. A page has 820 characters."""
    for number in range(count):
        pages = ["\n".join(sentence(20) for _ in range(20)) for _ in range(10)]
        if number % 2:
            write_pdf(folder / f"{number}.pdf", pages)
        else:
            write_word(folder / f"{number}.docx", {sentence(3): page for page in pages})
    first = start(folder)
    second = start(folder)
    assert "Indexing" not in second.notices, "files were read again"
    times = []
    for _ in range(100):
        began = time.monotonic()
        assert observe(folder, "search_files", query=sentence(6)).startswith("1. ")
        times.append(1000 * (time.monotonic() - began))
    searches = [f"{each:.0f} ms" for each in (statistics.median(times), sorted(times)[94])]
    costs = [f"{first.seconds:.1f} s", f"{first.cpu_seconds:.1f} s", f"{first.megabytes} MB"]
    return [f"{count:,}", *costs, f"{second.seconds:.1f} s", *searches]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="*", default=[100, 1000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REACT_AGENT_HOME"] = scratch
        rows = [
            measure_index(Path(tempfile.mkdtemp(dir=scratch)), count) for count in options.documents
        ]
        print(
            table(
                "Search",
                ["Documents", "First start", "CPU", "Memory", "Second start", "Search", "95th"],
                rows,
            )
        )


if __name__ == "__main__":
    main()
