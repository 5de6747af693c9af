"""The marks that stand in a document's text in place of what could not be read."""

import re

from react_agent.support.source import Source
from react_agent.support.text import one_line

_MARK = re.compile(r"\[Not read: [^\]\n]*\]")


def not_read(what: str) -> str:
    return f"[Not read: {one_line(what).replace(']', ')')}]"


SCANNED_PAGE = not_read("this page is probably scanned, and OCR needs the ocr extra")
GARBLED_PAGE = not_read("this page's text is garbled, and OCR needs the ocr extra")
ILLEGIBLE_PAGE = not_read("OCR found no text in this page's picture")
DAMAGED_PAGE = not_read("this page is damaged")
BY_OCR = "[Read by OCR, which can misread]"


def is_unread_page(part: Source) -> bool:
    """Whether a whole page is missing from the text, and not only a picture on it."""
    return part.text.startswith((SCANNED_PAGE, GARBLED_PAGE, DAMAGED_PAGE))


def without_marks(text: str) -> str:
    return _MARK.sub("", text).strip()
