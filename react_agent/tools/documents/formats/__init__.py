"""The text of a document, in parts: pages, slides, sheets, or what stands under each heading."""

from react_agent.tools.documents.formats.headings import under_headings
from react_agent.tools.documents.formats.marks import is_unread_page, without_marks
from react_agent.tools.documents.formats.reading import (
    PICTURES,
    READERS,
    parts_of,
    readers_version,
    reporting_ocr,
)
from react_agent.tools.documents.formats.web_page import decoded_html

__all__ = [
    "PICTURES",
    "READERS",
    "decoded_html",
    "is_unread_page",
    "parts_of",
    "readers_version",
    "reporting_ocr",
    "under_headings",
    "without_marks",
]
