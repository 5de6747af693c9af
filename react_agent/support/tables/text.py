"""A text file's lines, in whatever encoding it has, and their cells."""

import codecs
import contextlib
import csv
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.files import detect_file
from react_agent.support.language import say
from react_agent.support.tables.cells import MAX_COLUMNS, MAX_ROW, Line, as_text, peek, too_long

ONE_COLUMN = "\x1f"  # the delimiter of a single column, in which a comma is part of the cell
USUAL_DELIMITERS = (ONE_COLUMN, ",", ";", "\t")
_DELIMITERS = (*USUAL_DELIMITERS, "|", "，", "；")
_UNDECODED = re.compile("[\udc80-\udcff]")


class TextFile:
    """`other_fix` is the caller's remedy for a wrong encoding, besides saving the file anew."""

    def __init__(self, path: Path, encoding: str | None = None, other_fix: str = "") -> None:
        self._path, self._other_fix = path, other_fix
        if encoding is None:
            with path.open("rb") as file:
                found = detect_file(file, within=sys.maxsize)
            if not found:
                raise UsageError(
                    say("It is not text in a known encoding. Save it as UTF-8{}.", other_fix)
                )
            encoding = found.name
        try:
            "".encode(encoding)
        except LookupError:
            raise UsageError(
                say("There is no encoding {!r:.40}. Try utf-8, gbk or big5.", encoding)
            ) from None
        self.encoding = codecs.lookup(encoding).name

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Give numbered lines with Unix ends. A damaged byte is an error."""
        advice = say(
            "is not valid {}. Mend it and save the file as UTF-8{}.", self.encoding, self._other_fix
        )
        with self._path.open(encoding=self.encoding, errors="surrogateescape") as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, MAX_ROW + 1), ""), 1):
                    if len(line) > MAX_ROW:
                        raise too_long(say("Line {}", number))
                    if _UNDECODED.search(line):
                        raise UsageError(say("Line {} {}", number, advice))
                    # Files joined on Windows have byte-order marks inside, and Ctrl-Z at the end.
                    yield number, line.lstrip("\ufeff").removesuffix("\x1a")
            except UnicodeError:
                raise UsageError(say("Part of it {}", advice)) from None

    def save_as_utf8(self, path: Path) -> None:
        with self._path.open(encoding=self.encoding) as file, path.open("wb") as copy:
            while block := file.read(1 << 20):
                copy.write(block.replace("\ufeff", "").removesuffix("\x1a").encode())


def samples_of(file: TextFile) -> dict[str, list[Line]]:
    """The first rows, as each delimiter would split them."""
    start, _ = peek(file, count=10_000)
    return {each: peek(split_lines(start, each, lenient=True))[0] for each in _DELIMITERS}


def no_wider_than(header: Line, lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.number > header.number and any(map(as_text, line.cells[len(header.cells) :])):
            raise UsageError(
                say(
                    "Line {} has {} cells, but the header has {}: {!r:.200}. "
                    "Put double quotes around a cell that holds the separator.",
                    line.number,
                    len(line.cells),
                    len(header.cells),
                    line.cells,
                )
            )
        yield line


def split_lines(
    file: Iterable[tuple[int, str]], delimiter: str, *, lenient: bool = False
) -> Iterator[Line]:
    """The rows that are not blank. csv's leniency would let a stray quote swallow later rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    unread, size = iter(file), 0
    again: deque[tuple[int, str]] = deque()  # lines that a stray quote took, to be read again
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read

    def feed() -> Iterator[str]:
        nonlocal size
        while numbered := again.popleft() if again else next(unread, None):
            size = len(numbered[1]) + (size if taken else 0)
            taken.append(numbered)
            if size > MAX_ROW:
                raise csv.Error
            yield numbered[1]

    while True:
        try:
            for cells in _split(feed(), delimiter):
                if (line := Line(taken[0][0], cells[: MAX_COLUMNS + 1])).texts:
                    yield line
                taken.clear()
            return
        except csv.Error:
            (number, text), *rest = taken
            if text.count('"') % 2 and not lenient:
                raise UsageError(
                    say(
                        "Line {} opens a quote that is not closed properly: {!r:.80}. "
                        'Close it within {:,} characters, and write a quote inside quotes as "".',
                        number,
                        text.strip(),
                        MAX_ROW,
                    )
                ) from None
            again.extendleft(reversed(rest))
            taken.clear()
            yield Line(number, _split_as_typed(text, delimiter)[: MAX_COLUMNS + 1])


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split_as_typed(text: str, delimiter: str) -> list[str]:
    """Split a line with spaces after a closing quote, or quotes as text: "Hello" in French?"""
    with contextlib.suppress(csv.Error):
        return next(_split([re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', text)], delimiter))
    return text.rstrip("\n").split(delimiter)
