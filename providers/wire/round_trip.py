"""One request and its reply, with no I/O. Every transport drives it, so they all follow the same rules."""

import html
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from react_agent import errors
from react_agent.errors import ServiceError
from react_agent.providers.backend import Chunk, ImageRefusedError, ParameterRefusedError, Request
from react_agent.providers.wire.decoder import Decoder
from react_agent.providers.wire.dialect import Dialect, encode
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.failures import ReportedFailure, failure_in_body, retry_after
from react_agent.providers.wire.retirement import is_retired, retirement_advice
from react_agent.support.content import has_images, tokens_in

_MAX_ERROR_BYTES = 64 * 1024
_MAX_QUOTED = 400
_SMALLEST_CONTEXT = 2048  # A prompt of fewer tokens has not overflowed.
_SECONDS_FOR_ERROR_BODY = 2.0
_SECONDS_AFTER_FINISH = 1.0  # The token counts come after the finish reason.
_SECONDS_AFTER_DONE = 0.1  # Reading to the end saves a new connection, which costs about as much.

_ADVICE: dict[type[ServiceError], str] = {
    errors.QuotaError: "Top up the account, or raise its quota.",
    errors.ContentFilterError: "The service's content filter stopped this. Reword the question.",
    errors.ContextError: "Shorten the input, or pick a model with a larger context.",
    errors.RequestError: "Check the model's name, address and options.",
    errors.RateLimitError: "Send fewer requests at once, or try again later.",
    errors.UnavailableError: "Try again later.",
}
_ABOUT_IMAGES = r"(?i)image|multi-?modal|图片|图像|多模态"
_IMAGE_ADVICE = "Use a model that reads images, check the image's format and size, or leave it out."
_PROXY_LOGIN_REFUSED = re.compile(
    r"""
      (^|HTTP\ |failed:\ )407\b        # Tunnel connection failed: 407
    | SOCKS.*(login|authentication)    # the SOCKS proxy wants another login
    | ^Invalid\ username/password | NO\ ACCEPTABLE\ METHODS  # httpx's two ways to say that
    """,
    re.VERBOSE,
)

# The process remembers each address and model that has sent a finish reason in a stream.
_seen_to_finish: set[tuple[str, str]] = set()


class RoundTrip(AbstractContextManager["RoundTrip"]):
    """A transport sends `content` and calls `begin` and `feed`, all within `with round_trip:`."""

    def __init__(
        self,
        endpoint: Endpoint,
        dialect: Dialect,
        request: Request,
        timeout: float,
        deadline: float,
    ) -> None:
        self.endpoint = endpoint
        self._dialect, self._request = dialect, request
        self._model = (endpoint.address, dialect.name)
        self._where = f"{dialect.vendor.name}:{dialect.name} at {endpoint.address}"
        self._sent = dialect.body(request)
        self.content = encode(self._sent)
        self._timeout = timeout
        self._deadline = self._wait_until = deadline
        self._decoder = Decoder()
        self._status = 0
        self._headers: Mapping[str, str] = {}
        self._error_body = b""
        self._is_empty = True

    def seconds_to_wait(self) -> float:
        """How long the next read or write may block. Raises `TimeoutError` if no time is left."""
        seconds = min(self._timeout, self._wait_until - time.monotonic(), 24 * 3600)
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def _wait_at_most(self, seconds: float) -> None:
        self._wait_until = min(self._deadline, time.monotonic() + seconds)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status, self._headers = status, headers
        if status >= 300:
            self._wait_at_most(_SECONDS_FOR_ERROR_BODY)

    def feed(self, data: bytes | None) -> Iterator[Chunk]:
        """Read the next bytes of the body. None stands for its clean end."""
        if self._status >= 300:
            self._error_body = (self._error_body + (data or b""))[:_MAX_ERROR_BYTES]
            if data is None or len(self._error_body) == _MAX_ERROR_BYTES:
                raise ReportedFailure("the request failed")
            return
        decoder, chunk = self._decoder, None
        for chunk in decoder.feed(data):
            if decoder.marks_its_end:
                _seen_to_finish.add(self._model)
            self._is_empty = self._is_empty and not (chunk.text or chunk.reasoning or chunk.calls)
            yield chunk
            if decoder.done:
                self._wait_at_most(_SECONDS_AFTER_DONE)
            elif decoder.finish and (chunk.finish or chunk.text):
                self._wait_at_most(_SECONDS_AFTER_FINISH)
        has_ended = decoder.done or data is None
        if has_ended and self._is_empty and self._may_have_overflowed():
            raise ReportedFailure(
                "the reply to a long prompt was empty", codes=("context_length_exceeded",)
            )
        if has_ended and not decoder.finish and self._is_whole_without_a_reason():
            decoder.finish = "stop"
            yield Chunk(finish="stop")
        elif chunk is None and data is not None:
            yield Chunk()

    def _may_have_overflowed(self) -> bool:
        texts = [
            str(self._request.tools),
            *(each["content"] or "" for each in self._request.messages),
        ]
        return (
            self._dialect.quirks.overflows_silently
            and sum(map(tokens_in, texts)) > _SMALLEST_CONTEXT
        )

    def _is_whole_without_a_reason(self) -> bool:
        # `"finish_reason": null` proves nothing: some servers put it in every frame and never give a reason.
        gives_reasons = self._model in _seen_to_finish or self.endpoint.sends_finish_reasons
        return self._dialect.options.accept_bare_end or (self._decoder.done and not gives_reasons)

    def __exit__(self, _kind: object, problem: BaseException | None, _traceback: object) -> bool:
        """Raise a `ServiceError` for whatever went wrong, unless the reply had already ended."""
        if not isinstance(problem, Exception):
            return False
        if self._status >= 300:
            problem = failure_in_body(self._error_body, self._status)
        if isinstance(problem, ReportedFailure):
            error = self._server_error(problem)
        else:
            error = self._network_error(problem)
        voids_reply = isinstance(error, errors.ContentFilterError | errors.ContextError)
        if (self._decoder.finish or self._decoder.done) and not voids_reply:
            return True
        try:
            raise error
        finally:
            error.__context__ = None  # The original exception could hold a key.

    def _server_error(self, failure: ReportedFailure) -> ServiceError:
        if failure.status == 407:
            return self._proxy_login_error("the proxy answered HTTP 407")
        vendor = self._dialect.vendor
        kind = failure.kind(vendor.errors)
        labels = [f"HTTP {failure.status}"] if failure.status >= 300 else []
        label = self._quote(", ".join([*labels, *failure.codes[:1]]))
        what = "sent something that is not a chat reply" if failure.unreadable else "failed"
        what = f"{what} ({label})" if label else what
        said = f"{self._where} {what}: {self._quote(failure.message) or 'no reason given'}."
        # A retirement comes under many statuses, but a code for a quota or a filter is believed.
        is_vague = kind in (errors.RequestError, errors.AuthError, errors.UnavailableError)
        if is_vague and is_retired(failure, vendor, self._dialect.name):
            advice = retirement_advice(vendor, self._dialect.name)
            return errors.RequestError(f"{said} {advice}", model_is_retired=True)
        about_a_field = kind is errors.RequestError and failure.status in (200, 400, 422)
        with_images = has_images(self._request.messages)
        # llama.cpp refuses an image with a 500.
        is_500 = kind is errors.UnavailableError and failure.status == 500
        if (
            with_images
            and (kind is errors.RequestError or is_500)
            and re.search(_ABOUT_IMAGES, failure.message)
        ):
            return ImageRefusedError(f"{said} The model did not take an image. {_IMAGE_ADVICE}")
        if about_a_field and (
            correction := self._dialect.correct(self._request, self._sent, failure)
        ):
            name, value = correction
            change = f"without `{name}`" if value is None else f"with `{name}` set to {value!r}"
            corrected = replace(
                self._request, corrections={**self._request.corrections, name: value}
            )
            return ParameterRefusedError(f"{said} The request is sent again {change}.", corrected)
        message = f"{said} {self._advice(kind, failure)}"
        if (
            with_images and about_a_field
        ):  # Some servers say no more than that a parameter is wrong.
            return ImageRefusedError(f"{message} An image may be the cause. {_IMAGE_ADVICE}")
        if issubclass(kind, errors.UnavailableError):
            return kind(message, retry_after=retry_after(self._headers))
        return kind(message)

    def _advice(self, kind: type[ServiceError], failure: ReportedFailure) -> str:
        vendor = self._dialect.vendor
        base_url = f"the base URL (base_url or {vendor.url_variables[0]})"
        new_address = self._redirected_to()
        if new_address:
            return f"It redirects to {new_address}. If you trust it, change {base_url} to match."
        if kind is errors.AuthError:
            return self.endpoint.key_advice
        if kind is errors.RequestError and failure.needs_activation:
            return "Activate the service and this model for your account, in the vendor's console."
        if (
            kind is errors.RequestError
            and self._request.tools
            and re.search(r"\btool", failure.message)
        ):
            return 'If the model takes no native tools here, use protocol="react".'
        if kind is errors.ContextError and vendor.context_hint:
            return f"Shorten the input, or {vendor.context_hint}."
        if failure.unreadable or failure.status in (301, 302, 307, 308, 404, 405):
            return f"Check the model's name and {base_url}."
        return _ADVICE[kind]

    def _redirected_to(self) -> str:
        """The address that a redirect names, if any, less the login and query that it may hold."""
        location = self._headers.get("location")
        if not location or not 300 <= self._status < 400:
            return ""
        try:
            parts = urlsplit(urljoin(self.endpoint.address, location))
        except ValueError:
            return ""
        host = parts.netloc.rpartition("@")[2]
        return self._quote(f"{parts.scheme}://{host}{parts.path}")

    def _proxy_login_error(self, cause: str) -> ServiceError:
        return errors.RequestError(
            f"{self._where} cannot be reached: {cause}. The proxy's login is missing or wrong. "
            "Give it in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, as in http://USER:PASSWORD@HOST:PORT."
        )

    def _network_error(self, problem: Exception) -> ServiceError:
        # Our transport, httpx, requests and urllib3 share these names of errors, but no classes.
        name = type(problem).__name__
        unreachable = name in ("ConnectError", "ConnectTimeout", "ProxyError")
        if "Timeout" in name and not unreachable:
            if time.monotonic() >= self._deadline - 0.01:
                return errors.UnavailableError(
                    f"{self._where} did not finish within the time limit."
                )
            return errors.UnavailableError(
                f"{self._where} sent nothing for {self._timeout:g} seconds. "
                "If the server is only slow, raise the model's timeout."
            )
        cause = self._quote(str(problem)) or name
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return errors.RequestError(
                f"{self._where} has a certificate that is not trusted: {cause}. "
                "If it comes from your own authority, set SSL_CERT_FILE."
            )
        if unreachable and _PROXY_LOGIN_REFUSED.search(str(problem)):
            return self._proxy_login_error(cause)
        if unreachable:
            return errors.UnavailableError(
                f"{self._where} cannot be reached: {cause}. "
                "Check the address, that the server is running, and any proxy settings."
            )
        return errors.UnavailableError(f"{self._where} broke off: {cause}. Try again later.")

    def _quote(self, text: str) -> str:
        """A server's words as one short, printable line with no secret in it."""
        text = self.endpoint.redact(text[:_MAX_ERROR_BYTES])
        if re.match(r"\s*<[a-zA-Z!?]", text):  # DashScope starts plain messages with "<400>".
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = "a web page" + (f" titled {html.unescape(title[1]).strip()}" if title else "")
        text = " ".join(
            "".join(c if c.isprintable() else " " for c in self.endpoint.redact(text)).split()
        )
        return text.rstrip(".。") if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "…"
