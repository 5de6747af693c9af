"""Reading text files as people really save them."""

import codecs
import re
from gettext import gettext as _
from pathlib import Path
from typing import BinaryIO, NamedTuple

from react_agent.errors import UsageError

_MARK_OPTIONAL = ("utf-8", "utf-16-le", "utf-16-be")
_ENCODINGS = ["ascii", *_MARK_OPTIONAL, "utf-8-sig", "utf-16", "utf-32", "gb18030", "cp1252"]
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKED = ("utf-32-le", "utf-32-be", *_MARK_OPTIONAL)
_BLOCK = 65_536  # bytes


class Encoding(NamedTuple):
    """A codec that names its byte order, and the byte-order mark that the text starts with, if any."""

    name: str
    mark: bytes = b""


def detect(data: bytes) -> Encoding | None:
    """The encoding of some bytes, or None if they are not text. Plain ASCII counts as UTF-8."""
    import chardet

    found = chardet.detect(_sample(data), include_encodings=_ENCODINGS, no_match_encoding="utf-8")[
        "encoding"
    ]
    if found is None:
        return None
    for name in _MARKED:
        if data.startswith(mark := "\ufeff".encode(name)):
            return Encoding(name, mark)
    return Encoding("utf-8" if found == "ascii" else codecs.lookup(found).name)


def _sample(data: bytes) -> bytes:
    """The bytes without two things that mislead chardet.

    It takes the control codes in a terminal's log for binary data, and it overlooks a few Chinese
    characters among much ASCII. Bytes are dropped in pairs, so that UTF-16 stays valid.
    """
    data = data.translate(bytes.maketrans(b"\a\b\x1a\x1b", b"    "))
    return data if data.isascii() else re.sub(rb"([\t-\r -~]{8})(?:[\t-\r -~]{2})++", rb"\1", data)


def detect_file(file: BinaryIO, *, within: int) -> Encoding | None:
    """The encoding of a file, judged where its first `within` bytes stop being plain ASCII."""
    data = file.read(_BLOCK)
    if b"\0" in data:
        return detect(data)
    while data.isascii() and file.tell() < within and (block := file.read(_BLOCK)):
        data = data[:_BLOCK] + block
    # Zeros this far in are damage, such as a crash leaves in a log, and do not make the file binary.
    return detect((data + file.read(_BLOCK)).replace(b"\0", b""))


def decode(data: bytes) -> str | None:
    """The bytes as text, or None if they are not text. A damaged character becomes U+FFFD."""
    encoding = detect(data)
    return data[len(encoding.mark) :].decode(encoding.name, "replace") if encoding else None


def read_text(path: Path) -> str:
    """A configuration file's text, with Unix line ends."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(_("Cannot read {}: {}.").format(path, error.strerror)) from None
    if text is None:
        raise UsageError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_settings(path: Path) -> str:
    """A .env file's text, with full-width signs, curly quotes and Windows' `set` made into plain syntax."""
    text = (
        re.sub("[\u200b\ufeff]", "", read_text(path)).replace("\u00a0", " ").replace("\u3000", " ")
    )
    text = re.sub(r"(?mi)^[ \t]*(?:set |\$env:)?(\w+)[ \t]*[=＝]", r"\1=", text)
    return re.sub(r"(?m)^([\w ]+=)[ \t]*[“‘](.*)[”’][ \t]*$", r"\1'\2'", text)
