import contextlib
import gettext
import os
import subprocess
import sys
from unittest import mock

import pytest
from click.testing import CliRunner

from react_agent.cli import entry, saved
from tests.cli.helpers import CHINESE
from tests.helpers.common import Command


class InProcessCommand(Command):
    """Runs the command in the test's own process, which saves the time that one takes to start.

    Use `in_subprocess`, `start` or `on_terminal` for what belongs to a process: its terminal,
    signals, pipes, locale, imports and tracer.
    """

    in_subprocess = Command.__call__

    def __call__(self, *args, stdin=b"", env=None, cwd=None):
        saved.folder.cache_clear()
        with (
            contextlib.chdir(cwd or self.folder),
            mock.patch.dict(os.environ, env or {}),
            mock.patch.object(sys, "path", list(sys.path)),
            CliRunner().isolation(input=stdin) as (stdout, stderr, _both),
        ):
            status = entry.run([str(each) for each in args])
            sys.stderr.flush()
            out = stdout.getvalue().decode()
            err = stderr.getvalue().decode()
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(args, status, out, err)


@pytest.fixture
def command(tmp_path):
    return InProcessCommand(tmp_path)


@pytest.fixture
def in_chinese(monkeypatch):
    """A Chinese locale, with the catalogue turned on as it is when the command's process starts."""
    for name, value in CHINESE.items():
        monkeypatch.setenv(name, value)
    before = gettext.textdomain()
    entry.use_catalogue()
    yield
    gettext.textdomain(before)
