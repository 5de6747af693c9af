"""Chooses the proxy and the certificates by which a server is reached."""

import functools
import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import httpcore
import httpx

from react_agent.errors import UsageError
from react_agent.providers.wire.endpoint import Endpoint


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with the same route can share a connection."""

    origin: str
    tls: ssl.SSLContext
    proxy: str | None = field(repr=False)

    def pool_options(self) -> dict[str, Any]:
        return {"ssl_context": self.tls, "proxy": self.proxy and _proxy(self.proxy), "keepalive_expiry": 60}


def route_to(endpoint: Endpoint) -> Route:
    scheme, _, authority = endpoint.origin.partition("://")
    proxy = None
    if not _is_loopback(endpoint.host) and not urllib.request.proxy_bypass(authority):
        proxies = urllib.request.getproxies()
        proxy = proxies.get(scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return Route(endpoint.origin, _tls(scheme, os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")), proxy)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@functools.cache
def _tls(scheme: str, *_certificate_settings: str | None) -> ssl.SSLContext:
    """httpx reads the certificate settings itself. They are arguments only to key the cache."""
    try:  # Loading certificates is slow, and plain HTTP needs none.
        return httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    except OSError as error:
        raise UsageError(f"The certificates cannot be loaded: {error}. Check SSL_CERT_FILE.") from None


def _proxy(url: str) -> httpcore.Proxy:
    if url.lower().startswith("socks5") and not find_spec("socksio"):
        raise UsageError("A SOCKS proxy is set, and needs a package: pip install socksio.")
    with suppress(ValueError, httpx.InvalidURL):  # httpx's error could show the proxy's password.
        proxy = httpx.Proxy(url)
        return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth)
    raise UsageError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address.")
