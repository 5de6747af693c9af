"""Keeps `fetch_page` off the user's own network, since anyone may have told the model a URL."""

import asyncio
import ipaddress
import socket
from contextlib import suppress

import httpx

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.text import is_web_address
from react_agent.tools.web.service import setting

_ALLOWED_HOSTS = "FETCH_PAGE_ALLOWED_HOSTS"
_SECONDS_BEFORE_NEXT_ADDRESS = 4
# These IPv6 addresses stand for the IPv4 address in their last four bytes.
_AS_IPV4 = [ipaddress.ip_network(each) for each in ("::/96", "::ffff:0:0/96", "64:ff9b::/96")]


async def guarded_get(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, headers: dict[str, str]
) -> httpx.Response:
    """Connect to the very address that was checked, since a second look-up could give another."""

    async def get_from(address: str, connect_seconds: float | None) -> httpx.Response:
        request = httpx.Request(
            "GET",
            url.copy_with(host=address),
            headers=headers | {"Host": url.netloc.decode()},
            extensions={
                "sni_hostname": url.raw_host.decode(),
                "timeout": {"connect": connect_seconds},
            },
        )
        return await transport.handle_async_request(request)

    *others, last = await _checked_addresses(url)
    for address in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await get_from(address, _SECONDS_BEFORE_NEXT_ADDRESS)
    return await get_from(last, None)


async def _checked_addresses(url: httpx.URL) -> list[str]:
    """The IP addresses of the URL's host. All must be public, unless the user allows the host."""
    if not is_web_address(str(url)):
        raise UsageError(say("Only an http:// or https:// address can be read."))
    port = url.port or (443 if url.scheme == "https" else 80)
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(url.raw_host.decode(), port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(socket_address[0]) for *_, socket_address in found))
    if _is_allowed(url.host, port) or all(map(_is_public, addresses)):
        return addresses
    raise UsageError(
        say(
            "{:.200} is not a public address. The user can allow it in {}.",
            url.host,
            _ALLOWED_HOSTS,
        )
    )


def _is_allowed(host: str, port: int) -> bool:
    allowed = setting(_ALLOWED_HOSTS).lower().replace(",", " ").split()
    return host in allowed or f"{host}:{port}" in allowed


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if any(address in network for network in _AS_IPV4):
        address = ipaddress.ip_address(address.packed[-4:])
    address = getattr(address, "sixtofour", None) or address
    if address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False):
        return False
    return address.is_global
