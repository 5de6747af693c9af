"""The text of a document, in parts: pages, slides, sheets, or what stands under each heading."""

import io
import re
import threading
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.support.text import well_formed
from react_agent.tools.tables.layout import open_tables, row_text

_MARKUP = (".xml", ".rels")
_MOST_MARKUP = 30_000_000  # bytes, unpacked. It takes some thirty times that in memory.
# Chinese rules often mark a chapter by its words alone.
_HEADINGS = re.compile(r"(?m)(?=^(?:#{1,6} .|第.{1,4}[章节]\s.{0,30}$))")
# PDFs often hold a look-alike in place of a letter: a Kangxi radical, or a ligature.
_LOOK_ALIKE = re.compile("[\u2f00-\u2fd5\ufb00-\ufb06]")
_AS_TEXT: dict[str, Any] = {
    "escape_asterisks": False,
    "escape_underscores": False,
    "heading_style": "atx",
    "strip": ["a", "b", "strong", "img"],
    "sup_symbol": "^",
    "table_infer_header": True,
}
_NO_TEXT = "It has no text, so it is probably scanned. Run OCR on it first."
_pdfium = threading.Lock()  # It allows one call at a time in a process.


def parts_of(path: Path) -> Iterator[Source]:
    """A `UsageError` says why a file cannot be read."""
    try:
        yield from READERS[path.suffix.lower()](path)
    except (UsageError, ImportError):
        raise
    except Exception as error:  # Each library has its own kinds.
        raise UsageError(
            f"It is damaged, or is not a {path.suffix} file ({error!s:.100})."
        ) from None


def under_headings(markdown: str) -> Iterator[Source]:
    """A heading with nothing under it goes with the next."""
    part = ""
    for text in filter(str.strip, _HEADINGS.split(markdown)):
        first, _, rest = text.partition("\n")
        title, part = first.lstrip("# ")[:150] if _HEADINGS.match(text) else "", part + text
        if rest.strip() or not title:
            yield Source(title=title, text=part)
            part = ""
    if part:
        yield Source(text=part)


def decoded_html(data: bytes, content_type: str = "") -> str:
    """As a browser decodes it."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, data)[1]


def _pdf(path: Path) -> Iterator[Source]:
    import pypdfium2

    try:
        with _pdfium:
            document = pypdfium2.PdfDocument(path.open("rb"), autoclose=True)
            count = len(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise UsageError("It is encrypted. Save a copy with no password.") from None
        raise

    def text_of(index: int) -> str:
        with _pdfium, closing(document[index]) as page:
            text: str = page.get_textpage().get_text_range()
        text = text.replace("\r\n", "\n").replace(
            "\ufffe", "-"
        )  # The second marks a hyphenated word.
        return _LOOK_ALIKE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).strip()

    try:
        if not any(map(text_of, range(count))):
            raise UsageError(_NO_TEXT)
        yield from (
            Source(page=index + 1, text=well_formed(text_of(index))) for index in range(count)
        )
    finally:
        with _pdfium:
            document.close()


def _word(path: Path) -> Iterator[Source]:
    import mammoth

    _check_package(path)
    # mammoth would drop the text of a simple field, such as a date or a cross-reference.
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in (each for each in archive.namelist() if each.endswith(_MARKUP)):
            copy.writestr(name, re.sub(rb"</?w:fldSimple[^>]*>", b"", archive.read(name)))
    html = mammoth.convert_to_html(
        file, convert_image=lambda image: [], style_map="p.Title => h1"
    ).value
    return _html_parts(html)


def _html(path: Path) -> Iterator[Source]:
    _check_size(path.stat().st_size)
    return _html_parts(decoded_html(path.read_bytes()))


def _html_parts(html: str) -> Iterator[Source]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "lxml")
    # A cell that spans rows is given to each, or their other cells would move left.
    for row in soup.find_all("tr"):
        for column, cell in enumerate(row.find_all(True, recursive=False)):
            span = str(cell.get("rowspan"))
            if span.isdecimal() and int(span) > 1 and (below := row.find_next_sibling("tr")):
                again = soup.new_tag(
                    "td", rowspan=str(int(span) - 1), string=cell.get_text(" ")[:200]
                )
                later = below.find_all(True, recursive=False)[column:]
                below.insert(below.index(later[0]) if later else len(below), again)
    for each in soup.select("ol:has(> li:nth-child(1000))"):  # Numbering takes quadratic time.
        each.name = "ul"
    try:
        text = MarkdownConverter(**_AS_TEXT).convert_soup(soup)
    except RecursionError:  # Old pages leave hundreds of tags open.
        text = soup.get_text("\n")
    if not text.strip():
        raise UsageError(_NO_TEXT)
    return under_headings(text)


def _slides(path: Path) -> Iterator[Source]:
    from pptx import Presentation

    _check_package(path)
    for number, slide in enumerate(Presentation(str(path)).slides, 1):
        notes = slide.notes_slide.placeholders if slide.has_notes_slide else ()
        lines = [*_shape_texts(slide.shapes), *_shape_texts(notes)]
        yield Source(page=number, text="\n".join(filter(None, lines)).replace("\v", "\n"))


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        yield from _shape_texts(getattr(shape, "shapes", ()))
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from (" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)


def _sheets(path: Path) -> Iterator[Source]:
    with open_tables(path) as tables:
        for table in tables:
            lines = [f"# {table.sheet}", *map(row_text, table.top)]
            while lines := [*lines, *map(row_text, islice(table.rows, 1000))]:
                yield Source(title=table.sheet, text="\n".join(lines))
                lines = []


def _check_package(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) == b"\xd0\xcf\x11\xe0":
            raise UsageError(
                f"It is encrypted, or in an old format. Save it as {path.suffix}, with no password."
            )
    with zipfile.ZipFile(path) as archive:
        _check_size(
            sum(part.file_size for part in archive.infolist() if part.filename.endswith(_MARKUP))
        )


def _check_size(size: int) -> None:
    if size > _MOST_MARKUP:
        raise UsageError(f"Its markup is over the limit of {_MOST_MARKUP:,} bytes. Save it as PDF.")


def _other_format(path: Path) -> NoReturn:
    raise UsageError(f"{path.suffix} files are not read. Save it as PDF, .docx, .pptx or .xlsx.")


READERS: dict[str, Callable[[Path], Iterator[Source]]] = {
    ".pdf": _pdf,
    **dict.fromkeys((".docx", ".docm"), _word),
    ".pptx": _slides,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), _sheets),
    **dict.fromkeys((".html", ".htm"), _html),
    **dict.fromkeys(
        (".doc", ".ppt", ".wps", ".et", ".dps", ".odt", ".ods", ".odp", ".ofd"), _other_format
    ),
}
