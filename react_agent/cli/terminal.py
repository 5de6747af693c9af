"""Writes to a terminal or a pipe, in such a way that a model's or a tool's text cannot control it."""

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
from react_agent.usage import Usage


def escape_unencodable_output() -> None:
    codecs.register_error("as_json", _escape)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="as_json")


def _escape(error: UnicodeError) -> tuple[str, int]:
    """Spell out what the output's encoding lacks, in a way that keeps JSON valid."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


# These are the control characters except tab and line feed, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace each character that could control a terminal with a visible escape."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def as_json(data: Any, *, indent: int | None = None) -> str:
    return json.dumps(data, ensure_ascii=False, indent=indent)


def is_fancy(stream: TextIO) -> bool:
    """Say whether colour and animation may be used on this stream."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def can_ask() -> bool:
    return os.isatty(0) and os.isatty(2)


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
        raise UsageError(f"Cannot write the output: {error.strerror}.") from None


def describe_call(call: ToolCall) -> str:
    """The call is never shortened, because the user must see all that they approve."""
    return f"{call.tool} {as_json(call.args)}"


def describe_tokens(total: int, cached: int) -> str:
    return f"{total:,} tokens" + (f", {cached:,} of them from the server's cache" if cached else "")


def describe_usage(usage: Usage) -> str:
    tokens = describe_tokens(usage.total_tokens, usage.cached_tokens)
    return f"Used: {usage.requests} requests, {'about ' if usage.estimated else ''}{tokens}"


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
