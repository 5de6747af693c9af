"""Reads what is piped to `ask`: text for the question, or a large table to attach."""

import csv
import io
import re
import shutil
import sys
import tempfile
import threading
from gettext import gettext as _
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from react_agent.cli.attachments import storage
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.run.limits import MAX_QUESTION
from react_agent.support.files import decode
from react_agent.support.language import phrase, system_reason
from react_agent.support.text import estimate_tokens

_MAX_BYTES = 4 * MAX_QUESTION  # A character takes up to four bytes.
_MOST_TABLE_TOKENS = 4000  # A smaller table stays in the question.
_ROWS_JUDGED = 200
_MOST_TITLES = 5  # lines above a table's header
_FIGURE = re.compile(r"\s*[-+(¥$€£]?\d[\d,.]*[%)]?\s*")
_COLUMN_NAME = re.compile(r"[^\d{\[\n][^\n]{0,60}")


def read_piped(*, may_be_table: bool, kept: bool) -> str | Path:
    """The piped text, or the file to which a large table was saved."""
    data = _read_start()
    if not data:  # Decoding it would only slow the start.
        return ""
    text = decode(data)
    if text and may_be_table and find_spec("duckdb") and _is_large_table(text):
        return _saved(data, kept=kept)
    if len(data) > _MAX_BYTES:
        raise UsageError(
            _(
                "The piped input is over the limit of {:,} characters. "
                "Save it, and attach the file with -f."
            ).format(MAX_QUESTION)
        )
    if text is None:
        raise UsageError(_("The piped input is not text. To attach a file, use -f."))
    return text.replace("\r\n", "\n").strip("\n")


def _read_start() -> bytes:
    if not sys.stdin or sys.stdin.isatty():
        return b""
    waiting = _("Waiting for piped input to end. If there is none, add </dev/null.")
    hint = threading.Timer(3, print_note, [waiting, "dim"])
    hint.daemon = True
    hint.start()
    try:
        return sys.stdin.buffer.read(_MAX_BYTES + 1)
    except OSError:  # Under nohup, stdin cannot be read.
        return b""
    finally:
        hint.cancel()


def _is_large_table(text: str) -> bool:
    if estimate_tokens(text) <= _MOST_TABLE_TOKENS:
        return False
    return any(_is_table(text, delimiter) for delimiter in ",\t;|")


def _is_table(text: str, delimiter: str) -> bool:
    """Its rows are equally wide, and it has a header or a column of figures, as a log has not."""
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        rows = list(islice(filter(None, reader), _ROWS_JUDGED))
    except csv.Error:
        return False
    width = len(rows[len(rows) // 2]) if len(rows) > 2 * _MOST_TITLES else 0
    even = [row for row in rows if len(row) == width]
    if width < 2 or len(rows) - len(even) > _MOST_TITLES or text.lstrip().startswith(("{", "[")):
        return False
    header, *body = even
    has_header = all(_COLUMN_NAME.fullmatch(name) for name in header)
    figures = (sum(bool(_FIGURE.fullmatch(row[at])) for row in body) for at in range(width))
    return has_header or max(figures) > 0.9 * len(body)


def _saved(start: bytes, *, kept: bool) -> Path:
    try:
        path = Path(tempfile.mkdtemp(dir=storage(kept=kept)), "stdin.csv")
        with path.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(sys.stdin.buffer, file)
    except OSError as error:
        raise UsageError(phrase("Cannot save the piped table: {}.", system_reason(error))) from None
    return path
