"""Restores the tables of PowerPoint 97 and WPS files, of which anydoc gives only a list of cells.

The record types are those of Microsoft's [MS-PPT] and [MS-ODRAW].
"""

import re
import struct
from collections.abc import Iterator

import olefile

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.parts import table_text

_EMBEDDED_OBJECT = 0x0FC3
_GROUP = 0xF003
_SHAPE = 0xF004
_PLACE_IN_GROUP = 0xF00F
_MORE_PROPERTIES = 0xF122
_TABLE_PROPERTY = 0x039F
_ENCODINGS = {0x0FA0: "utf-16-le", 0x0FA8: "latin-1"}  # of the records that hold text
_HEADER_SIZE = 8

_Record = tuple[int, bool, memoryview]  # its type, whether it holds other records, and its body


def completed(text: str, data: bytes) -> str:
    """anydoc's text with its tables restored, and a mark if there are charts or other objects."""
    with olefile.OleFileIO(data) as container:
        stream = memoryview(container.openstream("PowerPoint Document").read())
    if any(kind == _EMBEDDED_OBJECT for kind, _, _ in _all_records(stream)):
        text += "\n\n" + not_read("embedded objects, such as charts")
    position = 0
    for kind, _, group in _all_records(stream):
        cells = _cells(group) if kind == _GROUP else {}
        words = [word for cell in cells.values() for word in cell.split()]
        if not words:
            continue
        # A deleted slide may still be in the file, and its cells are then not in the text.
        listed = re.compile(r"(?m)^(?:- )?" + r"\s+(?:- )?".join(map(re.escape, words)) + "$")
        found = listed.search(text, position) or listed.search(text)
        if found:
            text = text[: found.start()] + _table(cells) + text[found.end() :]
            position = found.start()
    return text


def _table(cells: dict[tuple[int, int], str]) -> str:
    tops = sorted({top for _, top in cells})
    lefts = sorted({left for left, _ in cells})
    return table_text([cells.get((left, top), "") for left in lefts] for top in tops)


def _cells(group: memoryview) -> dict[tuple[int, int], str]:
    """The text at each left and top, if the group is a table. Its first shape stands for itself."""
    shapes = [body for kind, _, body in _records(group) if kind == _SHAPE]
    if not (shapes and _is_table(shapes[0])):
        return {}
    cells = {}
    for shape in shapes[1:]:
        records = {kind: bytes(body) for kind, _, body in _all_records(shape)}
        left, top, right, bottom = struct.unpack("<4i", records.get(_PLACE_IN_GROUP, bytes(16)))
        texts = [
            records.get(kind, b"").decode(code, "replace") for kind, code in _ENCODINGS.items()
        ]
        if left < right and top < bottom:  # The other shapes are its borders.
            cells[left, top] = "\n".join("".join(texts).splitlines())
    return cells


def _is_table(shape: memoryview) -> bool:
    return any(
        struct.unpack_from("<H", body, at)[0] == _TABLE_PROPERTY
        for kind, _, body in _records(shape)
        if kind == _MORE_PROPERTIES
        for at in range(0, len(body) - 5, 6)
    )


def _all_records(data: memoryview) -> Iterator[_Record]:
    for record in _records(data):
        yield record
        _, is_container, body = record
        if is_container:
            yield from _all_records(body)


def _records(data: memoryview) -> Iterator[_Record]:
    at = 0
    while at + _HEADER_SIZE <= len(data):
        version, kind, size = struct.unpack_from("<HHI", data, at)
        at += _HEADER_SIZE
        yield kind, version & 0xF == 0xF, data[at : at + size]
        at += size
