"""A text file's lines, in whatever encoding it has."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.files import detect_file

_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each with its number and a Unix line end. A damaged byte is an error: it would change a question."""
    with path.open("rb") as file:
        if not (encoding := detect_file(file, within=sys.maxsize)):
            raise UsageError("It is not text in a known encoding. Save it as UTF-8.")
        file.seek(len(encoding.mark))
        with io.TextIOWrapper(file, encoding.name, "surrogateescape") as text:
            advice = f"is not valid {encoding.name}. Mend it, and save the file as UTF-8."
            try:
                for number, line in enumerate(text, 1):
                    if _UNDECODED.search(line):
                        raise UsageError(f"Line {number} {advice}")
                    # Joining files on Windows leaves marks in the middle, and Ctrl-Z at the end.
                    yield number, line.lstrip("\ufeff").removesuffix("\x1a")
            except UnicodeError:
                raise UsageError(f"Part of it {advice}") from None
