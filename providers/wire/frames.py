"""Splits the bytes of a response into JSON frames.

httpx-sse is not used because it hides the comments that show a server to be alive, drops a JSON
error sent in place of a frame, and buffers a line without limit.
"""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any, NoReturn

from react_agent.providers.wire.failures import ReportedFailure

JsonFrame = dict[str, Any]

DONE: JsonFrame = {"done": True}
_MAX_FRAME_BYTES = 16 * 2**20

_KEEP_ALIVE = re.compile(rb"\s*(\W?(ping|keep-?alive|heartbeat|null)\W?\s*)?", re.IGNORECASE)
_decode_json = json.JSONDecoder(strict=False).decode


class FrameSplitter:
    """Reads server-sent events, lines of JSON or one JSON body, or raises `ReportedFailure`."""

    def __init__(self) -> None:
        self.streamed = False  # Whether an event has been seen.
        self.status = 200  # DashScope gives an error's real status in a comment.
        self._open_line = bytearray()
        self._data = bytearray()  # This holds an event's data until it is whole JSON.
        self._body = bytearray()  # This holds the lines that belong to no event.
        self._after_cr = False
        self._error_event = False

    def feed(self, data: bytes, *, is_last: bool) -> Iterator[JsonFrame]:
        if self._after_cr:  # A CRLF may be split between two pieces.
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        # Bytes, unlike text, split only at CR and LF, and never inside a character.
        for line in data.splitlines(keepends=True):
            if line[-1] not in b"\r\n":
                self._open_line += line
                break
            if self._open_line:
                line = bytes(self._open_line) + line
                self._open_line.clear()
            frame = self._read_line(line.strip())
            if frame is not None:
                yield frame
        if len(self._open_line) + len(self._data) + len(self._body) > _MAX_FRAME_BYTES:
            raise ReportedFailure(f"a line of the reply is longer than {_MAX_FRAME_BYTES >> 20} MB")
        if is_last and self._body.strip():
            yield _parse(self._body) or self._refuse(self._body)

    def _read_line(self, line: bytes) -> JsonFrame | None:
        if not line:
            return self._end_event()
        field, _, value = line.removeprefix(BOM_UTF8).partition(b":")
        if field in (b"data", b"error"):
            self._error_event |= field == b"error"
            return self._read_data(value.lstrip())
        if field == b"event":
            self._error_event = value.strip() == b"error"
        elif field == b"":  # The line is a comment.
            status = re.fullmatch(rb"HTTP_STATUS/(\d{3})", value)
            if status:
                self.status = int(status[1])
        elif field not in (b"id", b"retry"):
            frame = None if self._body else _parse(line)
            if frame is not None:
                return frame
            self._body += line + b"\n"
        return None

    def _read_data(self, value: bytes) -> JsonFrame | None:
        self.streamed = True
        if not self._data:
            if value == b"[DONE]":
                return _parse(self._body) or DONE  # JSON outside any event may be an error.
            # Some servers leave out the blank line that ends an event, so it is not waited for.
            frame = _parse(value)
            if frame is not None:
                return self._wrap_error(frame)
        self._data += value + b"\n"
        return None

    def _end_event(self) -> JsonFrame | None:
        frame = None
        if self._data and (self._error_event or not _KEEP_ALIVE.fullmatch(self._data)):
            # Skipping a garbled frame would leave a hole in the text.
            frame = self._wrap_error(_parse(self._data) or self._refuse(self._data))
        self._data.clear()
        self._error_event = False
        return frame

    def _wrap_error(self, frame: JsonFrame) -> JsonFrame:
        return {"error": frame.get("error") or frame} if self._error_event else frame

    def _refuse(self, data: bytearray) -> NoReturn:
        text = data.decode(errors="replace")
        raise ReportedFailure(text, status=self.status, unreadable=not self._error_event)


def _parse(data: bytes | bytearray) -> JsonFrame | None:
    try:
        value = _decode_json(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
