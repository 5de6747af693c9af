"""When a user's function raises, the model is told in a line and the developer gets the traceback."""

import logging
import traceback

from react_agent.support.secrets import mask
from react_agent.toolkit.observation import as_text

_LONGEST = 1000  # characters
_log = logging.getLogger("react_agent")


def describe_failure(error: BaseException) -> str:
    """The error's type and message, short and with secrets masked."""
    message = as_text(error)
    # Errors from subprocesses and remote calls often quote a traceback, whose last line is the point.
    before, quoted, rest = message.partition("Traceback (most recent call last)")
    if quoted:
        message = before + rest.strip().rpartition("\n")[2]
    # The last cut comes after masking, since half of a secret would not be recognised.
    return mask(f"{type(error).__name__}: {message}".rstrip(": ")[: 2 * _LONGEST])[:_LONGEST]


def log_failure(what: str, error: BaseException) -> None:
    # With no handler, Python would print the traceback in programs that never asked for a log.
    if not (_log.hasHandlers() and _log.isEnabledFor(logging.WARNING)):
        return
    message, details = f"{what} raised {describe_failure(error)}", (type(error), error, error.__traceback__)
    record = _log.makeRecord(_log.name, logging.WARNING, __file__, 0, message, (), details)
    record.exc_text = mask("".join(traceback.format_exception(error))).rstrip()  # formatters print this
    _log.handle(record)
