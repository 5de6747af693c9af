"""Running a command, and telling its result. A supervisor process ends all that the command started."""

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
from react_agent.support.files import decode
from react_agent.support.secrets import is_secret_name
from react_agent.support.text import estimate_tokens, head, tail
from react_agent.support.threads import in_thread

# With -I no module is imported from the working folder, and with -S it starts quickly.
_SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
_SECRET_VALUE = re.compile(
    r"://[^/\s]+@|[?&;][\w-]*(key|token|secret|password|pwd|sig|signature)="  # in an address
    r"|^\s*(sk-|tvly-|bce-v3/|bearer )\S{8}|PRIVATE KEY-----",
    re.IGNORECASE,
)
# These only sound secret, and ssh and git fail without them.
_HARMLESS_NAME = re.compile(r"SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+")
_GAP = "\n[The middle of {} bytes is omitted.]\n"


class CommandResult(NamedTuple):
    status: int | None  # None if the command was stopped
    start: bytes
    omitted: int  # the number of bytes of output between `start` and `end`
    end: bytes


async def run(command: str, workdir: Path, deadline: float) -> CommandResult:
    """An asyncio subprocess is not used, since cancelling it can kill the supervisor before it tidies up."""
    try:
        supervisor = subprocess.Popen(
            [*_SUPERVISOR, str(deadline), command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=workdir,
            env={
                name: value for name, value in os.environ.items() if not _is_withheld(name, value)
            },
            start_new_session=True,  # A signal to our whole group must leave it alive to tidy up.
        )
    except OSError as error:
        raise ToolError(f"Cannot start the command: {error.strerror}.") from None
    assert supervisor.stdin
    stop, supervisor.stdin = (
        supervisor.stdin,
        None,
    )  # `communicate` would close it, which stops the command.
    done = asyncio.wrap_future(in_thread(supervisor.communicate))
    try:
        await asyncio.shield(done)
    finally:
        with contextlib.suppress(OSError), stop:
            if not done.done():
                stop.write(b"\n")  # Closing is not enough if a fork of ours holds the pipe.
        await asyncio.shield(done)
    if supervisor.returncode:
        raise ToolError("The process that watched the command was lost, so its outcome is unknown.")
    return CommandResult(*marshal.loads(done.result()[0]))


def _is_withheld(name: str, value: str) -> bool:
    """Whether a variable looks secret, or is a setting of a vendor's SDK."""
    if _HARMLESS_NAME.fullmatch(name):
        return False
    is_sdk_setting = name.upper().startswith(("QIANFAN_", "DASHSCOPE_"))
    return is_sdk_setting or is_secret_name(name) or bool(_SECRET_VALUE.search(value))


def describe(result: CommandResult, seconds: float, room: int) -> str:
    if result.status is None:
        ending = f"Killed at the time limit, after {seconds:.1f} seconds. Output so far:"
    elif result.status < 0:
        ending = f"Killed by signal {-result.status}."
    else:
        ending = f"Exit status {result.status}."
    output = _excerpt(result, room - estimate_tokens(f"{ending}\n"))
    return f"{ending}\n{output or '(No output.)'}"


def _excerpt(result: CommandResult, room: int) -> str:
    if result.omitted:
        # The cuts may have fallen inside characters, so drop the broken lines unless they are all there is.
        start = _text(result.start.rpartition(b"\n")[0] or result.start)
        end = _text(result.end.partition(b"\n")[2] or result.end)
    else:
        start = end = _text(result.start + result.end)
        if estimate_tokens(start) <= room:
            return start
    gap = _GAP.format(len(result.start) + result.omitted + len(result.end))
    half = (room - estimate_tokens(gap)) // 2
    return head(start, half) + gap + tail(end, half)


def _text(data: bytes) -> str:
    return _decode(data).replace("\r\n", "\n").replace("\0", "\n").rstrip("\n")


def _decode(data: bytes) -> str:
    if b"\0" in data:  # This is UTF-16, names from `find -print0`, or no text at all.
        return decode(data) or data.decode(errors="replace")
    for encoding in ("utf-8", "gb2312"):
        with contextlib.suppress(UnicodeError):
            return data.decode(encoding)
    # Each program in a command line may print in an encoding of its own.
    return "".join(
        decode(line) or line.decode(errors="replace") for line in data.splitlines(keepends=True)
    )
