"""Writes to a terminal or a pipe, so that a model's or a tool's text cannot control it."""

import codecs
import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO

import click

from react_agent.errors import UsageError
from react_agent.run.result import ToolCall
from react_agent.support.language import phrase, system_reason

_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, except tab and line feed
    r"\u202a-\u202e\u2066-\u2069"  # marks that reorder text
    r"\ud800-\udfff]"  # lone surrogates
)


def escape_unencodable_output() -> None:
    codecs.register_error("as_json", _escape)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="as_json")


def _escape(error: UnicodeError) -> tuple[str, int]:
    """Spell out what the output's encoding lacks, in a way that keeps JSON valid."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def printable(text: str) -> str:
    """Replace each character that could control a terminal with a visible escape."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def as_json(data: Any, *, indent: int | None = None) -> str:
    return json.dumps(data, ensure_ascii=False, indent=indent)


def is_fancy(stream: TextIO) -> bool:
    """Say whether colour and animation may be used on this stream."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def is_terminal(stream: TextIO | None) -> bool:
    """A standard stream is None if the process was started with it closed."""
    return stream is not None and stream.isatty()


def can_ask() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def print_note(text: str, colour: str | None = None) -> None:
    """Write a line of commentary, to stderr."""
    text = printable(text)
    if colour and is_fancy(sys.stderr):
        text = click.style(text, dim=True) if colour == "dim" else click.style(text, fg=colour)
    with contextlib.suppress(OSError):  # A closed stderr must not end the run.
        print(text, file=sys.stderr, flush=True)


def print_result(text: str) -> None:
    """Write a result, to stdout. The escapes that `printable` makes are valid in JSON too."""
    try:
        print(printable(text), flush=True)
    except BrokenPipeError:
        raise  # The reader has gone, and click then exits without a message.
    except OSError as error:
        raise UsageError(phrase("Cannot write the output: {}.", system_reason(error))) from None


def describe_call(call: ToolCall) -> str:
    """The call is never shortened, because the user must see all that they approve."""
    return f"{call.tool} {as_json(call.args)}"


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep whatever tools and their child processes print out of the answer."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
