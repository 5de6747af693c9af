"""The files that the reading tools may reach, and the names by which the model knows them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import chain, islice, zip_longest
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.workspace.folder import WorkingFolder

ATTACHED = "attached"  # the folder that holds the copies of attached files
_MOST_COMPARED = 2000  # names, in the search for near matches
_NEAR = 0.6  # the least likeness, from 0 to 1, of a name that is suggested


class ReadableFiles:
    """The working folder, or else folders of documents and what the model wrote in `working`.

    With several folders, a file's name starts with its folder's label, as in `rules/travel.pdf`.
    """

    def __init__(
        self,
        folders: Sequence[WorkingFolder],
        working: WorkingFolder | None = None,
        written: Iterable[Path] = (),
    ) -> None:
        self.folders = folders
        self._by_label = by_label(folders)
        self._working = working or folders[0]
        self._written = {
            self._working.name(path): path
            for path in sorted(written)
            if path.is_relative_to(self._working.root) and path.is_file()
        }

    def resolve(self, name: str) -> Path:
        """The real path of a name, which need not exist. One that is out of bounds is refused."""
        folder, name_inside = self._locate(name)
        return folder.resolve(name_inside)

    def file(self, name: str) -> Path:
        """Like `resolve`, but only for a regular file or a missing one."""
        folder, name_inside = self._locate(name)
        return folder.file(name_inside)

    def existing(self, path: Path) -> Path:
        """The path, if it exists. Otherwise the error suggests up to three similar names."""
        if path.exists():
            return path
        others = islice(self.walk("."), _MOST_COMPARED)
        ranked = sorted((-_likeness(path, other), self.name(other)) for other in others)
        near = [name for score, name in ranked[:3] if -score >= _NEAR]
        similar = say(" Similar: {}", ", ".join(near)) if near else ""
        _, folder = self._holder_of(path)
        raise ToolError(say("{} does not exist.{}", folder.name(path), similar))

    def walk(self, name: str) -> Iterator[Path]:
        """What may be reached at or below a name."""
        if Path(name.strip()) != Path():
            top = self.existing(self.resolve(name))
            _, folder = self._holder_of(top)
            return folder.walk(top) if top.is_dir() else iter([top])
        # The folders alternate, so that a list that is cut short has some of each.
        rounds = zip_longest(*(folder.walk(folder.root) for folder in self.folders))
        written = self._written.values()
        others = (path for path in chain.from_iterable(rounds) if path and path not in written)
        return chain(written, others)

    def name(self, path: Path) -> str:
        if path in self._written.values():
            return self._working.name(path)
        label, folder = self._holder_of(path)
        if len(self.folders) > 1:
            return f"{label}/{folder.name(path)}"
        return self.name_of_document(folder.name(path))

    def name_of_document(self, name: str) -> str:
        """A lone folder's label is needed only where a written file has taken a document's name."""
        label, folder = next(iter(self._by_label.items()))
        is_taken = name in self._written and self._written[name] != folder.root / name
        return f"{label}/{name}" if is_taken and len(self.folders) == 1 else name

    def _holder_of(self, path: Path) -> tuple[str, WorkingFolder]:
        for label, folder in self._by_label.items():
            if path.parts[: len(folder.root.parts)] == folder.root.parts:
                return label, folder
        return "", self._working

    def _locate(self, name: str) -> tuple[WorkingFolder, str]:
        """The folder that a name means, and the name within it."""
        if self._written and _found(self._working, name) in self._written.values():
            return self._working, name
        labelled = self._labelled(name)
        if labelled and len(self.folders) > 1 and _found(*labelled):
            return labelled
        found = {_found(folder, name): folder for folder in self.folders}
        matches = {path: folder for path, folder in found.items() if path}
        if len(matches) > 1 and not self._is_first_preferred(found):
            names = say(" or ").join(map(self.name, matches))
            raise ToolError(say("More than one folder has {}. Say which: {}", name, names))
        if matches:
            return next(iter(matches.values())), name
        return labelled or (self.folders[0], name)

    def _is_first_preferred(self, found: dict[Path | None, WorkingFolder]) -> bool:
        """An attached file's bare name means that file, wherever else the name is found."""
        first = next(iter(found))
        return first is not None and found[first].root.name == ATTACHED

    def _labelled(self, name: str) -> tuple[WorkingFolder, str] | None:
        """The name, read as a folder's label and a name within that folder."""
        if len(self.folders) == 1 and not self._written:
            return None
        path = Path(name.strip())
        for label in sorted(self._by_label, key=len, reverse=True):
            if path.is_relative_to(label):
                return self._by_label[label], str(path.relative_to(label))
        return None


def readable_files(context: ToolContext) -> ReadableFiles:
    """For `--docs`, the command hands each reading tool its files as `deps`."""
    if isinstance(context.deps, ReadableFiles):
        return context.deps
    return ReadableFiles([WorkingFolder(context.workdir, access_of(context).store)])


def by_label(folders: Sequence[WorkingFolder]) -> dict[str, WorkingFolder]:
    """A folder's label is its name, after enough of its parents' to tell it from the others."""
    labelled = {}
    for folder in folders:
        parts = folder.root.parts
        others = [each.root.parts for each in folders if each.root != folder.root]
        length = 1
        while any(other[-length:] == parts[-length:] for other in others):
            length += 1
        labelled[Path(*parts[-length:]).as_posix()] = folder
    return labelled


def _found(folder: WorkingFolder, name: str) -> Path | None:
    with suppress(ToolError):
        path = folder.resolve(name)
        return path if path.exists() else None
    return None


def _likeness(wanted: Path, other: Path) -> float:
    stem = wanted.stem.casefold()
    other_stem = other.stem.casefold()
    score = SequenceMatcher(None, stem, other_stem).ratio()
    if stem in other_stem:
        score = max(score, _NEAR)
    # Of two names that are equally near, the one with the same suffix comes first.
    return score + 0.01 if wanted.suffix == other.suffix else score
