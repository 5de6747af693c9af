"""Every error goes out in the client's own shape, with a status that says whether to retry."""

import logging
import math
from dataclasses import dataclass, field
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from react_agent import errors
from react_agent.providers.backend import ImageRefusedError

JsonObject = dict[str, Any]
OVERFLOW = "context_length_exceeded"  # the code of a full context
_log = logging.getLogger("react_agent.server")

# The first match counts. A vendor's refusal of the operator's key is 502 to a caller, not 401.
_STATUSES: tuple[tuple[type[Exception], int, str], ...] = (
    (errors.UsageError, 400, "invalid_request"),
    (errors.ContextError, 400, OVERFLOW),
    (ImageRefusedError, 400, "image_refused"),
    (errors.ContentFilterError, 400, "content_filter"),
    (errors.RunBusyError, 409, "run_busy"),
    (errors.RateLimitError, 429, "rate_limit_exceeded"),
    (errors.StoreError, 500, "journal_error"),
    (errors.UnavailableError, 502, "model_unavailable"),
    (errors.ServiceError, 502, "model_refused"),
)
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPIC_TYPES = _TYPES | {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}

OPENAPI_ERRORS: dict[int | str, dict[str, Any]] = {
    "default": {"description": 'An error: `{"error": {"message", "type", "param", "code"}}`.'}
}


@dataclass(eq=False)
class ApiError(Exception):
    status: int
    code: str
    message: str
    param: str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def body(self) -> JsonObject:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _TYPES.get(self.status, usual)
        return {
            "error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        }

    def anthropic_body(self) -> JsonObject:
        usual = "api_error" if self.status >= 500 else "invalid_request_error"
        kind = _ANTHROPIC_TYPES.get(self.status, usual)
        error: JsonObject = {"type": kind, "message": self.message}
        if self.param == "thread":
            # On this code, the anthropic package's tool runner goes on without a thread.
            error["details"] = {"error_code": "thread_unsupported_request"}
        return {"type": "error", "error": error}


def invalid_request(message: str, param: str | None = None) -> ApiError:
    return ApiError(400, "invalid_request", message, param=param)


def as_api_error(error: BaseException) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RequestValidationError):
        return _malformed(error)
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "invalid_request"
        advice = (
            "The routes are listed at /docs; only OpenAI clients need a base URL ending in /v1."
        )
        headers = dict(error.headers or {})
        return ApiError(error.status_code, code, f"{error.detail}. {advice}", headers=headers)
    for kind, status, code in _STATUSES:
        if isinstance(error, kind):
            if status >= 500:
                _log.warning("A request failed: %r", error)
            wait = math.ceil(getattr(error, "retry_after", None) or 1)
            headers = {"Retry-After": str(wait)} if status == 429 else {}
            return ApiError(status, code, str(error), headers=headers)
    _log.error("A request failed.", exc_info=error)
    return ApiError(500, "internal_error", "The server failed. Its log has the cause.")


def _malformed(error: RequestValidationError) -> ApiError:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return invalid_request(
            f"The body is not JSON: {first['ctx']['error']} at character {first['loc'][1]}."
        )
    param = ".".join(map(str, first["loc"][1:]))  # after "body" or "query"
    if not param:
        return invalid_request(
            "Send a JSON object, with the header Content-Type: application/json."
        )
    if first["type"] == "too_long":
        return invalid_request(
            f"{param}: The limit is {first['ctx']['max_length']:,}. Send fewer.", param
        )
    return invalid_request(f"{param}: {first['msg'].removeprefix('Value error, ')}.", param)
