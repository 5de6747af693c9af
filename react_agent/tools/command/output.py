"""Tells the model how a command ended, and as much of its output as fits."""

import contextlib

from react_agent.support.files import decode
from react_agent.support.language import say, to_say
from react_agent.support.text import estimate_tokens, head, tail
from react_agent.tools.command.process import CommandResult

_GAP = to_say("\n[The middle of {} bytes is omitted.]\n")


def describe(result: CommandResult, seconds: float, room: int) -> str:
    if result.status is None:
        ending = say("Killed at the time limit, after {:.1f} seconds. Output so far:", seconds)
    elif result.status < 0:
        ending = say("Killed by signal {}.", -result.status)
    else:
        ending = say("Exit status {}.", result.status)
    output = _excerpt(result, room - estimate_tokens(f"{ending}\n")) or say("(No output.)")
    return f"{ending}\n{output}"


def _excerpt(result: CommandResult, room: int) -> str:
    if result.omitted:
        # A cut may have split a character, so the cut lines go, unless they are all there is.
        start = _text(result.start.rpartition(b"\n")[0] or result.start)
        end = _text(result.end.partition(b"\n")[2] or result.end)
    else:
        start = end = _text(result.start + result.end)
        if estimate_tokens(start) <= room:
            return start
    gap = say(_GAP, len(result.start) + result.omitted + len(result.end))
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
