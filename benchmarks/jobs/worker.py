"""An agent's process. It takes jobs as lines of JSON, and gives a line for each."""

import contextlib
import importlib
import json
import sys

from benchmarks.jobs.jobs import JOBS


def serve(adapter: str) -> None:
    ask = importlib.import_module(f"benchmarks.jobs.{adapter}").ask
    for task in map(json.loads, sys.stdin):
        with contextlib.chdir(task["folder"]), contextlib.redirect_stdout(sys.stderr):
            try:
                ending = {"answer": ask(JOBS[task["job"]], task["url"], task["pages_at_once"])}
            except Exception as error:
                ending = {"error": repr(error)}
        print(json.dumps(ending), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
