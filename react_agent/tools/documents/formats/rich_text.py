"""Prepares RTF files for anydoc."""

import re

from react_agent.tools.documents.formats.marks import not_read

_SHOWN_NUMBER = re.compile(rb"(?<!\\)\{\\listtext\b")  # {\listtext 第三条\tab}
_LIST_MEMBERSHIP = re.compile(rb"(?<!\\)\\ls\d+")
_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?\b")
_FIELD_INSTRUCTIONS = re.compile(
    rb"""
    \{ \\field \b                              # {\field
    (?: (?! \{\\field \b | \\fldrslt ) . )*+   # {\*\fldinst FORMCHECKBOX {\*\formfield \ffres1
    """,
    re.VERBOSE | re.DOTALL,
)
_STATE = re.compile(rb"\\ffres([01])(?!\d)")  # Any other value means the default.


def prepare_rich_text(data: bytes) -> bytes:
    """Make ordinary text of headers, check boxes, and the numbers that Word saves as shown."""
    if _SHOWN_NUMBER.search(data):
        data = _SHOWN_NUMBER.sub(rb"{\\plain", data)
        data = _LIST_MEMBERSHIP.sub(rb"\\ls0", data)
    data = _FIELD_INSTRUCTIONS.sub(lambda field: _box_of(field[0]) + field[0], data)
    return _MARGIN.sub(rb"{\\plain", data)


def _box_of(field: bytes) -> bytes:
    if b"FORMCHECKBOX" not in field:
        return b""
    if rb"\formfield" not in field:  # LibreOffice does not save the state.
        return b"{%s}" % not_read("box").encode()
    state = _STATE.search(field)
    is_checked = state[1] == b"1" if state else rb"\ffdefres1" in field
    return rb"{\uc1\u%d?}" % ord("☒" if is_checked else "☐")
