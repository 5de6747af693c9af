"""Reads Word, PowerPoint, WPS, OpenDocument, RTF and EPUB files with anydoc, on this machine.

A file is known by its content, since a .doc or a .wps may really be any of them, or a web page.
"""

import re
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import anydoc

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.tools.documents.formats import old_word
from react_agent.tools.documents.formats.charts import prepare_charts
from react_agent.tools.documents.formats.headings import under_headings
from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.numerals import NumberTags
from react_agent.tools.documents.formats.old_slides import completed
from react_agent.tools.documents.formats.open_document import prepare_open_document
from react_agent.tools.documents.formats.package import Package
from react_agent.tools.documents.formats.parts import ENCRYPTED, TOO_LARGE, LazyPart
from react_agent.tools.documents.formats.rendering import PICTURE, Renderer
from react_agent.tools.documents.formats.rich_text import prepare_rich_text
from react_agent.tools.documents.formats.slides import NEW_SLIDE, prepare_slides
from react_agent.tools.documents.formats.web_page import html_text
from react_agent.tools.documents.formats.word import prepare_word

_HTML_START = re.compile(
    rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|meta|body)"
)
_SLIDE_START = re.compile(f"(?m)^(?:#+ |- )?{NEW_SLIDE}")


def office_parts(path: Path, *, is_html: bool, use_ocr: bool) -> list[LazyPart]:
    data = path.read_bytes()
    if is_html or _HTML_START.match(data):
        return [partial(replace, part) for part in under_headings(html_text(data))]
    try:
        text, pictures = _text_and_pictures(data, path.suffix)
    except anydoc.EncryptedError:
        raise UsageError(ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise UsageError(TOO_LARGE) from None

    @cache
    def picture_text(description: str, picture: bytes) -> str:
        mark = not_read(f"a picture {description}")
        if not use_ocr:
            return mark
        from react_agent.tools.documents.formats.ocr import embedded_picture_text

        return embedded_picture_text(picture) or mark

    def read(part: Source) -> Source:
        lines = []
        for line in part.text.split("\n"):
            filled = PICTURE.sub(lambda found: picture_text(*pictures[int(found[1])]), line)
            lines.append(filled.replace("\n", "<br>") if line.startswith("|") else filled)
        return replace(part, title=PICTURE.sub("", part.title), text="\n".join(lines))

    _, *slides = _SLIDE_START.split(text)
    parts = [Source(page=number, text=each.strip()) for number, each in enumerate(slides, 1)]
    return [partial(read, part) for part in parts or under_headings(text)]


def _text_and_pictures(data: bytes, suffix: str) -> tuple[str, list[tuple[str, bytes]]]:
    package = Package(data) if data.startswith(b"PK") else None
    kind = anydoc.format_from_bytes(data)
    tags = NumberTags()
    if package:
        data = _prepared(package, kind, tags)
    elif kind == "doc":
        data = old_word.with_tagged_numbers(old_word.with_marked_boxes(data), tags)
    elif kind == "rtf":
        data = prepare_rich_text(data)
    document = anydoc.to_document(data, kind or anydoc.format_from_extension(suffix))
    renderer = Renderer(document, separator="\n" if kind in ("pptx", "odp") else "\n\n")
    text = renderer.text()
    if kind == "doc":
        text = "\n".join([text + _other_stories(data, text), *old_word.unread_in(data)])
    if kind == "ppt":
        text = completed(text, data)
    return tags.applied(text), renderer.pictures


def _prepared(package: Package, kind: str | None, tags: NumberTags) -> bytes:
    if kind == "docx":
        prepare_word(package)
    elif kind == "pptx":
        prepare_slides(package)
    elif kind in ("odt", "odp"):
        prepare_open_document(package, tags)
    prepare_charts(package)
    return package.to_bytes()


def _other_stories(data: bytes, text: str) -> str:
    """The lines that a .doc file keeps after its main text, where anydoc does not look."""
    whole = old_word.with_all_stories_as_text(data)
    if whole is None:
        return ""
    known = {line.partition("]: ")[2] or line for line in text.splitlines()}
    lines = Renderer(anydoc.to_document(whole, "doc")).text().splitlines()
    others = [PICTURE.sub("", line) for line in lines if line not in known and "[^" not in line]
    others = list(filter(None, others))
    return "\n".join(["\n\n[Headers, footers, comments and text boxes]", *others]) if others else ""
