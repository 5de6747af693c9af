"""Shows the log on stderr, with secrets masked."""

import logging
import traceback

from react_agent.cli.terminal import print_note
from react_agent.support.language import localized
from react_agent.support.secrets import mask
from react_agent.support.text import one_line
from react_agent.toolkit.observation import describe_failure


class _StderrHandler(logging.Handler):
    shows_exceptions = False  # Each takes one line.
    shows_tracebacks = False

    def emit(self, record: logging.LogRecord) -> None:
        message = localized(record.msg)
        if record.args:
            message %= record.args
        error = record.exc_info[1] if record.exc_info else None
        if error:
            if not (self.shows_exceptions or self.shows_tracebacks):
                return
            cause = describe_failure(error)
            if cause not in message:
                message = f"{message}: {cause}"
        colour = "yellow" if record.levelno > logging.INFO else None
        print_note(one_line(mask(message), 600), colour)
        if error and self.shows_tracebacks:
            details = record.exc_text or mask("".join(traceback.format_exception(error)))
            print_note(details.rstrip(), "dim")


_handler = _StderrHandler()


def capture_log(*, verbose: bool) -> None:
    """Show our warnings. If `verbose`, also tracebacks, and each request, retry and call."""
    _handler.shows_exceptions = False
    _handler.shows_tracebacks = verbose
    logging.getLogger("react_agent.steps").setLevel(logging.INFO if verbose else logging.WARNING)
    _take_over("react_agent")


def show_notices() -> None:
    """Also show notices, such as those of retries and of falling back."""
    logging.getLogger("react_agent").setLevel(logging.INFO)


def show_log() -> None:
    """Also show notices, exceptions and Temporal's warnings, for a command that shows no steps."""
    _handler.shows_exceptions = True
    show_notices()
    _take_over("temporalio")


def _take_over(name: str) -> None:
    """Send a logger's records only to our handler, even if a tool's module sets up logging."""
    logger = logging.getLogger(name)
    logger.addHandler(_handler)
    logger.propagate = False
