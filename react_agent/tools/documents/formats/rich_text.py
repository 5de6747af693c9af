"""Prepares RTF files for anydoc."""

import re

_SHOWN_NUMBER = re.compile(rb"(?<!\\)\{\\listtext\b")  # {\listtext 第三条\tab}
_LIST_MEMBERSHIP = re.compile(rb"(?<!\\)\\ls\d+")
_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?\b")


def prepare_rich_text(data: bytes) -> bytes:
    """Make ordinary text of the headers, and of the numbers that Word saves as it shows them."""
    if _SHOWN_NUMBER.search(data):
        data = _SHOWN_NUMBER.sub(rb"{\\plain", data)
        data = _LIST_MEMBERSHIP.sub(rb"\\ls0", data)
    return _MARGIN.sub(rb"{\\plain", data)
