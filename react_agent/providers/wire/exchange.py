"""One request and its reply, with no I/O: the rules that the sync and the async transport share."""

import html
import re
import time
from collections.abc import Iterator, Mapping

from react_agent.errors import (
    AuthError,
    ContentFilterError,
    ContextError,
    QuotaError,
    RateLimitError,
    RequestError,
    ServiceError,
    UnavailableError,
)
from react_agent.providers.backend import Chunk, ParameterRefusedError, Request
from react_agent.providers.vendors.vendor import fits
from react_agent.providers.wire.decoder import Decoder
from react_agent.providers.wire.dialect import Dialect, encode
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.failures import Complaint, complaint_in_body, retry_after

_MAX_ERROR_BYTES = 64 * 1024
_MAX_QUOTED = 400
_SECONDS_FOR_ERROR_BODY = 2.0
_SECONDS_FOR_USAGE = 1.0  # after the finish reason
_SECONDS_FOR_END = 0.1  # after [DONE]; a new connection costs about as much

_ADVICE: dict[type[ServiceError], str] = {
    QuotaError: "Top up the account, or raise its quota.",
    ContentFilterError: "The service's content filter stopped this. Reword the question.",
    ContextError: "Shorten the input, or pick a model with a larger context.",
    RequestError: "Check the model's name, address and options.",
    RateLimitError: "Send fewer requests at once, or try again later.",
    UnavailableError: "Try again later.",
}


class Exchange:
    def __init__(
        self, endpoint: Endpoint, dialect: Dialect, request: Request, timeout: float, deadline: float
    ) -> None:
        self.endpoint = endpoint
        self._dialect = dialect
        self._request = request
        self._sent = dialect.body(request)
        self.content = encode(self._sent)
        self._timeout = timeout
        self._deadline = self._wait_until = deadline
        self._decoder = Decoder()
        self._status = 0
        self._headers: Mapping[str, str] = {}
        self._error_body = b""

    def patience(self) -> float:
        """How long the next read or write may block."""
        seconds = min(self._timeout, self._wait_until - time.monotonic(), 24 * 3600)
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def wait_at_most(self, seconds: float) -> None:
        self._wait_until = min(self._deadline, time.monotonic() + seconds)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status, self._headers = status, headers
        if status >= 300:
            self.wait_at_most(_SECONDS_FOR_ERROR_BODY)

    def feed(self, data: bytes) -> Iterator[Chunk]:
        if self._status >= 300:
            self._error_body += data[: _MAX_ERROR_BYTES - len(self._error_body)]
            if len(self._error_body) == _MAX_ERROR_BYTES:
                raise Complaint("the error is too long")
            return
        chunk = None
        for chunk in self._decoder.feed(data):
            yield chunk
            if self._decoder.done:
                self.wait_at_most(_SECONDS_FOR_END)
            elif self._decoder.finish and (chunk.finish or chunk.text):
                self.wait_at_most(_SECONDS_FOR_USAGE)
        if chunk is None:
            yield Chunk()

    def end(self) -> Iterator[Chunk]:
        """The body ended cleanly."""
        if self._status >= 300:
            raise Complaint("the request failed")
        yield from self._decoder.end()
        if self._decoder.finish is None and self._dialect.options.accept_bare_end:
            yield Chunk(finish="stop")

    def verdict(self, problem: Exception) -> ServiceError | None:
        """The error to raise for what went wrong, or None if the reply was already whole."""
        if self._status >= 300:
            return self._refusal(complaint_in_body(self._error_body, self._status))
        error = self._refusal(problem) if isinstance(problem, Complaint) else self._breakdown(problem)
        return error if self._decoder.finish is None or isinstance(error, ContentFilterError) else None

    def _refusal(self, complaint: Complaint) -> ServiceError:
        kind = complaint.kind(self._dialect.vendor.errors)
        labels = [f"HTTP {complaint.status}"] * (complaint.status >= 300) + list(complaint.codes[:1])
        label = f" ({self._quote(', '.join(labels))})" if labels else ""
        what = "sent something that is not a chat reply" if complaint.unreadable else "failed"
        said = f"{self._where} {what}{label}: {self._quote(complaint.message) or 'no reason given'}."
        about_a_field = kind is RequestError and complaint.status in (200, 400, 422)
        if about_a_field and (field := self._dialect.learn(self._sent, complaint.param or complaint.message)):
            return ParameterRefusedError(f"{said} `{field}` will not be sent again.", self._request)
        message = f"{said} {self._advice(kind, complaint)}"
        if issubclass(kind, UnavailableError):
            return kind(message, retry_after=retry_after(self._headers))
        return kind(message)

    def _advice(self, kind: type[ServiceError], complaint: Complaint) -> str:
        vendor = self._dialect.vendor
        if kind is AuthError:
            return self.endpoint.key_advice
        if complaint.unreadable or complaint.status in (301, 302, 307, 308, 404, 405):
            advice = f"Check the model's name and the base URL (base_url or {vendor.url_variables[0]})."
        else:
            advice = _ADVICE[kind]
        hints = [hint for pattern, hint in vendor.retired.items() if fits(pattern, self._dialect.name)]
        return hints[0] if hints and kind is RequestError else advice

    def _breakdown(self, problem: Exception) -> ServiceError:
        import httpx

        unreachable = isinstance(problem, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        if isinstance(problem, TimeoutError | httpx.TimeoutException) and not unreachable:
            if time.monotonic() >= self._deadline - 0.01:
                return UnavailableError(f"{self._where} did not finish within the time limit.")
            return UnavailableError(
                f"{self._where} sent nothing for {self._timeout:g} seconds. "
                "If the server is only slow, raise the model's timeout."
            )
        cause = self._quote(str(problem)) or type(problem).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return RequestError(
                f"{self._where} has a certificate that is not trusted: {cause}. "
                "If it comes from your own authority, set SSL_CERT_FILE."
            )
        if unreachable:
            return UnavailableError(
                f"{self._where} cannot be reached: {cause}. "
                "Check the address, that the server is running, and any proxy settings."
            )
        return UnavailableError(f"{self._where} broke off: {cause}. Try again later.")

    @property
    def _where(self) -> str:
        return f"{self._dialect.vendor.name}:{self._dialect.name} at {self.endpoint.address}"

    def _quote(self, text: str) -> str:
        """A server's words as one short, printable line with no secret in it."""
        text = self.endpoint.redact(text[:_MAX_ERROR_BYTES])
        if text.lstrip().startswith("<"):
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = "a web page" + (f" titled {html.unescape(title[1]).strip()}" if title else "")
        text = " ".join("".join(c if c.isprintable() else " " for c in self.endpoint.redact(text)).split())
        return text.rstrip(".。") if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "…"
