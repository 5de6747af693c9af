"""Reads the names and values in a `.env` file. `environment.py` decides which are used."""

import io
import re
import sys
from gettext import gettext as _
from pathlib import Path

from react_agent.cli.terminal import print_note
from react_agent.support.files import read_settings

_NAME = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)


def read_env_file(path: Path) -> dict[str, str]:
    """No ${VARIABLE} is expanded, since that could copy a key into an address."""
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for line in parse_stream(io.StringIO(read_settings(path))):
        if line.key is None and not line.error:  # a comment
            continue
        fault = _fault_in(line.key, None if line.error else line.value)
        if fault:
            # The line itself may hold a key, so only its number is shown.
            text = line.original.string
            blank_lines_before = len(text) - len(text.lstrip("\n"))
            number = line.original.line + blank_lines_before
            print_note(_("Ignoring line {} of .env: {}").format(number, fault), "yellow")
        elif line.value and line.value.strip():
            values[str(line.key)] = line.value.strip()
    return values


def _fault_in(name: str | None, value: str | None) -> str | None:
    if value is None or "\0" in value or not _NAME.fullmatch(name or ""):
        return _("it is not NAME=value.")
    if not all(char.encode(sys.getfilesystemencoding(), "ignore") for char in value):
        return _("this locale cannot hold it. Set PYTHONUTF8=1.")
    return None
