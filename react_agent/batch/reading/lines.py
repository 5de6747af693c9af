"""A text file's lines, in whatever encoding it has."""

import codecs
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from react_agent.batch.reading.columns import MAX_ROW, too_long
from react_agent.errors import UsageError
from react_agent.support.files import detect_file

_UNDECODED = re.compile("[\udc80-\udcff]")


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        if encoding is None:
            with path.open("rb") as file:
                found = detect_file(file, within=sys.maxsize)
            if not found:
                raise UsageError("It is not text in a known encoding. Save it as UTF-8, or give --encoding.")
            encoding = found.name
        try:
            "".encode(encoding)
        except LookupError:
            raise UsageError(f"There is no encoding {encoding!r:.40}. Try utf-8, gbk or big5.") from None
        self.encoding = codecs.lookup(encoding).name

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Give numbered lines with Unix ends. A damaged byte is an error: it would change a question."""
        advice = f"is not valid {self.encoding}. Mend it and save the file as UTF-8, or give --encoding."
        with self._path.open(encoding=self.encoding, errors="surrogateescape") as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, MAX_ROW + 1), ""), 1):
                    if len(line) > MAX_ROW:
                        raise too_long(f"Line {number}")
                    if _UNDECODED.search(line):
                        raise UsageError(f"Line {number} {advice}")
                    # Joining files on Windows leaves byte-order marks inside, and Ctrl-Z at the end.
                    yield number, line.lstrip("\ufeff").removesuffix("\x1a")
            except UnicodeError:
                raise UsageError(f"Part of it {advice}") from None
