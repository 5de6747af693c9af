"""Time and memory of reading a document's first page and a later one, as the document grows.

Usage: python -m benchmarks.reading [--pages 50 500]
"""

import argparse
import os
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import docx

from benchmarks.tables import table
from react_agent.tools.documents.formats import parts_of, processes
from tests.helpers.documents import observe, write_pdf

_PAGE_CHARACTERS = 820


def write(path: Path, count: int) -> None:
    letters = [chr(0x4E00 + number) for number in range(3000)]
    choices = random.Random(0).choices
    pages = [
        "\n".join("".join(choices(letters, k=40)) + "。" for _ in range(20)) for _ in range(count)
    ]
    if path.suffix == ".pdf":
        write_pdf(path, pages)
    else:
        document = docx.Document()
        end = document.add_paragraph()  # Adding at the end would take quadratic time.
        for number, page in enumerate(pages):
            end.insert_paragraph_before(f"第{number}章 总则")
            for line in page.splitlines():
                end.insert_paragraph_before(line)
        document.save(path)


def seconds_to_read(path: Path, offset: int) -> float:
    began = time.monotonic()
    text = observe(path.parent, "read_file", filename=path.name, offset=offset)
    assert "。" in text, text
    return time.monotonic() - began


def measure(path: Path, count: int) -> list[str]:
    """It runs in a new process, so that starting the reader counts and its memory is its own."""
    first = seconds_to_read(path, 0)
    later = seconds_to_read(path, _PAGE_CHARACTERS * (count - 5))
    copy = path.rename(path.with_stem("copy"))  # which the cache does not know
    began = time.monotonic()
    list(parts_of(copy))
    whole = time.monotonic() - began
    processes._stop_idle()
    reader = resource.getrusage(resource.RUSAGE_CHILDREN)
    times = [first, later, whole, reader.ru_utime + reader.ru_stime]
    return [
        f"{count:,} pages, {path.suffix}",
        *(f"{each:.2f} s" for each in times),
        f"{reader.ru_maxrss // 1024} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="*", default=[50, 500])
    counts = parser.parse_args().pages
    rows = []
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, pool:
        os.environ["REACT_AGENT_HOME"] = scratch
        for suffix in (".docx", ".pdf"):
            for count in counts:
                path = Path(scratch, f"{count}{suffix}")
                pool.submit(write, path, count).result()
                rows.append(pool.submit(measure, path, count).result())
    columns = ["File", "First page", "A late page", "All of it", "Reader's CPU", "Reader's memory"]
    print(table("Reading", columns, rows))


if __name__ == "__main__":
    main()
