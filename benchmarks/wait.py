"""Where the wait goes when the embedded model answers a one-tool question in a new process.

Usage: python -m benchmarks.wait [--model local:NAME] [--repeats 3]
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from statistics import median

from benchmarks.tables import table
from react_agent import Agent, Model, Tool
from react_agent.providers.model import backend_of
from react_agent.support.home import home
from react_agent.tools import calculator, get_time, weather

MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
PARTS = ("Loading", "Reading the prompts", "Writing", "In all")


def once(name: str) -> list[float]:
    start = time.monotonic()
    model = Model(name)
    backend = backend_of(model)
    backend.prepare()
    loaded = time.monotonic()
    writing = 0.0
    stream = backend.stream

    def timed(*args):
        nonlocal writing
        first = None
        for chunk in stream(*args):
            first = first or (chunk.text and time.monotonic())
            yield chunk
        writing += time.monotonic() - first

    backend.stream = timed
    offline = Tool.from_schema(weather.schema, lambda city: "Sunny.", read_only=True)
    result = Agent(model, tools=[calculator, get_time, offline]).run("What is 37593 * 67?")
    if "2518731" not in (result.answer or "").replace(",", ""):
        raise SystemExit(f"The run went wrong: {result}")
    end = time.monotonic()
    return [loaded - start, end - loaded - writing, writing, end - start]


def report(model: str, repeats: int) -> str:
    def measure(*, fresh: bool) -> list[float]:
        if fresh:
            shutil.rmtree(home() / "models" / "prompts", ignore_errors=True)
        command = [sys.executable, "-m", "benchmarks.wait", "--once", "--model", model]
        return json.loads(subprocess.check_output(command))

    rows = []
    for title, fresh in (("First time with these tools", True), ("After that", False)):
        columns = zip(*(measure(fresh=fresh) for _ in range(repeats)), strict=True)
        rows.append([title, *(f"{median(column):.1f} s" for column in columns)])
    return table(f"The wait for one tool: medians of {repeats}", ["", *PARTS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL, help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        print(json.dumps(once(options.model)))
    else:
        print(report(options.model, options.repeats))
