"""Gets a public page. A model may have its address from anyone, so it must not reach the user's network."""

import asyncio
import ipaddress
import mimetypes
import socket
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.tools.documents.formats import READERS, decoded_html, parts_of
from react_agent.tools.web.call import WebCall, setting
from react_agent.tools.web.client import run_in_time
from react_agent.tools.web.values import line

with warnings.catch_warnings(
    action="ignore"
):  # Its downloader, which we do not use, asks for PySocks.
    import trafilatura

_ALLOWED_HOSTS = "FETCH_PAGE_ALLOWED_HOSTS"
_MEGABYTES, _MOST_REDIRECTS = 5, 10
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; react-agent)", "Accept-Encoding": "gzip"}
# These IPv6 addresses stand for the IPv4 address in their last bytes.
_AS_IPV4 = [ipaddress.ip_network(each) for each in ("::/96", "::ffff:0:0/96", "64:ff9b::/96")]


def parts_at(call: WebCall, address: str) -> Iterator[Source]:
    url, response, body = run_in_time(call, "The site", _download(address.strip()))
    kind = (declared := response.headers.get("content-type", "")).partition(";")[0].strip().lower()
    named = (
        Path(urlsplit(url).path).suffix
        if kind.endswith("octet-stream")
        else mimetypes.guess_extension(kind)
    )
    suffix = ".pdf" if body.startswith(b"%PDF-") else (named or "").lower()
    if "html" in kind or not (kind or suffix):
        title, text = "", decoded_html(body, declared)
        if (page := trafilatura.load_html(text)) is not None:
            title = line(page.findtext(".//title"), 150)
            text = trafilatura.extract(page, include_comments=False, favor_recall=True) or ""
        if not text.strip():
            raise UsageError("It has no text. It may need JavaScript, which is not run.")
        yield Source(
            url=url, title=title, text=text if text.startswith(title) else f"{title}\n\n{text}"
        )
    elif suffix in READERS:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, f"page{suffix}")).write_bytes(body)
            yield from (replace(part, url=url) for part in parts_of(path))
    elif kind.startswith("text/") or kind.endswith(("json", "xml")):
        yield Source(url=url, text=decoded_html(body, declared))
    else:
        raise UsageError(f"It is not text, but {kind:.80}.")


async def _download(address: str) -> tuple[str, httpx.Response, bytes]:
    try:
        url = httpx.URL(address if "://" in address else f"https://{address}")
        for _ in range(_MOST_REDIRECTS + 1):
            # A proxy would look the name up again, and a kept connection was checked for another name.
            async with (
                httpx.AsyncHTTPTransport() as transport,
                aclosing(await _get(transport, url)) as response,
            ):
                if not response.has_redirect_location:
                    return str(url.copy_with(userinfo=b"")), response, await _body(response)
            url = url.join(response.headers["location"])
    except (httpx.InvalidURL, UnicodeError, zlib.error) as error:
        raise UsageError(f"Its address or its content is malformed ({error!s:.100}).") from None
    raise UsageError(f"It redirects more than {_MOST_REDIRECTS} times.")


async def _get(transport: httpx.AsyncHTTPTransport, url: httpx.URL) -> httpx.Response:
    """Connect to the very address that was checked, since a second look-up could give another."""
    *others, last = await _checked_addresses(url)
    headers, host = _HEADERS | {"Host": url.netloc.decode()}, url.raw_host.decode()

    def request(address: str, seconds: float | None) -> httpx.Request:
        extensions = {"sni_hostname": host, "timeout": {"connect": seconds}}
        return httpx.Request(
            "GET", url.copy_with(host=address), headers=headers, extensions=extensions
        )

    for address in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await transport.handle_async_request(request(address, 4))
    return await transport.handle_async_request(request(last, None))


async def _checked_addresses(url: httpx.URL) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65536:
        raise UsageError("Only an http:// or https:// address can be read.")
    port = url.port or (443 if url.scheme == "https" else 80)
    found = await asyncio.get_running_loop().getaddrinfo(
        url.raw_host.decode(), port, type=socket.SOCK_STREAM
    )
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    allowed = setting(_ALLOWED_HOSTS).lower().replace(",", " ").split()
    if not (
        url.host in allowed or f"{url.host}:{port}" in allowed or all(map(_is_public, addresses))
    ):
        raise UsageError(
            f"{url.host:.200} is not a public address. The user can allow it in {_ALLOWED_HOSTS}."
        )
    return addresses


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if any(address in network for network in _AS_IPV4):
        address = ipaddress.ip_address(address.packed[-4:])
    address = getattr(address, "sixtofour", None) or address
    is_local = (
        address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    )
    return address.is_global and not is_local


async def _body(response: httpx.Response) -> bytes:
    """httpx would unpack each piece whole, however large that made it."""
    if not response.is_success:
        raise UsageError(f"The site answered HTTP {response.status_code}.")
    is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    body, most, unpacker = bytearray(), _MEGABYTES << 20, zlib.decompressobj(zlib.MAX_WBITS | 32)
    async for piece in response.aiter_raw():
        body += unpacker.decompress(piece, most + 1) if is_packed else piece
        if max(len(body), response.num_bytes_downloaded) > most:
            raise UsageError(f"It is over the limit of {_MEGABYTES} MB.")
    return bytes(body)
