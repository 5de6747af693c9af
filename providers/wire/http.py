"""HTTP/1.1 as bytes, with no I/O.

httpcore and h11 took 28% of a step's CPU, and importing them took as much as ten steps.
"""

import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping

_LONGEST_HEAD = 100_000
_END_OF_HEAD, _END_OF_LINE = re.compile(rb"\n\r?\n"), re.compile(rb"\r?\n")
_STATUS = re.compile(r"HTTP/1\.([01]) ([1-9]\d\d)\b")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})\s*(;.*)?")


class ProtocolError(Exception):
    """The peer did not send a whole response."""


def request_head(method: str, target: str, headers: Mapping[str, str]) -> bytes:
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode("ascii")


class Response:
    """Reads one response, however its bytes are split. `on_head` is given its status and headers."""

    def __init__(
        self, on_head: Callable[[int, Mapping[str, str]], object] = lambda *_: None
    ) -> None:
        self.status = 0
        self.is_whole = False
        self.keeps_alive = False  # Whether the connection can carry another request.
        self._on_head = on_head
        self._unread, self._body = bytearray(), bytearray()
        self._ends_at_close = False
        self._unpack: Callable[[bytearray], bytes] = bytes
        self._steps = self._read()

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield what the next bytes hold of the body. No bytes mean that the peer has closed."""
        if not data and not self._ends_at_close:
            raise ProtocolError("the connection was closed before the response was complete")
        self._unread += data
        fault = None
        try:
            self.is_whole = next(self._steps, True) or not data
        except ProtocolError as error:
            fault = error  # What came before it still counts.
        body, self._body = self._unpack(self._body), bytearray()
        if body:
            yield body
        if fault:
            raise fault

    def _read(self) -> Generator[bool, None, None]:
        """Yields False whenever it needs more bytes."""
        while self.status < 200:
            first, *lines = (yield from self._up_to(_END_OF_HEAD)).decode("latin-1").split("\n")
            if not (status := _STATUS.match(first)):
                raise ProtocolError("the response is not HTTP")
            self.status = int(status[2])
        fields = (line.partition(":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in fields}
        self._on_head(self.status, headers)
        if re.search(
            "(?i)gzip|deflate", headers.get("content-encoding", "")
        ):  # Some proxies add it unasked.
            self._unpack = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
        length = "0" if self.status in (204, 304) else headers.get("content-length", "")
        if "chunked" in headers.get("transfer-encoding", "").lower():
            yield from self._read_chunks()
        else:
            self._ends_at_close = not length.isdecimal()
            yield from self._copy(sys.maxsize if self._ends_at_close else int(length))
        closes = first.startswith("HTTP/1.0") or "close" in headers.get("connection", "").lower()
        self.keeps_alive = not (closes or self._unread)

    def _read_chunks(self) -> Generator[bool, None, None]:
        while found := _CHUNK_SIZE.fullmatch((yield from self._up_to(_END_OF_LINE))):
            if not (size := int(found[1], 16)):
                while (yield from self._up_to(_END_OF_LINE)):  # These are trailers.
                    pass
                return
            yield from self._copy(size)
            if (yield from self._up_to(_END_OF_LINE)):
                break
        raise ProtocolError("a chunk of the response is malformed")

    def _up_to(self, end: re.Pattern[bytes]) -> Generator[bool, None, bytearray]:
        while not (found := end.search(self._unread)):
            if len(self._unread) > _LONGEST_HEAD:
                raise ProtocolError("a header of the response is too long")
            yield False
        line = self._unread[: found.start()]
        del self._unread[: found.end()]
        return line

    def _copy(self, size: int) -> Generator[bool, None, None]:
        while size:
            if not self._unread:
                yield False
            piece = self._unread[:size]
            del self._unread[:size]
            self._body += piece
            size -= len(piece)
