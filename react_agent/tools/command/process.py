"""Runs a command under a supervisor process, which ends all that the command started."""

import asyncio
import contextlib
import marshal
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.secrets import is_secret_name
from react_agent.support.threads import in_thread

# With -I no module is imported from the working folder, and with -S it starts quickly.
_SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
_SECRET_VALUE = re.compile(
    r"""
      :// [^/\s]+ @                                                   # https://user:secret@host
    | [?&;] [\w-]* (key|token|secret|password|pwd|sig|signature) =    # ?api_key=secret
    | ^\s* (sk- | tvly- | bce-v3/ | bearer[ ]) \S{8}                  # sk-12345678
    | PRIVATE[ ]KEY-----                                              # a PEM file's text
    """,
    re.IGNORECASE | re.VERBOSE,
)
# These only sound secret, and ssh and git fail without them.
_HARMLESS_NAME = re.compile(r"SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+")


class CommandResult(NamedTuple):
    status: int | None  # None if the command was stopped
    start: bytes
    omitted: int  # the number of bytes of output between `start` and `end`
    end: bytes


async def run(command: str, workdir: Path, deadline: float) -> CommandResult:
    """Run the command until it ends, the deadline passes or the task is cancelled."""
    environment = {
        name: value for name, value in os.environ.items() if not _is_withheld(name, value)
    }
    # Cancelling an asyncio subprocess could kill the supervisor before it has tidied up.
    try:
        supervisor = subprocess.Popen(
            [*_SUPERVISOR, str(deadline), command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=workdir,
            env=environment,
            start_new_session=True,  # A signal to our whole group must leave it alive to tidy up.
        )
    except OSError as error:
        raise ToolError(say("Cannot start the command: {}.", error.strerror)) from None
    assert supervisor.stdin
    stop = supervisor.stdin
    supervisor.stdin = None  # `communicate` would close it, which stops the command.
    done = asyncio.wrap_future(in_thread(supervisor.communicate))
    try:
        await asyncio.shield(done)
    finally:
        with contextlib.suppress(OSError), stop:
            if not done.done():
                stop.write(b"\n")  # Closing is not enough if a fork of ours holds the pipe.
        await asyncio.shield(done)
    if supervisor.returncode:
        raise ToolError(
            say("The process that watched the command was lost, so its outcome is unknown.")
        )
    report, _ = done.result()
    return CommandResult(*marshal.loads(report))


def _is_withheld(name: str, value: str) -> bool:
    """Whether a variable looks secret, or is a setting of a vendor's SDK."""
    if _HARMLESS_NAME.fullmatch(name):
        return False
    is_sdk_setting = name.upper().startswith(("QIANFAN_", "DASHSCOPE_"))
    return is_sdk_setting or is_secret_name(name) or bool(_SECRET_VALUE.search(value))
