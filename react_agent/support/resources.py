"""The system's limit on open files, which a process with many runs can reach."""

import contextlib
import errno
import logging
import os
import sys
from pathlib import Path

from react_agent.support.language import phrase

if sys.platform != "win32":
    import resource

TOO_MANY_FILES = phrase(
    "This process has reached its limit of open files. "
    "Run fewer at once (--concurrency or --max-runs), or raise the limit with `ulimit -n`."
)
_FILES_PER_RUN = 4  # two sockets, a lock file, and a file for its tool
_SPARE_FILES = 24  # for the databases, the output and imports
_MANY_FILES = 10_000


def allow_many_files() -> None:
    """Raise the limit, which is often 256 or 1,024."""
    if sys.platform == "win32":
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)  # A negative one means no limit.
    wanted = _MANY_FILES if hard < 0 else min(_MANY_FILES, hard)
    if 0 <= soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def within_file_limit(runs: int) -> int:
    """How many of so many runs can go at once within the limit. It warns if that is fewer."""
    if sys.platform == "win32":
        return runs
    limit = os.sysconf("SC_OPEN_MAX")
    if limit < 0:
        return runs
    in_use = len(list(Path("/dev/fd").glob("*")))
    possible = max(1, (limit - in_use - _SPARE_FILES) // _FILES_PER_RUN)
    if possible < runs:
        logging.getLogger("react_agent").warning(
            phrase(
                "This process's limit of {} open files allows {} runs at once, which is used in "
                "place of {}. For more, raise the limit with `ulimit -n`.",
                limit,
                possible,
                runs,
            )
        )
    return min(runs, possible)


def is_out_of_files(error: BaseException) -> bool:
    """Whether the limit caused an error.

    SQLite and httpx do not say why they cannot open something, so this checks whether the process
    is still close to the limit. Some files will have been closed since the error.
    """
    with contextlib.ExitStack() as opened:
        try:
            for _ in range(_FILES_PER_RUN):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        except OSError as failure:
            error = failure
    return getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE)
