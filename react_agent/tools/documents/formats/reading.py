"""Chooses a file's reader, and takes its parts from the cache or from a reader process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from react_agent.errors import UsageError, install_advice
from react_agent.support.language import say, spoken
from react_agent.support.source import Source
from react_agent.tools.documents.formats import cache, problems
from react_agent.tools.documents.formats.marks import BY_OCR, GARBLED_PAGE, without_marks
from react_agent.tools.documents.formats.parts import TOO_LARGE
from react_agent.tools.documents.formats.processes import reader_process
from react_agent.tools.tables.layout import open_tables, row_text

PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_WORD = (".docx", ".docm", ".dotx", ".doc", ".wps", ".odt", ".rtf", ".epub")
_SLIDES = (".pptx", ".pptm", ".ppsx", ".ppt", ".pps", ".dps", ".odp")
_REVISION = 1  # Raise it when a reader's text changes, so that files are read again.
_SECONDS_WORTH_CACHING = 0.2
_CHARACTERS_WORTH_CACHING = 20_000  # Less is seldom more than one page of a tool's result.

# It is given a file, how many of its parts have been read, and how many it has.
OcrListener = Callable[[Path, int, int], object]
_ocr_listeners: list[OcrListener] = []


def parts_of(path: Path) -> Iterator[Source]:
    """The parts are read as they are asked for. A `UsageError` says why a file cannot be read."""
    try:
        yield from READERS[path.suffix.lower()](path)
    except MemoryError:
        raise UsageError(TOO_LARGE) from None


def readers_version() -> str:
    """It changes whenever the same file could give another text."""
    return f"{_REVISION}+ocr" if _has_ocr() else str(_REVISION)


@contextmanager
def reporting_ocr(listener: OcrListener) -> Iterator[None]:
    """Tell the listener how OCR is getting on, in any thread."""
    _ocr_listeners.append(listener)
    try:
        yield
    finally:
        _ocr_listeners.remove(listener)


def _has_ocr() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def _document(path: Path, kind: str) -> Iterator[Source]:
    """A file with nothing but marks is refused, so parts are held back until one has text."""
    parts = _all_parts(path, kind)
    held = []
    for part in parts:
        held.append(part)
        if without_marks(part.text):
            yield from held
            yield from parts
            return
    if _has_ocr() or not any(part.text for part in held):
        raise UsageError(
            say("It has no text, even for OCR.") if _has_ocr() else say("It has no text.")
        )
    if any(part.text == GARBLED_PAGE for part in held):
        raise UsageError(say(problems.GARBLED, say(install_advice("ocr", "OCR"))))
    raise UsageError(say(problems.SCANNED, say(install_advice("ocr", "OCR"))))


def _all_parts(path: Path, kind: str) -> Iterator[Source]:
    with path.open("rb"):  # A file that may not be read is refused, even if its text is cached.
        status = path.stat()
    identity = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    request = {
        "path": str(path.absolute()),
        "version": f"{readers_version()} {identity}",
        "kind": kind,
        "use_ocr": _has_ocr(),
    }
    done = 0
    while True:
        batch = _batch(request | {"start": done})
        parts = [Source(**part) for part in batch["parts"]]
        done += len(parts)
        if any(BY_OCR in part.text for part in parts):
            for listener in _ocr_listeners:
                listener(path, done, batch["total"])
        yield from parts
        if done >= batch["total"]:
            return


def _batch(request: dict[str, Any]) -> dict[str, Any]:
    key = ascii(request)
    cached = cache.load(key)
    if cached:
        return dict(cached)
    with reader_process() as process:
        batch = process.ask(request | {"language": spoken()})
    if "missing" in batch:
        raise ModuleNotFoundError(name=batch["missing"])
    if "unreadable" in batch:
        raise UsageError(batch["unreadable"])
    size = sum(len(part["text"]) for part in batch["parts"])
    if batch["seconds"] > _SECONDS_WORTH_CACHING or size > _CHARACTERS_WORTH_CACHING:
        cache.store(key, batch)
    return batch


def _picture(path: Path) -> Iterator[Source]:
    if not _has_ocr():
        raise UsageError(say(problems.PICTURE, say(install_advice("ocr", "OCR"))))
    return _document(path, "picture")


def _sheets(path: Path) -> Iterator[Source]:
    with open_tables(path) as tables:
        for table in tables:
            lines = [f"# {table.sheet}", *map(row_text, table.top)]
            while lines := [*lines, *map(row_text, islice(table.rows, 1000))]:
                yield Source(title=table.sheet, text="\n".join(lines))
                lines = []


def _other_format(path: Path) -> NoReturn:
    raise UsageError(say(problems.OTHER_FORMAT, path.suffix))


READERS: dict[str, Callable[[Path], Iterator[Source]]] = {
    ".pdf": partial(_document, kind="pdf"),
    **dict.fromkeys(_WORD + _SLIDES, partial(_document, kind="office")),
    **dict.fromkeys((".html", ".htm"), partial(_document, kind="html")),
    **dict.fromkeys(PICTURES, _picture),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".et", ".ods"), _sheets),
    **dict.fromkeys((".ofd", ".caj", ".xps", ".msg", ".pages", ".numbers"), _other_format),
}
