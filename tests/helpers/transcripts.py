"""Replays a `.console` file of examples/: commands after `$ `, each followed by what it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers.common import ROOT

EXAMPLES = ROOT / "examples"

# What the reader types at a prompt. A terminal echoes it, and a pipe does not.
_TYPED = re.compile(r"(?<=\[y/N\] )\w+\n")
# The last column but one of `react-agent eval`.
_SECONDS = re.compile(r" +\d+\.\d(?=  all$)", re.MULTILINE)


def environment(model, **more):
    """This Python's, with a scripted server as the model."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    settings = {"REACT_AGENT_MODEL": "openai:m", "OPENAI_BASE_URL": model.url}
    return os.environ | {"PATH": path, "COLUMNS": "80"} | settings | more


def shell(command, folder, env, typed=""):
    return subprocess.run(
        command, shell=True, cwd=folder, env=env, input=typed, text=True, capture_output=True
    )


def replay(transcript, folder, env):
    """Run each command in the folder, and check that it prints what the transcript shows."""
    before, *entries = re.split(r"^\$ ", transcript, flags=re.MULTILINE)
    assert entries and not before
    for entry in entries:
        command, _, shown = entry.partition("\n")
        done = shell(command, folder, env, typed="".join(_TYPED.findall(shown)))
        assert done.returncode == 0, done.stdout + done.stderr
        expected = _SECONDS.sub("", _TYPED.sub("", shown))
        assert _SECONDS.sub("", done.stdout) == expected, f"{command} printed:\n{done.stdout}"
