"""Reads the text in pictures with RapidOCR, whose models are in its package."""

import io
from functools import cache, partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.tools.documents.formats.layout import Box, has_columns_of_prose, lines_of, text_of
from react_agent.tools.documents.formats.marks import BY_OCR, ILLEGIBLE_PAGE
from react_agent.tools.documents.formats.parts import TOO_LARGE, LazyPart

_SMALLEST_AREA = 100 * 100  # pixels. Anything smaller in a document is an icon.
_STRIP_SHAPE = 3  # A long screenshot is read in strips, or it would be shrunk out of legibility.
_LEAST_CONFIDENCE = 0.5


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.text_score": 0.0})


def picture_parts(path: Path) -> list[LazyPart]:
    """A TIFF file may have many pages."""
    try:
        picture = Image.open(path)
    except Image.DecompressionBombError:
        raise UsageError(TOO_LARGE) from None
    count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1

    def read(index: int) -> Source:
        picture.seek(index)
        page = index + 1 if count > 1 else None
        return Source(page=page, text=recognised(picture) or ILLEGIBLE_PAGE)

    return [partial(read, index) for index in range(count)]


def embedded_picture_text(data: bytes) -> str:
    """It is empty if the picture has no text, or is in a format that cannot be drawn."""
    try:
        picture = Image.open(io.BytesIO(data))
        picture.load()
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""
    return in_picture(picture) if picture.width * picture.height >= _SMALLEST_AREA else ""


def in_picture(picture: Image.Image) -> str:
    """The text of a picture that stands among other text, with its start and end marked."""
    text = recognised(picture)
    return text and f"[Picture] {text}\n[End of picture]"


def recognised(picture: Image.Image) -> str:
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    boxes = _boxes(on_white.convert("RGB"))
    if all(box.text == "\ufffd" for box in boxes):
        return ""
    lines = lines_of(boxes)
    if has_columns_of_prose(lines):
        left = [box for box in boxes if box.left < 0.45 * upright.width]
        right = [box for box in boxes if box.left >= 0.45 * upright.width]
        lines = lines_of(left) + lines_of(right)
    return f"{BY_OCR}\n{text_of(lines)}"


def _boxes(picture: Image.Image) -> list[Box]:
    boxes = _boxes_in_strips(picture)
    standing = sum(box.height > 2 * (box.right - box.left) for box in boxes)
    if standing <= len(boxes) / 2:
        return boxes
    # The page was scanned on its side. Lines start level with each other and end unevenly.
    turned = _boxes_in_strips(picture.rotate(90, expand=True))
    starts = {round(box.left / box.height) for box in turned}
    ends = {round(box.right / box.height) for box in turned}
    return (
        turned if len(starts) <= len(ends) else _boxes_in_strips(picture.rotate(270, expand=True))
    )


def _boxes_in_strips(picture: Image.Image) -> list[Box]:
    step = max(_STRIP_SHAPE * picture.width, 2000)
    margin = step // 20  # Strips overlap, so that each line is whole in one of them.
    boxes = []
    for start in range(0, picture.height, step):
        top = max(start - margin, 0)
        strip = picture.crop((0, top, picture.width, min(start + step + margin, picture.height)))
        result = _engine()(strip)
        if not getattr(result, "txts", None):
            continue
        for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True):
            corners[:, 1] += top
            box = _box(corners, text if score >= _LEAST_CONFIDENCE else "\ufffd")
            if start <= box.middle < start + step:
                boxes.append(box)
    return boxes


def _box(corners: Any, text: str) -> Box:
    """The detector leaves a margin round the text, which would close the gaps between cells."""
    left, top = corners.min(axis=0).tolist()
    right, bottom = corners.max(axis=0).tolist()
    margin = 0.15 * min(bottom - top, right - left)
    return Box(
        text=text,
        left=left + margin,
        top=top + margin,
        right=right - margin,
        bottom=bottom - margin,
    )
