"""Shows the library's log on stderr."""

from react_agent.cli.terminal import one_line, print_note


def show_log() -> None:
    """Say the library's notices, and Temporal's warnings without their tracebacks."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
            print_note(
                one_line(record.getMessage() + cause, 600),
                "yellow" if record.levelno > logging.INFO else None,
            )

    logging.getLogger("react_agent").setLevel(logging.INFO)
    for name in ("react_agent", "temporalio"):
        logging.getLogger(name).addHandler(Handler())
        logging.getLogger(name).propagate = False
