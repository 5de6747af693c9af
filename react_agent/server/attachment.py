"""Sends an open file as a download."""

from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import quote

from fastapi.responses import StreamingResponse

_PIECE_BYTES = 1 << 20


def attachment(file: BinaryIO, name: str, size: int) -> StreamingResponse:
    """Send the first `size` bytes, and close the file.

    FastAPI's `FileResponse` opens a path only as it replies, when it may be another file's.
    """
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, errors='replace')}",
        # A model wrote the file. If a browser showed it as a page here, it could approve calls.
        "Content-Security-Policy": "sandbox",
        "Cache-Control": "no-store",
    }
    return StreamingResponse(
        _pieces(file, size), media_type="application/octet-stream", headers=headers
    )


def _pieces(file: BinaryIO, left: int) -> Iterator[bytes]:
    with file:
        while piece := file.read(min(left, _PIECE_BYTES)):
            left -= len(piece)
            yield piece
