"""Reading text files as people really save them."""

import codecs
import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from react_agent.errors import UsageError
from react_agent.support.language import phrase, system_reason

# The encodings that chardet may name. Those that start with a byte-order mark are given with the
# codecs that may follow it, since text that is added to a file must keep the file's byte order.
_WITHOUT_MARK = ("ascii", "utf-8", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_WITH_MARK = {
    "utf-8-sig": ("utf-8",),
    "utf-16": ("utf-16-le", "utf-16-be"),
    "utf-32": ("utf-32-le", "utf-32-be"),
}
_BLOCK = 65_536  # bytes
_TERMINAL_CODES_AS_SPACES = bytes.maketrans(b"\a\b\x1a\x1b", b"    ")
_LONG_ASCII_RUN = re.compile(
    rb"""
    (?P<start> [\t-\r -~]{8} )
    (?: [\t-\r -~]{2} )++    # the rest, in pairs, so that UTF-16 stays valid without it
    """,
    re.VERBOSE,
)


class Encoding(NamedTuple):
    """A codec that names its byte order, and the byte-order mark before the text, if any."""

    name: str
    mark: bytes = b""


def detect(data: bytes) -> Encoding | None:
    """The encoding of some bytes, or None if they are not text. Plain ASCII counts as UTF-8."""
    import chardet

    found = chardet.detect(
        _telling_part(data),
        include_encodings=[*_WITHOUT_MARK, *_WITH_MARK],
        no_match_encoding="utf-8",
    )
    if found["encoding"] is None:
        return None
    name = codecs.lookup(found["encoding"]).name
    for codec in _WITH_MARK.get(name, ()):
        mark = "\ufeff".encode(codec)
        if data.startswith(mark):
            return Encoding(codec, mark)
    return Encoding("utf-8" if name == "ascii" else name)


def _telling_part(data: bytes) -> bytes:
    """What chardet is shown: the bytes, less those that say nothing of their encoding.

    Among much ASCII it would overlook one Chinese word, and it would take a log that has a
    terminal's codes for binary data.
    """
    data = data.translate(_TERMINAL_CODES_AS_SPACES)
    return data if data.isascii() else _LONG_ASCII_RUN.sub(rb"\g<start>", data)


def detect_file(file: BinaryIO, *, within: int) -> Encoding | None:
    """The encoding of a file, judged where its first `within` bytes stop being plain ASCII."""
    start = file.read(_BLOCK)
    if b"\0" in start:  # UTF-16, UTF-32 or binary data
        return detect(start)
    later = b""
    while start.isascii() and later.isascii() and file.tell() < within:
        later = file.read(_BLOCK)
        if not later:
            break
    shown = start + later + file.read(_BLOCK)
    # Zeros this far in are damage, such as a crash leaves in a log. The file is still text.
    return detect(shown.replace(b"\0", b""))


def decode(data: bytes) -> str | None:
    """The bytes as text, or None if they are not text. A damaged character becomes U+FFFD."""
    encoding = detect(data)
    return data.removeprefix(encoding.mark).decode(encoding.name, "replace") if encoding else None


def read_text(path: Path) -> str:
    """A configuration file's text, with Unix line ends."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(phrase("Cannot read {}: {}.", path, system_reason(error))) from None
    if text is None:
        raise UsageError(phrase("{} is not text in a known encoding. Save it as UTF-8.", path))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_settings(path: Path) -> str:
    """A .env file's text, with what word processors and Windows add made into plain syntax."""
    text = re.sub("[\u200b\ufeff]", "", read_text(path))  # invisible characters
    text = re.sub("[\u00a0\u3000]", " ", text)  # no-break and full-width spaces
    # set KEY ＝value, $env:KEY=value
    text = re.sub(r"(?mi)^[ \t]*(?:set |\$env:)?(\w+)[ \t]*[=＝]", r"\1=", text)
    # KEY=“value”
    return re.sub(r"(?m)^([\w ]+=)[ \t]*[“‘](.*)[”’][ \t]*$", r"\1'\2'", text)
