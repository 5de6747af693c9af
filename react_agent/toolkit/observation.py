"""Turning whatever a tool returns or raises into text for the model. A traceback goes only to the log."""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from react_agent.support.secrets import mask
from react_agent.toolkit.schema import BadArguments, problem

_LONGEST_FAILURE = 1000  # characters
_log = logging.getLogger("react_agent")


def as_text(result: object) -> str:
    """Text as it is, data as JSON, and anything else as it prints. This never raises."""
    for render in (_render, str):
        with suppress(Exception):
            # The round trip joins surrogate pairs, and replaces the lone halves that UTF-8 cannot hold.
            return render(result).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return f"<{type(result).__name__}>"


def _render(result: object) -> str:
    if result is None:
        return "Done."
    if type(result) is str:
        return result
    if isinstance(result, bytes | bytearray | memoryview):
        with suppress(UnicodeDecodeError):
            if b"\0" not in (raw := bytes(result)):
                return raw.decode()
        return f"<{len(raw)} bytes of binary data>"
    from pydantic_core import to_jsonable_python

    data = to_jsonable_python(result, by_alias=False, fallback=_simplify)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _simplify(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # numpy's arrays and numbers


def describe_failure(error: BaseException) -> str:
    """The error's type and message, short and with secrets masked."""
    message = as_text(error)
    # Errors from subprocesses and remote calls often quote a traceback, whose last line is the point.
    before, quoted, rest = message.partition("Traceback (most recent call last)")
    if quoted:
        message = before + rest.strip().rpartition("\n")[2]
    # The last cut comes after masking, since half of a secret would not be recognised.
    return mask(f"{type(error).__name__}: {message}".rstrip(": ")[: 2 * _LONGEST_FAILURE])[
        :_LONGEST_FAILURE
    ]


@contextmanager
def blaming_arguments(validator: str) -> Iterator[None]:
    """Turn whatever a user's validator raises into `BadArguments`."""
    try:
        yield
    except BadArguments:
        raise
    except RecursionError as error:
        raise BadArguments(problem((), "nested too deeply")) from error
    except (Exception, SystemExit) as error:
        log_failure(validator, error)
        raise BadArguments(
            problem((), mask(as_text(error)[:2000]) or type(error).__name__)
        ) from error


def log_failure(what: str, error: BaseException) -> None:
    # With no handler, Python would print the traceback in programs that never asked for a log.
    if not (_log.hasHandlers() and _log.isEnabledFor(logging.WARNING)):
        return
    message, details = (
        f"{what} raised {describe_failure(error)}",
        (type(error), error, error.__traceback__),
    )
    record = _log.makeRecord(_log.name, logging.WARNING, __file__, 0, message, (), details)
    record.exc_text = mask(
        "".join(traceback.format_exception(error))
    ).rstrip()  # formatters print this
    _log.handle(record)
