"""The benchmarks still start. Nothing here installs, downloads or times anything."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted((ROOT / "benchmarks").glob("*.py"))

pytestmark = pytest.mark.skipif(not SCRIPTS, reason="the source distribution has no benchmarks")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_starts(script):
    module = f"benchmarks.{script.stem}"
    if re.search(
        r"^(import argparse|@script|@click)", script.read_text(encoding="utf-8"), re.MULTILINE
    ):
        assert "usage:" in python("-m", module, "--help").lower()
    else:
        assert python("-c", f"import {module}") == ""


def test_our_side_of_the_cost_benchmark_runs():
    command = [sys.executable, "-m", "benchmarks.workloads.model"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as model:
        url = model.stdout.readline().strip()
        assert "step_ms" in python("-m", "benchmarks.workloads.run", "steps", url)


def test_we_finish_the_four_scripted_jobs():
    program = (
        "from benchmarks.jobs.running import OURS, outcomes_of\n"
        "print([outcome.failure for outcome in outcomes_of(OURS, most_pages=1).values()])"
    )
    assert python("-c", program).strip() == str([""] * 4)
