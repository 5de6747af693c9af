"""Takes the characters, rules, pictures and form fields of a PDF's page from PDFium."""

from collections import Counter
from collections.abc import Iterator
from ctypes import POINTER, c_float, c_int, c_ushort, cast, create_string_buffer
from functools import cached_property
from itertools import pairwise
from typing import Any

from pypdfium2 import raw

from react_agent.tools.documents.formats.layout import Box

_THICKEST_RULE = 3  # points
_FIGURE_SHARE = 0.02  # of a page. Anything smaller is a logo or an ornament.
_MOST_SEGMENTS = 2000  # that are looked at in one path
_NOTES = (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WITH_VALUES = (
    raw.FPDF_FORMFIELD_TEXTFIELD,
    raw.FPDF_FORMFIELD_COMBOBOX,
    raw.FPDF_FORMFIELD_LISTBOX,
)


class Page:
    """Places are as the page is shown, after any rotation. Areas are shares of the page's."""

    def __init__(self, page: Any, form: Any) -> None:
        self.pictures: list[Any] = []  # the large ones
        self.picture_area = 0.0
        self.rules: list[Box] = []  # level and upright lines, as in a table
        self.has_paths = False
        self._shape_area = 0.0  # of curves and polygons
        self._glyphless_lines: Counter[int] = Counter()  # pieces of text at each height
        self._page = page
        self._form = form
        self._turns = page.get_rotation() // 90
        width, height = page.get_size()
        self._area = width * height or 1
        for item in page.get_objects():
            self._take(item)
        self._text_page = page.get_textpage()

    @property
    def has_drawing(self) -> bool:
        return self._shape_area > _FIGURE_SHARE

    @property
    def has_unmeasured_columns(self) -> bool:
        """Text whose font is not embedded has no area, but may be in several pieces on a line."""
        return sum(pieces > 1 for pieces in self._glyphless_lines.values()) > 1

    @cached_property
    def text(self) -> str:
        """In the order in which it was written. U+FFFE is a hyphen at the end of a line."""
        text: str = self._text_page.get_text_range()
        lines = text.replace("\ufffe", "-").split("\r\n")
        return "\n".join(line.rstrip() for line in lines if line.strip())

    def unmapped_share(self) -> float:
        """The share of glyphs whose fonts do not say which characters they are, in a sample."""
        count = self._text_page.count_chars()
        sample = range(0, count, count // 100 + 1)
        errors = sum(raw.FPDFText_HasUnicodeMapError(self._text_page, at) == 1 for at in sample)
        return errors / len(sample) if errors > 3 else 0

    def text_areas(self) -> list[Box]:
        areas = map(self._text_page.get_rect, range(self._text_page.count_rects()))
        return [self._box(*area) for area in areas]

    def characters(self) -> tuple[list[Box], list[Box]]:
        """The level characters, and those at an angle."""
        level: list[Box] = []
        slanted: list[Box] = []
        handle = self._text_page.raw
        area = raw.FS_RECTF()
        matrix = raw.FS_MATRIX()
        for index in range(self._text_page.count_chars()):
            code = raw.FPDFText_GetUnicode(handle, index)
            if code in (0x0A, 0x0D) or (code == 0x20 and raw.FPDFText_IsGenerated(handle, index)):
                continue
            text = "-" if code in (0x02, 0xFFFE) else chr(min(code, 0x10FFFF))
            raw.FPDFText_GetLooseCharBox(handle, index, area)
            raw.FPDFText_GetMatrix(handle, index, matrix)
            across, downwards = self._turned(matrix.a, matrix.b)
            box = self._box(area.left, area.bottom, area.right, area.top, text)
            (level if abs(downwards) <= 0.1 * across else slanted).append(box)
        return level, slanted

    @cached_property
    def fields(self) -> list[Box]:
        """The values of form fields, and notes, each as one line at its place."""
        fields = []
        area = raw.FS_RECTF()
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation = raw.FPDFPage_GetAnnot(self._page, index)
            text = " ".join(self._annotation_text(annotation).split())
            raw.FPDFAnnot_GetRect(annotation, area)
            raw.FPDFPage_CloseAnnot(annotation)
            place = self._box(area.left, area.bottom, area.right, area.top)
            top = place.middle - 6
            if text:
                fields.append(
                    Box(text=text, left=place.left, top=top, right=place.right, bottom=top + 12)
                )
        return fields

    def _annotation_text(self, annotation: Any) -> str:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind in _NOTES:
            note = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            return note and f"[Note: {note}]"
        if kind != raw.FPDF_ANNOT_WIDGET:
            return ""
        field = raw.FPDFAnnot_GetFormFieldType(self._form, annotation) if self._form else -1
        if field in _BOXES:
            return "☒" if raw.FPDFAnnot_IsChecked(self._form, annotation) else "☐"
        if field in _WITH_VALUES:
            return _string(raw.FPDFAnnot_GetFormFieldValue, self._form, annotation)
        # Merging PDFs often loses the form, and leaves its fields on the pages.
        state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
        if state:
            return "☐" if state == "Off" else "☒"
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")

    def _take(self, item: Any) -> None:
        left, bottom, right, top = item.get_bounds()
        if item.type == raw.FPDF_PAGEOBJ_TEXT:
            if top - bottom < 0.01:
                self._glyphless_lines[round(bottom)] += 1
            if right - left < 0.01:
                _give_width(item)
            return
        for container in _containers(item):
            left, bottom, right, top = container.get_matrix().on_rect(left, bottom, right, top)
        share = (right - left) * (top - bottom) / self._area
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            self.picture_area += share
            if share > _FIGURE_SHARE:
                self.pictures.append(item)
        elif item.type == raw.FPDF_PAGEOBJ_PATH:
            self.has_paths = True
            self._take_path(item, self._box(left, bottom, right, top), share)

    def _take_path(self, path: Any, bounds: Box, share: float) -> None:
        if _is_thin(bounds):
            self.rules.append(bounds)
            return
        is_stroked = c_int()
        raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked)
        for points in _outlines(path):
            sides = [self._box(*start, *end) for start, end in pairwise(points)]
            across = [x for x, _ in points]
            up = [y for _, y in points]
            outline = self._box(min(across), min(up), max(across), max(up))
            if _is_thin(outline):
                self.rules.append(outline)
            elif not all(map(_is_thin, sides)):
                self._shape_area += share
                return
            elif is_stroked.value:  # The edges of a cell's shading are not borders.
                self.rules += sides

    def _turned(self, x: float, y: float) -> tuple[float, float]:
        """A point of the file's space, as distances rightwards and downwards on the page shown."""
        return ((x, -y), (y, x), (-x, y), (-y, -x))[self._turns]

    def _box(self, x0: float, y0: float, x1: float, y1: float, text: str = "") -> Box:
        x0, y0 = self._turned(x0, y0)
        x1, y1 = self._turned(x1, y1)
        return Box(
            text=text, left=min(x0, x1), top=min(y0, y1), right=max(x0, x1), bottom=max(y0, y1)
        )


def _is_thin(box: Box) -> bool:
    return min(box.height, box.right - box.left) <= _THICKEST_RULE


def _give_width(text: Any) -> None:
    """PDFium drops text of no width, such as a digit that this machine has no font for."""
    raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_STROKE)
    raw.FPDFPageObj_SetStrokeWidth(text, 1)
    raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # It makes PDFium measure the text again.


def _containers(item: Any) -> Iterator[Any]:
    """The forms that an object is inside, each of which has a space of its own."""
    while item.container is not None:
        item = item.container
        yield item


def _outlines(path: Any) -> list[list[tuple[float, float]]]:
    """The corners of each of a path's pieces."""
    matrix = path.get_matrix()
    for container in _containers(path):
        matrix = matrix.multiply(container.get_matrix())
    outlines: list[list[tuple[float, float]]] = []
    x = c_float()
    y = c_float()
    for index in range(min(raw.FPDFPath_CountSegments(path), _MOST_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return outlines


def _string(function: Any, *arguments: Any) -> str:
    """Call a function of PDFium's that first gives a string's size, and then fills a buffer."""
    size = function(*arguments, None, 0)
    buffer = create_string_buffer(size + 2)
    function(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
