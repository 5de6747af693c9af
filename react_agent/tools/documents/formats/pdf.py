"""Reads a PDF's pages with PDFium, and hands those that need more to a slower reader."""

import re
import unicodedata
from contextlib import closing
from ctypes import c_float
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2 import raw

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.support.text import well_formed
from react_agent.tools.documents.formats import marks
from react_agent.tools.documents.formats.layout import Box, has_columns_of_prose, lines_of
from react_agent.tools.documents.formats.parts import ENCRYPTED, LazyPart

# PDFs often hold a look-alike in place of a letter: a Kangxi radical, or a ligature.
_LOOK_ALIKE = re.compile("[\u2f00-\u2fd5\ufb00-\ufb06]")
# Control codes, private characters other than a symbol font's, and the replacement character
_NO_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\uf100-\uf8ff\ufffd]")
_WORD = re.compile(r"\b[A-Za-z]?[a-z]*[aeiouy][a-z]*\b")
_ROW_OF_FIGURES = re.compile(r"(?m)\d[%)]? +[-(]?\d[\d,.]*[%)]? *$")  # Cash 900.00 800.00
_GARBLED_SHARE = 0.1  # of a page's characters
_SCAN_SHARE = 0.5  # of a page's area that pictures cover
_FIGURE_SHARE = 0.02  # Anything smaller is a logo or an ornament.
_MOST_ON_A_SCAN = 150  # characters, such as a scanner's watermark or a stamp
_OCR_PIXELS = 2000  # along a page's longer side


@dataclass(kw_only=True)
class _Drawn:
    """What a page shows beside its text. Areas are shares of the page's."""

    pictures: list[Any] = field(default_factory=list)  # the large ones
    picture_area: float = 0
    shape_area: float = 0  # of curves and polygons, as in a chart
    rules: int = 0  # lines and rectangles, as in a table
    has_lost_text: bool = False


def pdf_parts(path: Path, *, use_ocr: bool) -> list[LazyPart]:
    try:
        document = pypdfium2.PdfDocument(path.open("rb"), autoclose=True)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UsageError(ENCRYPTED) from None
        raise
    reader = _Reader(path, document, use_ocr=use_ocr)
    return [partial(reader.part, index) for index in range(len(document))]


class _Reader:
    def __init__(self, path: Path, document: Any, *, use_ocr: bool) -> None:
        self._path = path
        self._document = document
        self._use_ocr = use_ocr

    def part(self, index: int) -> Source:
        try:
            with closing(self._document[index]) as page:
                text = self._text(page, index)
        except pypdfium2.PdfiumError:
            text = marks.DAMAGED_PAGE
        text = _LOOK_ALIKE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        return Source(page=index + 1, text=well_formed(text.strip()))

    def _text(self, page: Any, index: int) -> str:
        characters = page.get_textpage()
        # U+FFFE marks a word that is hyphenated at the end of a line.
        text: str = characters.get_text_range().replace("\r\n", "\n").replace("\ufffe", "-").strip()
        drawn = _drawn_on(page)
        if _is_garbled(characters, text):
            return _by_ocr(page) if self._use_ocr else marks.GARBLED_PAGE
        if _is_scan(drawn, text) and not _has_annotations(page):
            return _by_ocr(page, text) if self._use_ocr else f"{marks.SCANNED_PAGE}\n{text}"
        if _needs_layout(page, characters, text, drawn):
            text = self._layout.text(index, text)
        text = _NO_CHARACTER.sub("\ufffd", text)
        # A picture under a whole page of text is a background, or a scan that has had OCR.
        is_under_text = drawn.picture_area > 0.9 and len(text) > _MOST_ON_A_SCAN
        figures = [] if is_under_text else [self._picture_text(each) for each in drawn.pictures]
        if drawn.shape_area > _FIGURE_SHARE:
            figures.append(marks.not_read("a chart or a drawing"))
        return "\n".join([text, *figures])

    @cached_property
    def _layout(self) -> Any:
        from react_agent.tools.documents.formats.pdf_layout import LayoutReader

        return LayoutReader(self._path)

    def _picture_text(self, picture: Any) -> str:
        mark = marks.not_read("a picture")
        if not self._use_ocr:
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


def _drawn_on(page: Any) -> _Drawn:
    drawn = _Drawn()
    width, height = page.get_size()
    for item in page.get_objects():
        left, bottom, right, top = _bounds(item)
        area = (right - left) * (top - bottom) / (width * height or 1)
        if item.type == raw.FPDF_PAGEOBJ_TEXT:
            # PDFium drops a lone character that has no glyph in this machine's fonts.
            drawn.has_lost_text |= right - left < 0.01
        elif item.type == raw.FPDF_PAGEOBJ_IMAGE:
            drawn.picture_area += area
            if area > _FIGURE_SHARE:
                drawn.pictures.append(item)
        elif item.type == raw.FPDF_PAGEOBJ_PATH:
            segments = raw.FPDFPath_CountSegments(item)
            if segments > 5 and _has_slopes(item, segments):
                drawn.shape_area += area
            else:
                drawn.rules += max(segments // 4, 1)
    return drawn


def _bounds(item: Any) -> tuple[float, float, float, float]:
    """An object inside a form is measured in the form's own space."""
    bounds: tuple[float, float, float, float] = item.get_bounds()
    while item.container is not None:
        item = item.container
        bounds = item.get_matrix().on_rect(*bounds)
    return bounds


def _has_slopes(path: Any, count: int) -> bool:
    """Whether a path starts with anything but level and upright lines."""
    x = c_float()
    y = c_float()
    last = (0.0, 0.0)
    for index in range(min(count, 12)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        is_drawn = raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_MOVETO
        if is_drawn and min(abs(x.value - last[0]), abs(y.value - last[1])) > 1:
            return True
        last = (x.value, y.value)
    return False


def _is_scan(drawn: _Drawn, text: str) -> bool:
    """Text that was turned into outlines is no more readable than a scan."""
    if not text:
        return bool(drawn.picture_area or drawn.shape_area or drawn.rules)
    return drawn.picture_area > _SCAN_SHARE and len(text) < _MOST_ON_A_SCAN


def _is_garbled(characters: Any, text: str) -> bool:
    """Whether the fonts fail to say which characters their glyphs are."""
    if len(_NO_CHARACTER.findall(text)) > max(_GARBLED_SHARE * len(text), 3):
        return True
    count = characters.count_chars()
    sample = range(0, count, count // 100 + 1)
    unmapped = sum(raw.FPDFText_HasUnicodeMapError(characters, index) == 1 for index in sample)
    # With no map, a glyph's number is taken for its character. In old English files that is right.
    in_words = sum(len(word) for word in _WORD.findall(text) if len(word) > 2) if unmapped else 0
    return unmapped > max(_GARBLED_SHARE * len(sample), 3) and in_words < 0.4 * len(text)


def _has_annotations(page: Any) -> bool:
    """Whether the page has fields or notes. A link adds no text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT):
            return True
    return False


def _needs_layout(page: Any, characters: Any, text: str, drawn: _Drawn) -> bool:
    """Whether the page may have a table or a form, where a word's place is part of its meaning."""
    if drawn.has_lost_text or drawn.rules > 3 or _has_annotations(page):
        return True
    if len(_ROW_OF_FIGURES.findall(text)) > 1:
        return True
    rectangles = map(characters.get_rect, range(characters.count_rects()))
    lines = lines_of(
        Box(left=left, top=-top, right=right, bottom=-bottom)
        for left, bottom, right, top in rectangles
    )
    return sum(len(line) > 1 for line in lines) > 1 and not has_columns_of_prose(lines)
