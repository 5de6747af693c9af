"""The system's limit on open files, which a process with many runs can reach."""

import contextlib
import errno
import os
import sys

TOO_MANY_FILES = (
    "This process has reached its limit of open files. Run fewer at once (--concurrency or --max-runs), "
    "or raise the limit with `ulimit -n`."
)


def allow_many_files() -> None:
    """Raise the limit, which is often 256 or 1,024. Each run holds two sockets and a lock file."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(OSError, ValueError):
            if 0 <= soft < 10_000:
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(10_000, hard) if hard >= 0 else 10_000, hard))


def is_out_of_files(error: Exception) -> bool:
    """Whether the limit caused an error. SQLite does not say why it cannot open a file, so we try one."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as failure:
        error = failure
    return getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE)
