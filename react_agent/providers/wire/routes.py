"""The way to a server: by which proxy, and with which certificates.

ssl and urllib.request are slow to import, and a server on this machine needs neither.
"""

import base64
import functools
import ipaddress
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from react_agent.errors import UsageError
from react_agent.providers.wire.endpoint import Endpoint

if TYPE_CHECKING:
    import ssl

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True, slots=True)
class Host:
    scheme: str
    name: str  # This is in ASCII.
    port: int
    tls: "ssl.SSLContext | None"
    login: tuple[bytes, ...] = field(repr=False)  # A user's name and password, or nothing.

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def host_header(self) -> str:
        return self.authority.removesuffix(f":{_PORTS[self.scheme]}")

    @property
    def proxy_headers(self) -> dict[str, str]:
        token = base64.b64encode(b":".join(self.login)).decode()
        return {"proxy-authorization": f"Basic {token}"} if token else {}


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with the same route can share a connection."""

    server: Host
    proxy: Host | None

    @property
    def forwarder(self) -> Host | None:
        """The proxy, if it is handed each request. Any other makes a tunnel."""
        return self.proxy if self.proxy and "http" in self.proxy.scheme and not self.server.tls else None


def route_to(endpoint: Endpoint) -> Route:
    return Route(_host(endpoint.origin), None if _is_loopback(endpoint.host) else _proxy_for(endpoint.origin))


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
    raise UsageError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address.")


def _host(url: str) -> Host:
    parts = urlsplit(url)
    name = (parts.hostname or "").encode("idna").decode()
    tls = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")) if parts.scheme == "https" else None
    login = (parts.username or "", parts.password or "") if "@" in parts.netloc else ()
    port = parts.port or _PORTS[parts.scheme]
    return Host(parts.scheme, name, port, tls, tuple(unquote(each).encode() for each in login))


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
        raise UsageError(f"The certificates cannot be loaded: {error}. Check SSL_CERT_FILE.") from None
    context.set_alpn_protocols(["http/1.1"])
    return context
