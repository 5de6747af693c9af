"""A model's address, the way to it, its credentials, and how those are kept out of messages.

ssl and urllib.request are slow to import, and a server on this machine needs neither.
"""

import base64
import functools
import ipaddress
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from react_agent.errors import UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.support.secrets import hide, possible_secrets, secrets_in_address
from react_agent.support.text import is_web_address

if TYPE_CHECKING:
    import ssl

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_PATH = "/chat/completions"


@dataclass(frozen=True, slots=True)
class Host:
    scheme: str
    name: str  # This is in ASCII.
    port: int
    tls: "ssl.SSLContext | None"
    login: tuple[bytes, ...] = field(repr=False)  # A user's name and password, or nothing.
    authority: str  # This is the name and the port.
    host_header: str
    proxy_headers: dict[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with the same route can share a connection."""

    server: Host
    proxy: Host | None
    forwarder: Host | None  # The proxy, if it is handed each request. Any other makes a tunnel.


class Endpoint:
    """One vendor's chat address and credentials, from the options or else the environment."""

    def __init__(self, vendor: Vendor, options: ModelOptions, environ: Mapping[str, str]) -> None:
        base, base_source = _setting(options.base_url, "base_url", vendor.url_variables, environ)
        key, key_source = _setting(options.api_key, "api_key", vendor.key_variables, environ)
        parts = _split(base or vendor.base_url, base_source)
        login = unquote(f"{parts.username}:{parts.password or ''}")
        login = (
            base64.b64encode(login.encode()).decode() if parts.username or parts.password else ""
        )
        if login and not options.api_key:
            key = ""  # A password in the address wins over a key in the environment.
        known = [key, login, *(options.headers or {}).values()]
        known += possible_secrets(options.extra_body) + secrets_in_address(parts.geturl())
        self._secrets = _secrets(parts, known)
        self.headers = {"content-type": "application/json", "user-agent": "react-agent"}
        if key or login:
            self.headers["authorization"] = f"Bearer {key}" if key else f"Basic {login}"
        self.headers |= {name.lower(): value for name, value in (options.headers or {}).items()}

        self._host = parts.hostname or ""
        self.is_loopback = _is_loopback(self._host)  # Such an address is never proxied.
        self._origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
        self.url = self._origin + path + (f"?{parts.query}" if parts.query else "")
        self.address = self._origin + self.redact(path)  # Unlike the URL, this is safe to show.
        other_service = vendor.generic and self._host != urlsplit(vendor.base_url).hostname
        self.self_hosted = vendor.self_hosted or other_service
        self.sends_finish_reasons = vendor.sends_finish_reasons and not other_service
        self.used_route: Route | None = None

        self.key_advice = f"{_key_advice(vendor, key, key_source)} {vendor.key_hint}".rstrip()
        self.key_problem = ""  # This says why no request can be sent.
        if not re.fullmatch(r"[ -~]*", key):
            self.key_problem = (
                f"The key in {key_source} has a character that no key has, such as a curly quote, "
                "a Chinese character or a line break. Copy the key again."
            )
        elif not self.self_hosted and "authorization" not in self.headers:
            self.key_problem = f"There is no key for {vendor.name}. {self.key_advice}"

    def route(self) -> Route:
        if not self.used_route:
            proxy = None if self.is_loopback else _proxy_for(self._origin)
            server = _host(self._origin)
            forwarder = proxy if proxy and "http" in proxy.scheme and not server.tls else None
            self.used_route = Route(server, proxy, forwarder)
        return self.used_route

    def conceal(self, *secrets: str) -> None:
        """Keep more credentials out of messages, such as a token that was fetched with the key."""
        self._secrets = self._secrets | _secrets(urlsplit(self._origin), list(secrets))

    def redact(self, text: str) -> str:
        return hide(text, self._secrets)


def _setting(
    given: str | None, option: str, variables: tuple[str, ...], environ: Mapping[str, str]
) -> tuple[str, str]:
    """A setting's value and the name it came under. An option, even an empty one, hides the environment."""
    if given is not None:
        return given.strip(), option
    for variable in variables:
        if value := environ.get(variable, "").strip():
            return value, variable
    return "", option


def _key_advice(vendor: Vendor, key: str, source: str) -> str:
    variables = " or ".join(vendor.key_variables)
    if not key:
        return f"Set {variables}, or pass api_key= to Model."
    if source in vendor.key_variables:
        return f"Check the key in {source}."
    return f"Check the key given as api_key, which is used in place of {variables}."


def _split(url: str, source: str) -> SplitResult:
    if not is_web_address(url) or not url.isprintable() or " " in url:
        # The address is not shown, as it may hold a password.
        raise UsageError(
            f"{source} must be an http:// or https:// address, like http://localhost:8000/v1."
        )
    return urlsplit(url)


def _secrets(parts: SplitResult, known: list[str]) -> set[str]:
    """Everything that may be a credential, in each spelling that a server may echo."""
    values = [*known, *(value.rpartition(" ")[2] for value in known), parts.query]
    values += [
        unquote(parts.password or parts.username or ""),
        *dict(parse_qsl(parts.query)).values(),
    ]
    return {
        spelling
        for value in values
        for spelling in (value, quote(value, safe="", errors="replace"), value.replace("/", r"\/"))
    }


def _proxy_for(origin: str) -> Host | None:
    from urllib.request import getproxies, proxy_bypass

    scheme, _, authority = origin.partition("://")
    proxies = {} if proxy_bypass(authority) else getproxies()
    if not (url := proxies.get(scheme) or proxies.get("all")):
        return None
    url = url if "://" in url else f"http://{url}"
    with suppress(ValueError):  # This error could show the proxy's password.
        if urlsplit(url).scheme in _PORTS and (proxy := _host(url)).name:
            return proxy
    raise UsageError(
        "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address."
    )


def _host(url: str) -> Host:
    parts = urlsplit(url)
    name = (parts.hostname or "").encode("idna").decode()
    tls = (
        _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
        if parts.scheme == "https"
        else None
    )
    written = (parts.username or "", parts.password or "") if "@" in parts.netloc else ()
    login, port = (
        tuple(unquote(each).encode() for each in written),
        parts.port or _PORTS[parts.scheme],
    )
    authority = f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
    host_header = authority.removesuffix(f":{_PORTS[parts.scheme]}")
    headers = (
        {"proxy-authorization": f"Basic {base64.b64encode(b':'.join(login)).decode()}"}
        if login
        else {}
    )
    return Host(parts.scheme, name, port, tls, login, authority, host_header, headers)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@functools.cache
def _tls(file: str | None, folder: str | None) -> "ssl.SSLContext":
    import ssl

    import certifi

    try:
        context = ssl.create_default_context(
            cafile=file or (None if folder else certifi.where()), capath=None if file else folder
        )
    except OSError as error:
        raise UsageError(
            f"The certificates cannot be loaded: {error}. Check SSL_CERT_FILE."
        ) from None
    context.set_alpn_protocols(["http/1.1"])
    return context
