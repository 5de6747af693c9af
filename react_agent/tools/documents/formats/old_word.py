"""Prepares Word 97 and WPS files for anydoc. The offsets are those of Microsoft's [MS-DOC]."""

import io
import struct
from collections.abc import Iterator

import olefile

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.numerals import NumberTags

_FLAGS = 0x0A
_USES_SECOND_TABLE = 0x0200
_IS_ENCRYPTED = 0x0100
_STORY_LENGTHS = 0x4C  # the text, then footnotes, headers, comments, endnotes and text boxes
_DRAWINGS_SIZE = 0x1DE
_LISTS = 0x2E2
_LIST_SIZE = 28
_LEVEL_SIZE = 28  # before its formatting and its pattern
_CHECK_BOX_FIELDS = [f"\x13 FORMCHECKBOX {end}\x15" for end in ("\x01", "\x01\x14", "\x14", "")]
_NUMBER_STYLES = {
    10: "ideographDigital",
    11: "japaneseCounting",
    14: "decimalFullWidth",
    18: "decimalEnclosedCircle",
    22: "decimalZero",
    26: "decimalEnclosedFullstop",
    27: "decimalEnclosedParen",
    28: "decimalEnclosedCircleChinese",
    29: "ideographEnclosedCircle",
    30: "ideographTraditional",
    31: "ideographZodiac",
    33: "taiwaneseCounting",
    34: "ideographLegalTraditional",
    35: "taiwaneseCountingThousand",
    37: "chineseCounting",
    38: "chineseLegalSimplified",
    39: "chineseCountingThousand",
}


def with_marked_boxes(data: bytes) -> bytes:
    """A check box is a field with no text. A mark of the same length takes its place."""
    for encoding in ("utf-16-le", "latin-1"):
        for field in _CHECK_BOX_FIELDS:
            mark = not_read("box").ljust(len(field))
            data = data.replace(field.encode(encoding), mark.encode(encoding))
    return data


def unread_in(data: bytes) -> list[str]:
    """Marks for what anydoc passes over, and whose place in the text is not known."""
    with olefile.OleFileIO(data) as container:
        header = container.openstream("WordDocument").read()
    marks = []
    if struct.unpack_from("<I", header, _DRAWINGS_SIZE)[0]:
        marks.append(not_read("any floating pictures and drawings"))
    if "Wingdings 2".encode("utf-16-le") in data:
        marks.append(not_read("any ticked boxes that are characters of a symbol font"))
    return marks


def with_tagged_numbers(data: bytes, tags: NumberTags) -> bytes:
    """A stream cannot grow, so each tag takes the place of the character after its number."""
    file = io.BytesIO(data)
    with olefile.OleFileIO(file, write_mode=True) as container:
        header = container.openstream("WordDocument").read()
        (flags,) = struct.unpack_from("<H", header, _FLAGS)
        name = "1Table" if flags & _USES_SECOND_TABLE else "0Table"
        if flags & _IS_ENCRYPTED or not container.exists(name):
            return data
        table = bytearray(container.openstream(name).read())
        start, size = struct.unpack_from("<II", header, _LISTS)
        if not size:
            return data
        for at, style in list(_after_numbers(table, start)):
            character = table[at : at + 2].decode("utf-16-le", "replace")
            table[at : at + 2] = tags.tag(style, replaces=character).encode("utf-16-le")
        container.write_stream(name, bytes(table))
        return file.getvalue()


def _after_numbers(table: bytearray, start: int) -> Iterator[tuple[int, str]]:
    """Where a list's pattern has a character after a number that anydoc cannot write."""
    (count,) = struct.unpack_from("<H", table, start)
    first_list = start + 2
    at = first_list + count * _LIST_SIZE
    for index in range(count):
        has_one_level = table[first_list + index * _LIST_SIZE + 26] & 1
        styles = {}
        for depth in range(1 if has_one_level else 9):
            styles[depth] = _NUMBER_STYLES.get(table[at + 4])
            is_legal = table[at + 5] & 4  # Every level is then shown in digits.
            at += _LEVEL_SIZE + table[at + 24] + table[at + 25]
            (length,) = struct.unpack_from("<H", table, at)
            at += 2
            # In a pattern, a code below 9 stands for the number of that level.
            pattern = struct.unpack_from(f"<{length}H", table, at)
            for position in range(1, length):
                style = styles.get(pattern[position - 1])
                if style and pattern[position] >= 9 and not is_legal:
                    yield at + 2 * position, style
            at += 2 * length


def with_all_stories_as_text(data: bytes) -> bytes | None:
    """A copy whose main text runs on into the headers, comments and text boxes, if it has any."""
    file = io.BytesIO(data)
    with olefile.OleFileIO(file, write_mode=True) as container:
        stream = bytearray(container.openstream("WordDocument").read())
        lengths = struct.unpack_from("<8I", stream, _STORY_LENGTHS)
        if sum(lengths) == lengths[0]:
            return None
        struct.pack_into("<8I", stream, _STORY_LENGTHS, sum(lengths), *[0] * 7)
        container.write_stream("WordDocument", bytes(stream))
        return file.getvalue()
