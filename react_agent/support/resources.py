"""What a process with many runs needs from the system."""

import contextlib
import sys


def allow_many_files() -> None:
    """Each run holds two sockets and a lock, and the usual allowance is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(OSError, ValueError):
            if 0 <= soft < 10_000:
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(10_000, hard) if hard >= 0 else 10_000, hard))
