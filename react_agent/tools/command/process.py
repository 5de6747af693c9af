"""Running a command under a supervisor process, which ends all that the command started."""

import asyncio
import contextlib
import marshal
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from react_agent.errors import ToolError
from react_agent.support.threads import in_thread
from react_agent.tools.command.environment import is_withheld

# With -I no module is imported from the working folder, and with -S it starts quickly.
_SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))


class CommandResult(NamedTuple):
    status: int | None  # None if the command was stopped
    start: bytes
    omitted: int  # the number of bytes of output between `start` and `end`
    end: bytes


async def run(command: str, workdir: Path, deadline: float) -> CommandResult:
    """An asyncio subprocess is not used, since cancelling it can kill the supervisor before it tidies up."""
    supervisor = _start(command, workdir, deadline)
    assert supervisor.stdin
    done = asyncio.wrap_future(in_thread(_collect, supervisor))
    try:
        await asyncio.shield(done)
    finally:
        with contextlib.suppress(OSError), supervisor.stdin:
            if not done.done():
                supervisor.stdin.write(b"\n")  # Closing is not enough if a fork of ours holds the pipe.
        await asyncio.shield(done)
    if supervisor.returncode:
        raise ToolError("The process that watched the command was lost, so its outcome is unknown.")
    return CommandResult(*marshal.loads(done.result()))


def _start(command: str, workdir: Path, deadline: float) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [*_SUPERVISOR, str(deadline), command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=workdir,
            env={name: value for name, value in os.environ.items() if not is_withheld(name, value)},
            start_new_session=True,  # A signal to our whole group must leave it alive to tidy up.
        )
    except OSError as error:
        raise ToolError(f"Cannot start the command: {error.strerror}.") from None


def _collect(supervisor: subprocess.Popen[bytes]) -> bytes:
    assert supervisor.stdout
    with supervisor.stdout:
        result = supervisor.stdout.read()
    supervisor.wait()
    return result
