"""Matches a schema's regular expressions within a time limit, since some can take years."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from react_agent.toolkit.schema import BadArguments, quote

_SECONDS = 0.1  # for all the matches in one reply
_SECONDS_PER_CHARACTER = 1e-6  # more for a long text, which even a good pattern needs time to read
_LARGEST = 20_000  # parts of a pattern, with its counted repeats written out as the engine does
_PART = re.compile(
    r"""
    \\.                                       # an escape: \d
  | \[ (?: \\. | [^\]\\] )*+ \]               # a class: [a-z]
  | \{ (?P<count> \d++ ) (?:,\d*+)? \}        # a counted repeat: {2,5}
  | .
    """,
    re.VERBOSE | re.DOTALL,
)


class TooSlow(BadArguments):
    """A match ran out of time, so the value is refused."""


@dataclass
class _Allowance:
    seconds: float = _SECONDS


_shared: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def sharing_time_limit() -> Iterator[None]:
    """Give the matches in this block one limit together, or many slow values would add up."""
    token = _shared.set(_shared.get() or _Allowance())
    try:
        yield
    finally:
        _shared.reset(token)


def matches(pattern: object, text: str) -> bool | None:
    """Whether the pattern is found in the text. None means that the pattern itself is faulty."""
    import regex  # Few schemas have a pattern.

    if not isinstance(pattern, str) or _size(pattern) > _LARGEST:
        return None
    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError):
        return None
    allowance = _shared.get() or _Allowance()
    allowance.seconds += len(text) * _SECONDS_PER_CHARACTER
    start = time.thread_time()
    try:
        return bool(compiled.search(text, timeout=max(allowance.seconds, 0)))
    except TimeoutError:
        raise TooSlow(f"{quote(text)} could not be matched in time with {quote(pattern)}") from None
    finally:
        allowance.seconds -= time.thread_time() - start


def _size(pattern: str) -> int:
    """How many parts the pattern has once `(ab){3}` is written as `ababab`."""
    groups = [0]  # the size so far of each group that is open
    latest = 0  # the size of what a repeat would apply to
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            groups.append(0)
        elif part["count"]:
            groups[-1] += latest * int(part["count"][:9])
        else:
            latest = groups.pop() if part[0] == ")" and len(groups) > 1 else 1
            groups[-1] += latest
    return sum(groups)
