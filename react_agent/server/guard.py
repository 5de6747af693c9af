"""Checks who may ask, and how much they may send, before any route runs."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable
from typing import Literal

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from react_agent.errors import UsageError
from react_agent.server.encoding import handle_error
from react_agent.server.errors import ApiError
from react_agent.support.language import phrase
from react_agent.support.threads import off_loop

# These paths show nothing of any run, and a browser cannot send a token when it loads them.
_NEEDS_NO_TOKEN = re.compile(r"/(health|docs|openapi\.json|(page|docs)/.*)?")
_HOST = re.compile(
    r"""
    (?: \[ (?P<ipv6> [0-9a-f:.]+ ) \]     # [::1]
      | (?P<name> [\w.-]+? ) \.?          # example.com, or 127.0.0.1
    )
    (?: :\d{1,5} )?                       # the port
    """,
    re.ASCII | re.VERBOSE,
)
_ORIGIN = re.compile(r"[a-z][a-z+-]*://([^/]+)")

SMALL_BODY = 16_000  # bytes; the work on a larger one is kept off the event loop
_MOST_VALUES = 100_000
_DEEPEST = 100
_STRING_OR_MARK = re.compile(
    r"""
    " (?: [^"\\]++ | \\. )*+ "?     # a string, which is skipped whatever it holds
    | (?P<mark> [\[\]{},0-9] )      # a bracket, a comma or a digit
    """,
    re.DOTALL | re.VERBOSE,
)


class AccessRules:
    def __init__(
        self, token: str | Literal[False] | None, hosts: Iterable[str], origins: Iterable[str]
    ):
        is_well_formed = isinstance(token, str) and re.fullmatch("[!-~]+", token)
        if not (is_well_formed or token is None or token is False):
            raise UsageError(
                "The token must be ASCII letters, digits or punctuation, with no spaces."
            )
        self._token = _digest(token) if token else None
        self._local_only = token is None
        self._hosts = {"localhost", *map(_checked_host, _normalised(hosts))}
        self.origins = set(map(_checked_origin, _normalised(origins)))

    def check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._check_site(headers.get("host", "").lower(), headers.get("origin"))
        peer = _address((scope.get("client") or [""])[0])  # A Unix socket has no peer address.
        if self._local_only and peer and not peer.is_loopback:
            message = "With no token this server answers only its own machine. Set one."
            raise ApiError(403, "local_only", message)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if self._token and not _NEEDS_NO_TOKEN.fullmatch(path):
            _check_token(headers, self._token)

    def _check_site(self, host: str, origin: str | None) -> None:
        # Any site can point a name of its own at this machine, but it cannot own an IP address.
        name = _name_of(host)
        if name not in self._hosts and not _address(name):
            advice = "The operator can add it with --allow-host, or hosts= in Python."
            raise ApiError(
                403, "host_not_allowed", f"The host {host!r:.100} is not allowed. {advice}"
            )
        own_origins = {f"http://{host}", f"https://{host}"}
        if origin is not None and origin.lower() not in own_origins | self.origins:
            advice = "The operator can add it with --allow-origin, or origins= in Python."
            raise ApiError(
                403, "origin_not_allowed", f"Pages at {origin!r:.100} may not call this. {advice}"
            )


class GuardMiddleware:
    def __init__(self, app: ASGIApp, rules: AccessRules, max_body: int) -> None:
        self._app = app
        self._rules = rules
        self._max_body = max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._rules.check(scope)
            unread = [await self._read_body(scope, receive)]
            body = unread[0]["body"]
            if len(body) > SMALL_BODY:
                await off_loop(_check_body, body)
            else:
                _check_body(body)
        except (ApiError, UsageError) as error:
            refusal = await handle_error(Request(scope), error)
            return await refusal(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # In another site's frame, a user could be tricked into clicking Approve.
                MutableHeaders(scope=message).update(
                    {"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}
                )
            await send(message)

        return await self._app(scope, replay, send_with_headers)

    async def _read_body(self, scope: Scope, receive: Receive) -> Message:
        """Return the whole body as one message, or the message that the client has hung up."""
        declared = Headers(scope=scope).get("content-length", "")
        size = int(declared) if declared.isdecimal() else 0
        body = bytearray()
        while max(size, len(body)) <= self._max_body:
            message = await receive()
            body += message.get("body", b"")
            if not message.get("more_body") and len(body) <= self._max_body:
                return {**message, "body": bytes(body)}
        advice = "Send less, or have the operator raise --max-body."
        raise ApiError(
            413, "body_too_large", f"The body is over {self._max_body:,} bytes. {advice}"
        )


def _check_token(headers: Headers, wanted: bytes) -> None:
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    keys = (bearer if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
    # Digests are compared, so that not even the length shows in the time taken.
    if not any(hmac.compare_digest(_digest(key.strip()), wanted) for key in keys):
        advice = "Send the server's token as the API key, or as Authorization: Bearer TOKEN."
        raise ApiError(401, "invalid_api_key", advice, headers={"WWW-Authenticate": "Bearer"})


def _check_body(body: bytes) -> None:
    # UTF-16 and UTF-32 have null bytes, and Python's JSON reader would take them unchecked.
    if b"\0" in body:
        raise UsageError("The body is not UTF-8 JSON: it has null bytes. Encode it as UTF-8.")
    try:
        check_json(body.decode(errors="surrogatepass"), "The body")
    except UnicodeDecodeError as error:
        raise UsageError(
            f"The body is not UTF-8, from byte {error.start:,} on. Encode it as UTF-8."
        ) from None


def check_json(text: str, subject: str, values: int = 0) -> int:
    """Refuse JSON that is too much to parse, since no other thread runs while the parser does.

    It returns the count of values, going on from `values`.
    """
    depth = 0
    for found in _STRING_OR_MARK.finditer(text):
        mark = found["mark"]
        if not mark:
            continue
        depth += (mark in "[{") - (mark in "]}")
        values += mark not in "]}"  # Numbers are slow to convert, so each digit counts too.
        if depth > _DEEPEST:
            raise UsageError(f"{subject} nests more than {_DEEPEST} deep. Flatten it.")
        if values > _MOST_VALUES:
            raise UsageError(
                f"{subject} has more than {_MOST_VALUES:,} values and digits. Send fewer."
            )
    return values


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _name_of(host: str) -> str:
    found = _HOST.fullmatch(host)
    return (found["ipv6"] or found["name"]) if found else ""


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _normalised(names: Iterable[str]) -> list[str]:
    return [str(name).strip().lower() for name in ([names] if isinstance(names, str) else names)]


def _checked_host(host: str) -> str:
    name = _name_of(host)
    if not name:
        raise UsageError(
            phrase("{!r} is not a host. Give each name in full, such as agent.example.com.", host)
        )
    return name


def _checked_origin(origin: str) -> str:
    found = _ORIGIN.fullmatch(origin.rstrip("/"))
    if not (found and _name_of(found[1])):
        raise UsageError(
            phrase(
                "{!r} is not an origin. Give each in full, such as https://app.example.com.", origin
            )
        )
    return found[0]
