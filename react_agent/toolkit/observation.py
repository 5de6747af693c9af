"""Turns what a tool returns or raises into text for the model. Only the log gets a traceback."""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from react_agent.support.language import phrase
from react_agent.support.secrets import mask
from react_agent.toolkit.schema import BadArguments, problem

_LONGEST_FAILURE = 1000  # characters
_log = logging.getLogger("react_agent")


def as_text(result: object) -> str:
    """Text as it is, data as JSON, and anything else as it prints. This never raises."""
    for render in (_render, str):
        with suppress(Exception):
            # This joins surrogate pairs, and replaces the lone halves that UTF-8 cannot hold.
            return render(result).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return f"<{type(result).__name__}>"


def _render(result: object) -> str:
    if result is None:
        return "Done."
    if type(result) is str:
        return result
    if isinstance(result, bytes | bytearray | memoryview):
        raw = bytes(result)
        if b"\0" not in raw:
            with suppress(UnicodeDecodeError):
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
    # An error from a subprocess or a server often quotes a traceback. Its last line is the point.
    before, quoted, rest = message.partition("Traceback (most recent call last)")
    if quoted:
        message = before + rest.strip().rpartition("\n")[2]
    text = f"{type(error).__name__}: {message}".rstrip(": ")
    # The last cut comes after masking, since half of a secret would not be recognised.
    masked = mask(text[: 2 * _LONGEST_FAILURE])
    return masked[:_LONGEST_FAILURE]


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
        reason = mask(as_text(error)[: 2 * _LONGEST_FAILURE]) or type(error).__name__
        raise BadArguments(problem((), reason)) from error


def log_failure(what: str, error: BaseException) -> None:
    # With no handler, Python would print the traceback in programs that never asked for a log.
    if not (_log.hasHandlers() and _log.isEnabledFor(logging.WARNING)):
        return
    record = _log.makeRecord(
        name=_log.name,
        level=logging.WARNING,
        fn=__file__,
        lno=0,
        msg=phrase("{} raised {}", what, describe_failure(error)),
        args=(),
        exc_info=(type(error), error, error.__traceback__),
    )
    # A formatter prints this text, and so does not write an unmasked traceback of its own.
    record.exc_text = mask("".join(traceback.format_exception(error))).rstrip()
    _log.handle(record)
