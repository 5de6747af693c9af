"""Reads a PDF's pages as plain text, or by their layout or by OCR where they need it."""

import re
import unicodedata
from contextlib import closing
from ctypes import POINTER, c_char
from functools import cache, partial
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2 import raw

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.tools.documents.formats import marks
from react_agent.tools.documents.formats.layout import has_columns_of_prose, lines_of
from react_agent.tools.documents.formats.parts import ENCRYPTED, LazyPart
from react_agent.tools.documents.formats.pdf_page import Page

# PDFs often hold a look-alike in place of a letter: a Kangxi radical, or a ligature.
_LOOK_ALIKE = re.compile("[\u2f00-\u2fd5\ufb00-\ufb06]")
# Control codes, private characters other than a symbol font's, and the replacement character
_NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\uf100-\uf8ff\ufffd]")
_WORD = re.compile(r"\b[A-Za-z]?[a-z]*[aeiouy][a-z]*\b")
_ROW_OF_FIGURES = re.compile(r"(?m)\d[%)]? +[-(]?\d[\d,.]*[%)]? *$")  # Cash 900.00 800.00
_GARBLED_SHARE = 0.1  # of a page's characters
_SCAN_SHARE = 0.5  # of a page's area that pictures cover
_MOST_ON_A_SCAN = 150  # characters, such as a scanner's watermark or a stamp
_OCR_PIXELS = 2000  # along a page's longer side


@cache
def _use_no_system_fonts() -> None:
    """Text then reads alike on every machine, and 15 times faster if its font is not embedded."""
    no_folders = (POINTER(c_char) * 1)()
    raw.FPDF_DestroyLibrary()
    raw.FPDF_InitLibraryWithConfig(raw.FPDF_LIBRARY_CONFIG(version=2, m_pUserFontPaths=no_folders))


def pdf_parts(path: Path, *, use_ocr: bool) -> list[LazyPart]:
    _use_no_system_fonts()
    try:
        document = pypdfium2.PdfDocument(path.open("rb"), autoclose=True)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UsageError(ENCRYPTED) from None
        raise
    document.init_forms()
    return [partial(_part, document, index, use_ocr) for index in range(len(document))]


def _part(document: Any, index: int, use_ocr: bool) -> Source:
    try:
        with closing(document[index]) as page:
            text = _text(page, Page(page, document.formenv), use_ocr)
    except pypdfium2.PdfiumError:
        text = marks.DAMAGED_PAGE
    text = _LOOK_ALIKE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    # PDFium may give a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Source(page=index + 1, text=text.strip())


def _text(drawable: Any, page: Page, use_ocr: bool) -> str:
    if _is_garbled(page):
        return _by_ocr(drawable) if use_ocr else marks.GARBLED_PAGE
    text = page.text
    if _needs_layout(page):
        from react_agent.tools.documents.formats.pdf_layout import laid_out

        text = laid_out(page)
    text = _NO_CHARACTER.sub("\ufffd", text)
    if _is_scan(page):
        return _by_ocr(drawable, text) if use_ocr else f"{marks.SCANNED_PAGE}\n{text}"
    # A picture under a whole page of text is a background, or a scan that has had OCR.
    is_under_text = page.picture_area > 0.9
    figures = [] if is_under_text else [_picture_text(each, use_ocr) for each in page.pictures]
    if page.has_drawing:
        figures.append(marks.not_read("a chart or a drawing"))
    return "\n".join([text, *dict.fromkeys(figures)])


def _picture_text(picture: Any, use_ocr: bool) -> str:
    mark = marks.not_read("a picture")
    if not use_ocr:
        return mark
    from react_agent.tools.documents.formats.ocr import in_picture

    try:
        return in_picture(picture.get_bitmap(render=True).to_pil()) or mark
    except pypdfium2.PdfiumError:
        return mark


def _by_ocr(page: Any, own_text: str = "") -> str:
    """What the file itself holds as text is exact, so it is kept where OCR read it otherwise."""
    from react_agent.tools.documents.formats.ocr import recognised

    picture = page.render(scale=_OCR_PIXELS / max(page.get_size())).to_pil()
    text = recognised(picture) or marks.ILLEGIBLE_PAGE
    seen = "".join(text.split())
    missed = [line for line in own_text.splitlines() if "".join(line.split()) not in seen]
    return "\n".join([text, *missed])


def _is_scan(page: Page) -> bool:
    """Text that was turned into outlines is no more readable than a scan."""
    if not page.text:
        return bool(page.picture_area or page.has_paths)
    return page.picture_area > _SCAN_SHARE and len(page.text) < _MOST_ON_A_SCAN


def _is_garbled(page: Page) -> bool:
    text = page.text
    if len(_NO_CHARACTER.findall(text)) > max(_GARBLED_SHARE * len(text), 3):
        return True
    if page.unmapped_share() <= _GARBLED_SHARE:
        return False
    # With no map, a glyph's number is taken for its character. In old English files that is right.
    return sum(len(word) for word in _WORD.findall(text) if len(word) > 2) < 0.4 * len(text)


def _needs_layout(page: Page) -> bool:
    """Whether the page may have a table or a form, where a word's place is part of its meaning."""
    if len(page.rules) > 4 or page.fields or page.has_unmeasured_columns:
        return True
    if len(_ROW_OF_FIGURES.findall(page.text)) > 1:
        return True
    lines = lines_of(page.text_areas())
    return sum(len(line) > 1 for line in lines) > 1 and not has_columns_of_prose(lines)
