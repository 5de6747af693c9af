"""A peer's process. It takes tasks as JSON lines, and has the harness run the tools."""

import importlib
import json
import sys
from typing import Any


def send(**message: object) -> None:
    print(json.dumps(message, default=repr), file=sys.__stdout__, flush=True)


def call(name: str, args: dict[str, Any]) -> str:
    send(tool=name, args=args)
    outcome = json.loads(sys.stdin.readline())
    if "error" in outcome:
        raise ValueError(outcome["error"])
    return str(outcome["result"])


def serve(adapter: str, url: str) -> None:
    sys.stdout = sys.stderr  # what a peer prints is no message
    build = importlib.import_module(f"benchmarks.peers.{adapter}").build
    send(ready=True)
    for task in map(json.loads, sys.stdin):
        # Outside the `try`: a failure here is the adapter's, and must not count against the peer.
        ask = build(url, task["schemas"], call, task["steps"])
        try:
            send(answer=ask(task["question"], *task["history"]))
        except Exception as error:
            print(f"{adapter}: {error!r}", file=sys.stderr)
            send(raised=type(error).__name__)


if __name__ == "__main__":
    serve(*sys.argv[1:])
