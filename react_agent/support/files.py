"""Reading text files as people really save them."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from react_agent.errors import UsageError

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Controls that no text has, and private-use characters, which show that a guess is wrong.
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f\ue000-\uf8ff]")
# A short GBK text can be valid UTF-8 by chance, and then shows as obscure letters: 元 as Ԫ, 钱 as Ǯ.
_GBK_AS_UTF8 = re.compile("[\u01e0-\u023f\u0460-\u052f]")
_SAMPLE = 65_536  # bytes
_SHORT = 32  # bytes: too few to tell damage from another encoding


@dataclass(frozen=True, slots=True)
class Encoding:
    name: str
    mark: bytes = b""


def detect(data: bytes, *, whole: bool = True) -> Encoding | None:
    """The encoding of a file's bytes, or of their start. None means that they are not text.

    Not charset-normalizer: it takes short GBK files, which are our commonest case, for Korean or Big5.
    """
    for mark, name in _MARKS.items():
        if data.startswith(mark):
            return Encoding(name, mark)
    if data.startswith(b"%PDF-"):  # often free of the bytes that give other formats away
        return None
    if b"\0" in data:
        return _unmarked_utf16(data, whole) or _with_stray_zeros(data, whole)
    if _looks_utf8(data, whole):
        return Encoding("utf-8")
    for name in ("cp1252", "gb18030") if _looks_western(data) else ("gb18030", "cp1252"):
        # A GBK file that was cut short inside a character is still GBK.
        text = _decoded(data, name, whole and len(data) < _SHORT)
        if text and not _BINARY.search(text):
            return Encoding(name)
    return None


def detect_file(file: BinaryIO, *, within: int) -> Encoding | None:
    """The encoding of a file's first `within` bytes. A start in plain ASCII says nothing, and is skipped."""
    block = file.read(_SAMPLE)
    if b"\0" in block or block.startswith(b"%PDF-"):
        return detect(block, whole=len(block) < _SAMPLE)
    while block and block.isascii() and file.tell() < within:
        block = file.read(_SAMPLE)
    more = file.read(_SAMPLE)
    # Zeros this far in are damage, such as a crash leaves in a log, and do not make the file binary.
    return detect((block + more).partition(b"\0")[0], whole=len(more) < _SAMPLE)


def _decoded(data: bytes, name: str, whole: bool) -> str | None:
    try:
        return codecs.getincrementaldecoder(name)().decode(data, final=whole)
    except UnicodeError:
        return None


def _unmarked_utf16(data: bytes, whole: bool) -> Encoding | None:
    # Spaces, digits and line ends leave their zeros on one side, though 一 leaves its zero on the other.
    names = ["utf-16-le", "utf-16-be"]
    for name in names if data[1::2].count(0) > data[::2].count(0) else reversed(names):
        text = _decoded(data, name, whole)
        if text and not _BINARY.search(text):
            # Almost any bytes decode, but those of a binary file give mostly rare characters.
            rare = [char for char in text[:1000] if char > "\u052f" and not char.encode("gb2312", "ignore")]
            if 5 * len(rare) < len(text[:1000]):
                return Encoding(name)
    return None


def _with_stray_zeros(data: bytes, whole: bool) -> Encoding | None:
    text = _decoded(data.replace(b"\0", b""), "utf-8", whole)
    is_text = text and 32 * data.count(0) < len(data) and not _BINARY.search(text)
    return Encoding("utf-8") if is_text else None


def _looks_utf8(data: bytes, whole: bool) -> bool:
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(data, final=whole)
    if faults := len(re.findall("[\udc80-\udcff]", text)):
        # A few broken characters among many sound ones are damage, not another encoding.
        return len(re.findall("[\x80-\u07ff\u2000-\u9fff\uac00-\ud7af\uff00-\uffef]", text)) > 4 * faults + 2
    return not (_GBK_AS_UTF8.search(text) and max(text) < "\u0800" and _decoded(data, "gb2312", whole))


def _looks_western(data: bytes) -> bool:
    """Accents stand among ASCII letters: alone, or in pairs such as çã that are no everyday Chinese."""
    runs = re.findall(rb"([A-Za-z]?)([\x80-\xff]+)", data[:1_000_000])
    accents = [
        len(run) == 1 or (letter and len(run) < 4 and not re.match(rb"[\xa1-\xd7][\xa1-\xfe]", run))
        for letter, run in runs
    ]
    return 2 * sum(map(bool, accents)) > len(runs)


def decode(data: bytes) -> str | None:
    encoding = detect(data)
    return data[len(encoding.mark) :].decode(encoding.name, "replace") if encoding else None


def read_text(path: Path) -> str:
    """A configuration file's text, with Unix line ends."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None:
        raise UsageError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_settings(path: Path) -> str:
    """A .env file's text, less what Chinese input methods, word processors and Windows habits do to it."""
    text = re.sub("[\u200b\ufeff]", "", read_text(path)).replace("\u00a0", " ").replace("\u3000", " ")
    text = re.sub(r"(?mi)^[ \t]*(?:set |\$env:)?(\w+)[ \t]*[=＝]", r"\1=", text)
    return re.sub(r"(?m)^([\w ]+=)[ \t]*[“‘](.*)[”’][ \t]*$", r"\1'\2'", text)
