"""An export that has been read to its end and found sound, before any of it is imported."""

import io
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, NamedTuple

from react_agent.errors import UsageError
from react_agent.run.codec import dumps
from react_agent.store.archive.lines import ExportedRun, ListPart, Memory, read_line
from react_agent.store.journal import Journal
from react_agent.store.lists import digests_of, is_stored
from react_agent.support.files import Encoding, detect_file
from react_agent.support.language import phrase


class _Place(NamedTuple):
    turn: float  # In an older release's export, when the run started.
    offset: int
    session: str | None


class CheckedFile:
    """Its runs wait in `spool`, a temporary file, so that memory stays flat."""

    def __init__(self, journal: Journal, spool: IO[bytes], name: str) -> None:
        self.memories: list[Memory] = []
        self.warnings: list[str] = []
        self._journal = journal
        self._spool = spool
        self._name = name
        self._places: list[_Place] = []
        # By its digest, the offset of the line that has a list which later lines may go on from.
        self._lists: dict[str, int] = {}

    def read(self, source: IO[bytes]) -> None:
        has_more = False
        for number, text in enumerate(self._lines_of(source), 1):
            if not text.strip():
                continue
            try:
                # Files that were joined may each begin with a byte-order mark.
                text = text.removeprefix("\ufeff")
                line = read_line(text)
                if line.run:
                    self._add(line.run, text)
            except ValueError as error:
                raise self._refusal(phrase("Line {:,} cannot be used: {}", number, error)) from None
            self.memories += line.memories or []
            has_more = line.has_more
        if not (self._places or self.memories):
            self.warnings.append(phrase("There is nothing in {}. Did the export fail?", self._name))
        if has_more:
            self.warnings.append(
                phrase(
                    "The end of the export is missing from {}, and with it the memories and the "
                    "latest runs. To add them, import the whole export.",
                    self._name,
                )
            )

    def runs(self) -> Iterator[ExportedRun]:
        """In the file's order, except that each session's turns are in their own."""
        turns = defaultdict(list)
        for place in sorted(self._places, reverse=True):
            turns[place.session].append(place)
        for place in self._places:
            offset = turns[place.session].pop().offset if place.session else place.offset
            yield self._run_at(offset)

    def list_ending_at(self, digest: str) -> ListPart:
        """The messages that an earlier line holds of this list, and the list that they follow."""
        parts = self._run_at(self._lists[digest]).lists if digest in self._lists else []
        for part in parts:
            digests = _digests_in(part)
            if digest in digests:
                count = digests.index(digest) + 1
                return ListPart(after=part.after, messages=part.messages[:count])
        raise UsageError(
            phrase(
                "{} goes on from runs that were deleted during the import. "
                "Import the whole export.",
                self._name,
            )
        )

    def _run_at(self, offset: int) -> ExportedRun:
        self._spool.seek(offset)
        exported = read_line(self._spool.readline().decode()).run
        assert exported
        return exported

    def _add(self, exported: ExportedRun, text: str) -> None:
        offset = self._spool.tell()
        for part in exported.lists:
            if part.after and part.after not in self._lists:
                with self._journal.storage.transaction() as connection:
                    if not is_stored(connection, part.after):
                        raise ValueError("it goes on from an earlier line, which is missing")
            for digest in _digests_in(part):
                self._lists.setdefault(digest, offset)
        turn = exported.turn or exported.started
        self._places.append(_Place(turn, offset, exported.run.session))
        self._spool.write(text.rstrip("\n").encode() + b"\n")

    def _lines_of(self, source: IO[bytes]) -> Iterator[str]:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)  # A pipe cannot be read twice.
            copy.seek(0)
            encoding = detect_file(copy, within=sys.maxsize) or Encoding("utf-8")
            if not encoding.name.startswith("utf"):
                self.warnings.append(
                    phrase("{} is not UTF-8, and was read as {}.", self._name, encoding.name)
                )
            copy.seek(0)
            try:
                with io.TextIOWrapper(copy, encoding.name) as text:
                    yield from text
            except UnicodeError:
                raise self._refusal(phrase("It is not whole {} text", encoding.name)) from None

    def _refusal(self, why: str) -> UsageError:
        return UsageError(
            phrase(
                "Nothing was imported from {}. {:.300}. "
                "Give all that `react-agent runs export` printed.",
                self._name,
                why,
            )
        )


def _digests_in(part: ListPart) -> list[str]:
    return digests_of(map(dumps, part.messages), part.after)
