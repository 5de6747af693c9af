"""JSON, errors and event streams, as they go out."""

from collections.abc import AsyncIterator, Iterable, Mapping

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from react_agent.server.errors import ApiError, JsonObject, as_api_error
from react_agent.support import exact_json
from react_agent.support.text import well_formed

# OpenAI's clients would retry after these errors, which cannot help.
_DO_NOT_RETRY = ("model_refused", "run_busy", "not_waiting", "needs_reply", "not_at_limit")
# JSON allows these as they are, but many clients split a stream's lines at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

Frame = JsonObject | bytes


def as_events(frames: Iterable[Frame], *, named: bool = False) -> bytes:
    body = bytearray()
    for frame in frames:
        if named and isinstance(frame, dict):
            body += f"event: {frame['type']}\n".encode()
        body += b"data: %b\n\n" % (frame if isinstance(frame, bytes) else _encode(frame))
    return bytes(body)


def event_stream(body: AsyncIterator[bytes] | list[bytes]) -> StreamingResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(body, headers=headers, media_type="text/event-stream")


def _encode(data: object) -> bytes:
    text = exact_json.dumps(data)
    return (text if text.isascii() else well_formed(text).translate(_LINE_ENDS)).encode()


def json_response(
    data: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {"Cache-Control": "no-store", **(headers or {})}
    return Response(_encode(data), status, headers, "application/json")


async def handle_error(request: Request, cause: Exception) -> Response:
    error = as_api_error(cause)
    is_anthropic = "/v1/messages" in request.scope["path"]
    return error_response(error, error.anthropic_body() if is_anthropic else error.body())


def error_response(error: ApiError, body: JsonObject) -> Response:
    retry = {"X-Should-Retry": "false"} if error.code in _DO_NOT_RETRY else {}
    return json_response(body, error.status, error.headers | retry)
