"""Asks the questions through the command, and prints a line for each.

Usage: python -m benchmarks.office [the command's options, such as -m local]

An answer is right if it states the value and its file is among the sources. A table's must come by
SQL.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.office.files import write_folder
from react_agent.evals.matching import states
from tests.helpers.common import EXECUTABLE


def ask(task: dict, folder: Path) -> dict:
    began = time.monotonic()
    line = [EXECUTABLE, task["question"], "--docs", folder, "--json", "--no-store", *sys.argv[1:]]
    result = json.loads(subprocess.run(line, input=b"", capture_output=True).stdout)
    steps, files = (
        result.get("steps", []),
        list(dict.fromkeys(each["file"] for each in result.get("sources", []))),
    )
    by_sql = any(step["tool"] == "query_table" and step["outcome"] == "ok" for step in steps)
    is_sourced = task["file"] in files and (by_sql or task["kind"] != "table")
    return {
        "right": states(result["answer"] or "", task["answer"]) and is_sourced,
        "file_is_first": files[:1] == [task["file"]],
        "seconds": round(time.monotonic() - began),
        "task": task,
        "answer": result["answer"] or result["status"],
        "calls": [[step["tool"], step["args"], step["outcome"]] for step in steps],
    }


def main() -> None:
    lines = Path(__file__).with_name("questions.jsonl").read_text("utf-8").splitlines()
    right = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder))
        for line in lines:
            attempt = ask(json.loads(line), Path(folder))
            right[attempt["task"]["set"]].append(attempt["right"])
            print(json.dumps(attempt, ensure_ascii=False), flush=True)
    for name, marks in right.items():
        print(f"{name}: {sum(marks)} of {len(marks)} right")


if __name__ == "__main__":
    main()
