"""Whether cost grows no faster than the job: python -m benchmarks.growth

The model is a script in this process, with a context of 8,000 tokens, so each request is about
as long as the last. Times are this process's CPU time, but for the program's start.
"""

import itertools
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

from react_agent import Agent, Limits, tool
from react_agent.providers.backend import Message
from react_agent.testing import FakeModel
from react_agent.tools import run_python

CONTEXT = 8000


@tool(read_only=True)
def page(number: int) -> str:
    """Read a page."""
    return f"Page {number}.\n" + "A line of the page, with some words in it.\n" * 40


def long_run(steps: int, folder: Path) -> None:
    numbers = itertools.count(1)

    def reply(messages: list[Message]) -> str:
        model.requests.clear()  # The script's own log is not the agent's memory.
        number = next(numbers)
        return f"Action: page\nAction Input: {number}" if number < steps else "Final Answer: Done."

    model = FakeModel(reply, context=CONTEXT)
    agent = Agent(model, tools=[page], limits=Limits(steps=steps), store=folder / "steps.db")
    assert len(agent.run("Read them all.").steps) == steps - 1


def seconds_and_megabytes(steps: int, folder: Path) -> tuple[float, float]:
    start = time.process_time()
    long_run(steps, folder)
    seconds = time.process_time() - start
    tracemalloc.start()
    long_run(steps, folder)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def turn_milliseconds(folder: Path) -> tuple[float, float]:
    """The medians of a session's turns 91 to 110, and 981 to 1,000."""
    model = FakeModel(lambda _: "Final Answer: " + "Some words. " * 200, context=CONTEXT)
    agent = Agent(model, store=folder / "session.db")
    times = []
    for number in range(1000):
        start = time.process_time()
        agent.run(f"Question {number}?", session="long")
        times.append(1000 * (time.process_time() - start))
        model.requests.clear()
    return statistics.median(times[90:110]), statistics.median(times[-20:])


def first_call_milliseconds() -> float:
    """By the clock, from the model's reply to the start of the program's first call."""
    moments = []

    def mark() -> None:
        """Note the time."""
        moments.append(time.perf_counter())

    def reply(messages: list[Message]) -> str:
        mark()
        program = "Action: run_python\nAction Input:\n```python\nmark()\n```"
        return program if len(messages) == 2 else "Final Answer: Done."

    Agent(FakeModel(reply), tools=[mark, run_python]).run("Go.")
    return 1000 * (moments[1] - moments[0])


def main() -> None:
    first, *later = (first_call_milliseconds() for _ in range(11))
    print(f"A program's first call: {first:.0f} ms in a new process, then", end=" ")
    print(f"{statistics.median(later):.0f} ms")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        long_run(20, folder)
        for steps in (100, 1000):
            seconds, megabytes = seconds_and_megabytes(steps, folder)
            print(f"{steps} steps: {seconds:.2f} s, {megabytes:.1f} MB")
        early, late = turn_milliseconds(folder)
        print(f"A session's turn 100: {early:.1f} ms. Turn 1,000: {late:.1f} ms")


if __name__ == "__main__":
    main()
