"""Turns a model's text into bytes that match a file: its encoding, its mark and its line ends.

The model is shown every file as plain text with \\n, so it cannot keep these itself.
"""

from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.files import Encoding, detect_file
from react_agent.support.language import say
from react_agent.tools.workspace.editing import replacement
from react_agent.tools.workspace.line_ends import LINE_END, with_line_ends_of

LARGEST_LOADED = 20_000_000  # bytes of a file that is read whole, to be edited or compared
_BLOCK = 2**20  # characters


def bytes_to_replace(path: Path, content: str) -> bytes:
    """A file's whole new content. A new file, or one that held no text, gets plain UTF-8."""
    encoding = encoding_of(path) if path.exists() else None
    if encoding is None:
        return _encode(content, "utf-8")
    if encoding.mark:
        content = content.removeprefix("\ufeff")
    with path.open(encoding=encoding.name, errors="replace", newline="") as file:
        # This covers all that the content could repeat, and spares reading a huge file whole.
        old = file.read(2 * len(content) + _BLOCK).removeprefix("\ufeff")
    return encoding.mark + _encode(with_line_ends_of(old, content), encoding.name)


def bytes_to_append(path: Path, content: str) -> bytes:
    if not path.exists():
        return _encode(content, "utf-8")
    encoding = encoding_of(path)
    if encoding is None:
        raise ToolError(say("{} is a binary file, so text cannot be added to it.", path.name))
    _check_valid(path, encoding)
    with path.open(encoding=encoding.name, newline="") as file:
        line_end = LINE_END.search(file.readline(_BLOCK))
    if line_end:
        content = LINE_END.sub(line_end[0], content)
    return _encode(content, encoding.name)


def bytes_once_edited(path: Path, old: str, new: str) -> bytes:
    """A file's whole new content. The bytes outside the replaced place are its own."""
    if path.stat().st_size > LARGEST_LOADED:
        raise ToolError(
            say("{} is over {} MB, too large to edit.", path.name, LARGEST_LOADED // 10**6)
        )
    encoding = encoding_of(path)
    if encoding is None:
        raise ToolError(say("{} is a binary file, so it cannot be edited.", path.name))
    _check_valid(path, encoding)
    data = path.read_bytes().removeprefix(encoding.mark)
    text = data.decode(encoding.name)
    place, new = replacement(text, old, new, path.name)
    start = len(text[: place.start].encode(encoding.name))
    stop = start + len(text[place].encode(encoding.name))
    return encoding.mark + data[:start] + _encode(new, encoding.name) + data[stop:]


def encoding_of(path: Path) -> Encoding | None:
    with path.open("rb") as file:
        encoding = detect_file(file, within=path.stat().st_size)
    # GB18030 reads GBK, but would write sequences that programs which expect GBK cannot read.
    if encoding and encoding.name == "gb18030" and _is_valid_throughout(path, "gbk"):
        return Encoding("gbk")
    return encoding


def _check_valid(path: Path, encoding: Encoding) -> None:
    if not _is_valid_throughout(path, encoding.name):
        raise ToolError(
            say(
                "{} is not valid {} throughout, so adding text could corrupt it. "
                "Nothing was written. Write a new file.",
                path.name,
                encoding.name.upper(),
            )
        )


def _is_valid_throughout(path: Path, codec: str) -> bool:
    try:
        with path.open(encoding=codec, newline="") as file:
            while file.read(_BLOCK):
                pass
    except UnicodeError:
        return False
    return True


def _encode(content: str, codec: str) -> bytes:
    try:
        return content.encode(codec)
    except UnicodeEncodeError as error:
        raise ToolError(
            say(
                "The file's encoding, {}, cannot hold {!r}. Nothing was written. "
                "Leave that character out, or write a new file.",
                codec.upper(),
                content[error.start],
            )
        ) from None
