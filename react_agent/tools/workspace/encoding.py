"""Turns a model's text into bytes that match a file: its encoding, its mark and its line ends.

The model is shown every file as plain text with \\n, so it cannot keep these itself.
"""

import re
from collections import Counter, defaultdict, deque
from pathlib import Path

from react_agent.errors import ToolError
from react_agent.support.files import Encoding, detect_file

_LINE_END = re.compile(r"\r\n|\r|\n")
_BLOCK = 2**20  # characters


def bytes_to_replace(path: Path, content: str) -> bytes:
    """A file's whole new content. A new file, or one that held no text, gets plain UTF-8."""
    encoding = _encoding_of(path) if path.exists() else None
    if encoding is None:
        return _encode(content, "utf-8")
    if encoding.mark:
        content = content.removeprefix("\ufeff")
    with path.open(encoding=encoding.name, errors="replace", newline="") as file:
        # This covers all that the content could repeat, and spares reading a huge file whole.
        old = file.read(2 * len(content) + _BLOCK).removeprefix("\ufeff")
    return encoding.mark + _encode(_with_line_ends_of(old, content), encoding.name)


def bytes_to_append(path: Path, content: str) -> bytes:
    if not path.exists():
        return _encode(content, "utf-8")
    encoding = _encoding_of(path)
    if encoding is None:
        raise ToolError(f"{path.name} is a binary file, so text cannot be added to it.")
    if not _is_valid_throughout(path, encoding.name):
        raise ToolError(
            f"{path.name} is not valid {encoding.name.upper()} throughout, "
            "so adding text could corrupt it. Nothing was written. Write a new file."
        )
    with path.open(encoding=encoding.name, newline="") as file:
        line_end = _LINE_END.search(file.readline(_BLOCK))
    if line_end:
        content = _LINE_END.sub(line_end[0], content)
    return _encode(content, encoding.name)


def _encoding_of(path: Path) -> Encoding | None:
    with path.open("rb") as file:
        encoding = detect_file(file, within=path.stat().st_size)
    # GB18030 reads GBK, but would write sequences that programs which expect GBK cannot read.
    if encoding and encoding.name == "gb18030" and _is_valid_throughout(path, "gbk"):
        return Encoding("gbk")
    return encoding


def _is_valid_throughout(path: Path, codec: str) -> bool:
    try:
        with path.open(encoding=codec, newline="") as file:
            while file.read(_BLOCK):
                pass
    except UnicodeError:
        return False
    return True


def _with_line_ends_of(old: str, new: str) -> str:
    """Each line that was in the old text keeps its end, and any other gets the commonest one.

    A file may mix them on purpose: Excel ends a CSV row with CRLF, and a line in a cell with LF.
    """
    old_ends = _LINE_END.findall(old)
    if not old_ends:
        return new
    [(commonest, _)] = Counter(old_ends).most_common(1)
    ends_by_line: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(_LINE_END.split(old), old_ends, strict=False):
        ends_by_line[line].append(end)

    *lines, unended = _LINE_END.split(new)
    ended = []
    for line in lines:
        ends = ends_by_line[line]
        ended.append(line + (ends.popleft() if ends else commonest))
    return "".join(ended) + unended


def _encode(content: str, codec: str) -> bytes:
    try:
        return content.encode(codec)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file's encoding, {codec.upper()}, cannot hold {content[error.start]!r}. "
            "Nothing was written. Leave that character out, or write a new file."
        ) from None
