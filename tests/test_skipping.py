"""What the suite does on a machine without Chromium, PostgreSQL and Temporal."""

import os
import subprocess
import sys

from tests.helpers.common import ROOT

FILES = ["tests/server/page", "tests/store/test_sessions.py", "tests/temporal/test_tls.py"]


def run_without_programs(empty_folder, *options):
    env = os.environ | {"PATH": str(empty_folder), "CI": "1"}
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "needs_program"]
    return subprocess.run(
        [*words, *options, *FILES], cwd=ROOT, env=env, capture_output=True, text=True
    )


def test_a_test_is_selected_and_skipped_by_its_fixtures(tmp_path):
    done = run_without_programs(tmp_path)
    assert done.returncode == 0, done.stdout
    assert "chromium is not on PATH" in done.stdout
    assert "PostgreSQL's initdb is not on PATH" in done.stdout
    assert "temporal is not on PATH" in done.stdout


def test_a_skip_can_be_made_a_failure(tmp_path):
    done = run_without_programs(tmp_path, "--no-skips")
    assert done.returncode == 1
    assert "temporal is not on PATH (a failure under --no-skips)" in done.stdout
