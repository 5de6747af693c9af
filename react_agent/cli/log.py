"""Shows the log on stderr, with secrets masked."""

import logging
import traceback

from react_agent.cli.terminal import print_note
from react_agent.support.secrets import mask
from react_agent.support.text import one_line
from react_agent.toolkit.observation import describe_failure


class _StderrHandler(logging.Handler):
    shows_exceptions = False  # Each takes one line.
    shows_tracebacks = False

    def emit(self, record: logging.LogRecord) -> None:
        message, error = record.getMessage(), record.exc_info and record.exc_info[1]
        if error and not (self.shows_exceptions or self.shows_tracebacks):
            return
        if error and (cause := describe_failure(error)) not in message:
            message = f"{message}: {cause}"
        print_note(
            one_line(mask(message), 600), "yellow" if record.levelno > logging.INFO else None
        )
        if error and self.shows_tracebacks:
            print_note(
                record.exc_text or mask("".join(traceback.format_exception(error))).rstrip(), "dim"
            )


_handler = _StderrHandler()


def capture_log(verbose: bool, name: str = "react_agent") -> None:
    """Send a logger's records only to our handler, even if a tool's module sets up logging of its own."""
    _handler.shows_tracebacks |= verbose
    logging.getLogger(name).addHandler(_handler)
    logging.getLogger(name).propagate = False


def show_log() -> None:
    """Also show notices, exceptions and Temporal's warnings. This is for commands that show no steps."""
    _handler.shows_exceptions = True
    logging.getLogger("react_agent").setLevel(logging.INFO)
    if not _handler.shows_tracebacks:  # Only --verbose shows a line for each request and call.
        logging.getLogger("react_agent.steps").setLevel(logging.WARNING)
    capture_log(verbose=False, name="temporalio")
