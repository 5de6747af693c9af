"""Turns a failed request into the error that its caller sees, with a cause and a fix."""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from urllib.parse import urljoin, urlsplit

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
from react_agent.providers.backend import ImageRefusedError, ParameterRefusedError, Request
from react_agent.providers.vendors.vendor import Fields
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.failures import MAX_ERROR_BYTES, ReportedFailure, retry_after
from react_agent.providers.wire.retirement import is_retired, retirement_advice
from react_agent.support.content import has_images
from react_agent.support.language import phrase, sentences, to_say
from react_agent.support.text import one_line

_MAX_QUOTED = 400
_ADVICE: dict[type[ServiceError], str] = {
    QuotaError: phrase("Top up the account, or raise its quota."),
    ContentFilterError: phrase("The service's content filter stopped this. Reword the question."),
    ContextError: phrase("Shorten the input, or pick a model with a larger context."),
    RequestError: phrase("Check the model's name, address and options."),
    RateLimitError: phrase("Send fewer requests at once, or try again later."),
    UnavailableError: phrase("Try again later."),
}
_ABOUT_IMAGES = r"(?i)image|multi-?modal|图片|图像|多模态"
_IMAGE_ADVICE = phrase(
    "Use a model that reads images, check the image's format and size, or leave it out."
)
_PROXY_LOGIN_REFUSED = r"""(?x)
      (^|failed:\ )407\b                                     # Tunnel connection failed: 407
    | SOCKS.*authentication                                  # SOCKS5 authentication failed
    | ^Invalid\ username/password | NO\ ACCEPTABLE\ METHODS  # httpx's two ways to say that
"""


class ClientFailure(Exception):
    """Code in the HTTP client raised, such as a user's signer or a mock. A retry would not help."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What is known about one request that has failed."""

    endpoint: Endpoint
    dialect: Dialect
    request: Request
    sent: Fields
    status: int  # It is 0 if no response came.
    response_headers: Mapping[str, str]
    redact: Callable[[str], str]

    def of_failure(self, failure: ReportedFailure) -> ServiceError:
        """The error for a failure that the server reported."""
        if failure.status == 407:
            return self._proxy_login_error(phrase("the proxy answered HTTP 407"))
        vendor = self.dialect.vendor
        kind = failure.kind(vendor.errors)
        said = self._what_was_said(failure)

        # A retirement comes under many statuses, but a code for a quota or a filter is believed.
        is_vague = kind in (RequestError, AuthError, UnavailableError)
        if is_vague and is_retired(failure, vendor, self.dialect.name):
            advice = retirement_advice(vendor, self.dialect.name)
            return RequestError(sentences(said, advice), model_is_retired=True)

        with_images = has_images(self.request.messages)
        if with_images and _blames_an_image(kind, failure):
            return ImageRefusedError(
                phrase("{} The model did not take an image. {}", said, _IMAGE_ADVICE)
            )

        message = sentences(said, self._advice(kind, failure))
        if kind is RequestError and failure.status in (200, 400, 422):  # A field may be at fault.
            refusal = self._refused_parameter(failure, said)
            if refusal:
                return refusal
            if with_images:  # Some servers say no more than that a parameter is wrong.
                return ImageRefusedError(
                    phrase("{} An image may be the cause. {}", message, _IMAGE_ADVICE)
                )
        if issubclass(kind, UnavailableError):
            return kind(message, retry_after=retry_after(self.response_headers))
        return kind(message)

    def of_network(
        self, problem: Exception, *, timeout: float, is_out_of_time: bool
    ) -> ServiceError:
        """The error for a request that did not get through, or whose response broke off."""
        # httpx, requests and urllib3 share these names of errors, but no classes.
        name = type(problem).__name__
        is_unreachable = name in ("ConnectError", "ConnectTimeout", "ProxyError")
        cause = phrase(self._quote(str(problem)) or name)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return RequestError(
                phrase(
                    "{} has a certificate that is not trusted: {}. "
                    "If it comes from your own authority, set SSL_CERT_FILE.",
                    self._where,
                    cause,
                )
            )
        if isinstance(problem, ClientFailure):
            return RequestError(
                phrase(
                    "The HTTP client for {} raised {}. "
                    "Check the client's auth, hooks and transport.",
                    self._where,
                    cause,
                )
            )
        if is_unreachable and re.search(_PROXY_LOGIN_REFUSED, str(problem)):
            return self._proxy_login_error(cause)
        if is_unreachable:
            if name == "ProxyError" and re.match(r"\d{3}\b", cause):  # As in "502 Bad Gateway".
                cause = phrase("the proxy answered HTTP {}", cause)
            return UnavailableError(
                phrase(
                    "{} cannot be reached: {}. "
                    "Check the address, that the server is running, and any proxy settings.",
                    self._where,
                    cause,
                )
            )
        if "Timeout" not in name:
            return UnavailableError(
                phrase("{} broke off: {}. Try again later.", self._where, cause)
            )
        if is_out_of_time:
            return UnavailableError(phrase("{} did not finish within the time limit.", self._where))
        return UnavailableError(
            phrase(
                "{} sent nothing for {:g} seconds. "
                "If the server is only slow, raise the model's timeout.",
                self._where,
                timeout,
            )
        )

    @property
    def _where(self) -> str:
        return phrase(
            "{}:{} at {}", self.dialect.vendor.name, self.dialect.name, self.endpoint.address
        )

    def _what_was_said(self, failure: ReportedFailure) -> str:
        statuses = [f"HTTP {failure.status}"] if failure.status >= 300 else []
        label = self._quote(", ".join([*statuses, *failure.codes[:1]]))
        codes = phrase(" ({})", label) if label else ""
        reason = phrase(self._quote(failure.message) or to_say("no reason given"))
        if failure.unreadable:
            return phrase(
                "{} sent something that is not a chat reply{}: {}.", self._where, codes, reason
            )
        return phrase("{} failed{}: {}.", self._where, codes, reason)

    def _refused_parameter(
        self, failure: ReportedFailure, said: str
    ) -> ParameterRefusedError | None:
        correction = self.dialect.correct(self.request, self.sent, failure)
        if not correction:
            return None
        name, value = correction
        change = (
            phrase("without `{}`", name)
            if value is None
            else phrase("with `{}` set to {!r}", name, value)
        )
        corrected = replace(self.request, corrections={**self.request.corrections, name: value})
        return ParameterRefusedError(
            phrase("{} The request is sent again {}.", said, change), corrected
        )

    def _advice(self, kind: type[ServiceError], failure: ReportedFailure) -> str:
        vendor = self.dialect.vendor
        base_url = phrase("the base URL (base_url or {})", vendor.url_variables[0])
        new_address = self._redirected_to()
        if new_address:
            return phrase(
                "It redirects to {}. If you trust it, change {} to match.", new_address, base_url
            )
        if kind is AuthError:
            return self.endpoint.key_advice
        if kind is RequestError and failure.needs_activation:
            return phrase(
                "Activate the service and this model for your account, in the vendor's console."
            )
        if kind is RequestError and self.request.tools and re.search(r"\btool", failure.message):
            return phrase('If the model takes no native tools here, use protocol="react".')
        if kind is ContextError and vendor.context_hint:
            return phrase("Shorten the input, or {}.", vendor.context_hint)
        if failure.unreadable or failure.status in (301, 302, 307, 308, 404, 405):
            return phrase("Check the model's name and {}.", base_url)
        return _ADVICE[kind]

    def _redirected_to(self) -> str:
        """The address that a redirect names, if any, less the login and query that it may hold."""
        location = self.response_headers.get("location")
        if not location or not 300 <= self.status < 400:
            return ""
        try:
            parts = urlsplit(urljoin(self.endpoint.address, location))
        except ValueError:
            return ""
        host = parts.netloc.rpartition("@")[2]
        return self._quote(f"{parts.scheme}://{host}{parts.path}")

    def _proxy_login_error(self, cause: str) -> ServiceError:
        return RequestError(
            phrase(
                "{} cannot be reached: {}. The proxy's login is missing or wrong. "
                "Give it in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, as in "
                "http://USER:PASSWORD@HOST:PORT.",
                self._where,
                cause,
            )
        )

    def _quote(self, text: str) -> str:
        """A server's words as one short, printable line with no secret in it."""
        text = self.redact(text[:MAX_ERROR_BYTES])
        if re.match(r"\s*<[a-zA-Z!?]", text):  # DashScope starts plain messages with "<400>".
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = "a web page"
            if title:  # Unescaping can bring out a key that was spelled with entities.
                text += f" titled {self.redact(html.unescape(title[1]))}"
        printable = "".join(each if each.isprintable() else " " for each in text)
        return one_line(printable, _MAX_QUOTED).rstrip(".。")


def _blames_an_image(kind: type[ServiceError], failure: ReportedFailure) -> bool:
    is_500 = kind is UnavailableError and failure.status == 500  # So llama.cpp refuses an image.
    is_refusal = kind is RequestError or is_500
    return is_refusal and re.search(_ABOUT_IMAGES, failure.message) is not None
