"""The command ends with one of these statuses, or on a signal."""

import signal
from enum import IntEnum


class ExitStatus(IntEnum):
    ANSWERED = 0
    SERVICE_ERROR = 1
    USAGE = 2
    GAVE_UP = 3
    NEEDS_APPROVAL = 4
    NEEDS_INPUT = 4
    INTERRUPTED = 130


class Terminated(KeyboardInterrupt):
    """The process was told to end. As on Ctrl-C, child processes end and the run can resume."""


def raise_on_termination() -> None:
    """Make SIGTERM and SIGHUP raise `Terminated`, unless they are being ignored, as under nohup."""

    def terminate(*_: object) -> None:
        raise Terminated

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, terminate)
