"""What `-f` adds: a small document or an image goes in the question, and tools reach the rest.

The files are copied to a folder of their own. So the tools and the SQL sandbox, which stay within
a folder, reach these files and none that stand beside them.
"""

import atexit
import base64
import hashlib
import mimetypes
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property
from gettext import gettext as _
from importlib.util import find_spec
from pathlib import Path

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.documents import showing_ocr
from react_agent.cli.meter import Meter
from react_agent.cli.terminal import print_note
from react_agent.errors import ToolError, UsageError
from react_agent.prompts import language_of
from react_agent.support.atomic import replacing
from react_agent.support.content import Content, Part
from react_agent.support.home import home
from react_agent.support.language import phrase, to_say, translated
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens, head, well_formed
from react_agent.toolkit.tool import Tool
from react_agent.tools import query_table, read_file, search_files
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.paging import more_than_fits
from react_agent.tools.workspace.readable import ATTACHED
from react_agent.tools.workspace.reading import characters, is_document, is_table

_IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".gif")  # that models take
_MOST_IMAGE_BYTES = 14_000_000  # As base64, more would not fit in a question.
_MOST_TOKENS = 2000  # of documents in one question, which leaves a small model room to work
_FIRST_LINES = 4  # of a table, to show its columns
_SECONDS_KEPT = 30 * 24 * 3600  # since a copy was last used

_WHOLE = to_say("The attached file {} holds this text:")
_DOCUMENT = to_say("The file {} is attached. Its text is not shown here: use the tools to read it.")
_TABLE = to_say("The table {} is attached. Use query_table on it. These are only its first lines:")


class Attachments:
    """A conversation's attached files. Unless they are `kept`, the copies go when we exit."""

    def __init__(self, options: AgentOptions, *, kept: bool) -> None:
        self._language = options.language
        # The embedded model sees no images, but it can be given what OCR reads in them.
        is_blind = str(options.model).partition(":")[0] == "local" and find_spec("rapidocr")
        self._images = [
            file for file in options.files if file.lower().endswith(_IMAGES) and not is_blind
        ]
        others = [file for file in options.files if file not in self._images]
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, others))).hexdigest()[:16]
        self.folder = storage(kept=kept) / digest / ATTACHED
        self._copies: dict[str, Path] = {}
        for file, name in zip(others, _distinct_names(others), strict=True):
            with _explained(Path(file).name):
                if _update_copy(Path(file), self.folder / name):
                    self._copies[file] = self.folder / name

    @cached_property
    def tools(self) -> list[Tool]:
        """Those that the files call for."""
        copies = self._copies.values()
        documents = [copy for copy in copies if not is_table(copy.name)]
        needed: list[Tool] = []
        if len(self._whole_texts(documents)) < len(documents) and find_spec("pypdfium2"):
            needed.append(search_files)
        if len(documents) < len(copies):
            needed.append(query_table)
        return [*needed, read_file] if copies else []

    def question(self, typed: str, files: Sequence[str]) -> Content:
        """What was typed, followed by these files or by where to find them."""
        language = self._language or language_of(typed)
        copies = [self._copies[file] for file in files if file in self._copies]
        texts = self._whole_texts([copy for copy in copies if not is_table(copy.name)])
        pieces = [typed]
        for copy in copies:
            if copy in texts:
                words = _WHOLE
                text = texts[copy]
            elif is_table(copy.name):
                words = _TABLE
                text = _first_lines(copy)
            else:
                words = _DOCUMENT
                text = ""
            pieces.append(f"{translated(words, language).format(copy.name)}\n{text}".strip())
        text = "\n\n".join(pieces)
        images = [_image_part(Path(file)) for file in files if file in self._images]
        return [{"type": "text", "text": text}, *images] if images else text

    def _whole_texts(self, documents: list[Path]) -> dict[Path, str]:
        """The texts of as many documents as fit in a question."""
        texts = {}
        room = _MOST_TOKENS
        for path in documents:
            text = _start_of(path, room)
            if estimate_tokens(text) <= room:
                texts[path] = text
                room -= estimate_tokens(text)
        return texts


@cache
def storage(*, kept: bool) -> Path:
    """The private folder for attached files. Its dot keeps the file tools out."""
    if not kept:
        scratch = tempfile.mkdtemp(prefix="react-agent-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        return Path(scratch).resolve()
    folder = home() / ".attachments"
    with _explained(str(folder)):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in folder.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _SECONDS_KEPT:
                shutil.rmtree(old)
    return folder.resolve()


def _distinct_names(files: list[str]) -> list[str]:
    names: list[str] = []
    for file in files:
        name = well_formed(Path(file).name).lstrip(". ") or "file"  # Tools refuse hidden files.
        while name.casefold() in map(str.casefold, names):
            name = f"{len(names) + 1}-{name}"
        names.append(name)
    return names


def _update_copy(original: Path, copy: Path) -> bool:
    """Whether there is a copy. It follows changes to the original, and outlasts it."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    os.utime(copy.parent.parent)
    if not original.is_file():
        if not copy.exists():
            print_note(_("{} was attached, but is no longer there.").format(original), "yellow")
        return copy.exists()
    status = original.stat()
    changed_at = max(status.st_mtime_ns, status.st_ctime_ns)
    if not copy.exists() or copy.stat().st_mtime_ns != changed_at:
        with replacing(copy, mode=0o600) as draft:
            shutil.copyfile(original, draft)
            os.utime(draft, ns=(changed_at, changed_at))
    return True


def _start_of(path: Path, tokens: int) -> str:
    """All of a file's text, or more of it than fits in that many tokens."""
    from react_agent.tools.documents.formats import parts_of

    with _explained(path.name), closing(Meter()) as meter, showing_ocr(meter):
        if not is_document(path):
            plain = characters(path, 0, more_than_fits(tokens))
            if plain is None:
                raise UsageError(phrase("It is not text, a document, a table or an image."))
            return plain
        text = ""
        for part in parts_of(path):
            text += _labelled(part)
            if estimate_tokens(text.strip()) > tokens:
                break
        return text.strip()


def _labelled(part: Source) -> str:
    label = f"[page {part.page}]\n" if part.page else ""
    return f"{label}{part.text.strip()}\n\n"


def _first_lines(table: Path) -> str:
    lines = _start_of(table, 300).splitlines()[:_FIRST_LINES]
    return head("\n".join(lines), 300)


def _image_part(path: Path) -> Part:
    with _explained(path.name):
        if path.stat().st_size > _MOST_IMAGE_BYTES:
            raise UsageError(
                _("It is over the limit of {:,} bytes for an image.").format(_MOST_IMAGE_BYTES)
            )
        data = base64.b64encode(path.read_bytes()).decode()
    media_type, _encoding = mimetypes.MimeTypes().guess_type(path.name, strict=False)
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        with explaining("attach", name):
            yield
    except ToolError as error:
        raise UsageError(str(error)) from None
