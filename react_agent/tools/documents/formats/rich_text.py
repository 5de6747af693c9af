"""Prepares RTF files for anydoc."""

import re

_SHOWN_NUMBER = re.compile(rb"(?<!\\)\{\\listtext\b")  # {\listtext 第三条\tab}
_LIST_MEMBERSHIP = re.compile(rb"(?<!\\)\\ls\d+")
_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?\b")
_CHECK_BOX = re.compile(
    rb"""
    \{ \\field \b                        # {\field
    (?: (?! \\field \b ) . ){0,1000}?     # {\*\fldinst FORMCHECKBOX {\*\formfield{
    (?P<settings> \\fftype1 [^{}]* )     # \fftype1\ffres1\ffdefres0
    """,
    re.VERBOSE | re.DOTALL,
)
_STATE = re.compile(rb"\\ffres([01])(?!\d)")  # Any other value means the default.


def prepare_rich_text(data: bytes) -> bytes:
    """Make ordinary text of headers and check boxes, and of the numbers that Word saves."""
    if _SHOWN_NUMBER.search(data):
        data = _SHOWN_NUMBER.sub(rb"{\\plain", data)
        data = _LIST_MEMBERSHIP.sub(rb"\\ls0", data)
    data = _CHECK_BOX.sub(_with_box, data)
    return _MARGIN.sub(rb"{\\plain", data)


def _with_box(field: re.Match[bytes]) -> bytes:
    state = _STATE.search(field["settings"])
    is_checked = state[1] == b"1" if state else rb"\ffdefres1" in field["settings"]
    return rb"{\uc1\u%d?}" % ord("☒" if is_checked else "☐") + field[0]
