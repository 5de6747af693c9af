"""Many runs against a service that fails in a fifth of its requests.

Usage: python -m benchmarks.soak [--runs 2000] [--seed 1]

Half of the runs use the sync driver and half the async one, eight at a time, all journalled. The
server has a process of its own, so the memory, threads and open files are the agent's alone.
It needs Linux's /proc.
"""

import argparse
import asyncio
import collections
import multiprocessing
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from react_agent import Agent, AgentError, Limits, Model
from react_agent.tools import calculator
from tests.helpers.common import action, answer
from tests.helpers.model_server import Failure, ModelServer, Raw, Reply

ROUNDS = 10
AT_ONCE = 8
FAULTS = {
    "429": lambda text, cut: Failure(429, headers={"Retry-After": "0"}),
    "500": lambda text, cut: Failure(500),
    "reset before the reply": lambda text, cut: Raw(status=None, fault="reset"),
    "reset": lambda text, cut: Reply(text, fault="reset", after=cut),
    "drop": lambda text, cut: Reply(text, fault="drop", after=cut),
    "stall": lambda text, cut: Reply(text, fault="stall", after=cut),
    "no finish reason": lambda text, cut: Reply(text, finish=None, after=cut),
    "token cap": lambda text, cut: Reply(text, finish="length", after=cut),
    "invented result": lambda text, cut: f"{text}\nObservation: 0\nThought: Done.\nFinal Answer: 0",
    "no decision": lambda text, cut: "Thought: Let me think.",
}


def serve(seed, pipe):
    """A model that works out a * b + c in two calls. Its faults depend only on the seed."""
    asked = collections.Counter()
    faults = []

    def script(body):
        texts = [message["content"] for message in body["messages"]]
        a, b, c = texts[1].split()[1:4]
        results = [text.split()[1] for text in texts if text.startswith("Observation:")]
        if len(results) == 2:
            text = answer(f"The result is {results[1]}.")
        else:  # a bare input, which a cut would leave readable and wrong
            expression = f"{results[0]} + {c}" if results else f"{a} * {b}"
            text = action("calculator").replace("{}", expression)
        asked[texts[1]] += 1
        chance = random.Random(f"{seed} {texts[1]} {asked[texts[1]]}")
        if chance.random() >= 0.2:
            return text
        name = chance.choice(list(FAULTS))
        faults.append(name)
        return FAULTS[name](text, chance.randrange(1, len(text)))

    with ModelServer(script) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send((len(server.requests), len(faults)))


def verdict(numbers, outcome):
    if isinstance(outcome, BaseException):
        if not isinstance(outcome, AgentError):
            raise outcome
        return "error"
    if outcome.answer is None:
        return f"gave up ({outcome.reason})"
    a, b, c = numbers
    return "right" if outcome.answer == f"The result is {a * b + c}." else "WRONG"


def resources():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    files = len(list(Path("/proc/self/fd").iterdir()))
    return f"{int(status['VmRSS'].split()[0]) / 1024:8.1f} {int(status['Threads']):8} {files:6}"


def run_round(agent, tasks):
    questions = [" ".join(map(str, numbers)) for numbers in tasks]
    half = len(questions) // 2

    async def run_async():
        slots = asyncio.Semaphore(AT_ONCE)

        async def one(question):
            async with slots:
                return await agent.arun(question)

        return await asyncio.gather(*map(one, questions[half:]), return_exceptions=True)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        futures = [pool.submit(agent.run, question) for question in questions[:half]]
    outcomes = [future.exception() or future.result() for future in futures]
    outcomes += asyncio.run(run_async())
    return map(verdict, tasks, outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(options.seed, theirs), daemon=True).start()
    model = Model("openai:m", base_url=ours.recv(), timeout=1)
    chance = random.Random(options.seed)
    verdicts = collections.Counter()
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(
            model, tools=[calculator], limits=Limits(seconds=60), store=Path(folder, "runs.db")
        )
        print("    runs   RSS MB  threads  files")
        for _ in range(ROUNDS):
            tasks = [
                [chance.randrange(100, 99999) for _ in "abc"] for _ in range(options.runs // ROUNDS)
            ]
            verdicts.update(run_round(agent, tasks))
            print(f"{verdicts.total():8} {resources()}", flush=True)
    ours.send("stop")
    requests, faults = ours.recv()
    seconds = time.monotonic() - start
    print(f"{requests} requests, {faults} with a fault, in {seconds:.0f} s: {dict(verdicts)}")
    sys.exit(bool(verdicts["WRONG"] or verdicts["gave up (time_limit)"]))


if __name__ == "__main__":
    main()
