"""Reads a document and the files that it refers to, from the places that it may reach."""

import os
from collections.abc import Mapping
from gettext import gettext as _
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx

from react_agent.errors import UsageError
from react_agent.support.language import localized, system_reason
from react_agent.tools.openapi.addresses import origin_of, shown, web_address
from react_agent.tools.openapi.credentials import Credentials
from react_agent.tools.openapi.data import checked_copy
from react_agent.tools.openapi.parsing import parse
from react_agent.tools.openapi.transport import NoReply, Reply, Request, Transport, wait_for

_MOST_MEGABYTES = 100
_SECONDS = 30  # for one download
_MOST_DOWNLOADS = 1000
# With its aliases written out, a file may be this many times its size, or else this large.
_MOST_GROWTH = 20
_ALWAYS_FITS = 5_000_000  # characters
_SUFFIXES = (".json", ".yaml", ".yml")


class Source(Protocol):
    name: str  # for messages
    address: str  # what its references are relative to
    data: Any

    def read(self, address: str) -> Any:
        """The data of another file that a `$ref` names, or `UsageError`."""


class GivenData:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.name = _("The OpenAPI document")
        self.address = ""
        largest = _MOST_MEGABYTES * 2**20
        self.data = checked_copy(data, name=self.name, address="", largest=largest)

    def read(self, address: str) -> Any:
        raise UsageError(_("A document that is given as a dict can refer only to itself."))


class LocalFile:
    def __init__(self, path: str) -> None:
        self.name = path
        given = Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's may raise
        absolute = given.resolve()
        self.address = absolute.as_uri()
        self._folder = absolute.parent
        self.data = _data_in(_bytes_of(given, path), path, self.address)

    def read(self, address: str) -> Any:
        parts = urlsplit(address)
        path = Path(url2pathname(parts.path)).resolve()
        is_local = parts.scheme == "file" and not parts.netloc
        if not (is_local and path.suffix.lower() in _SUFFIXES) or self._is_hidden(path):
            raise UsageError(_("A file can refer only to JSON and YAML files that are not hidden."))
        return _data_in(_bytes_of(path, path.name), path.name, address)

    def _is_hidden(self, path: Path) -> bool:
        steps = Path(os.path.relpath(path, self._folder)).parts
        return any(step.startswith(".") and step != ".." for step in steps)


class RemoteFile:
    def __init__(
        self,
        url: httpx.URL,
        *,
        transport: Transport,
        credentials: Credentials,
        base_url: httpx.URL | None,
    ) -> None:
        self.name = shown(url)
        self._transport = transport
        self._credentials = credentials
        # A host that is not the service gets the credentials only if it asks for them.
        self._is_signed_in = base_url is None or origin_of(base_url) == origin_of(url)
        self._downloads = 0
        reply = self._download(url, may_leave_origin=not credentials.has_any)
        self.url = reply.url  # where the redirects ended
        self.address = str(reply.url.copy_with(fragment=None))
        self.data = _data_in(reply.body or b"", self.name, self.address)

    def read(self, address: str) -> Any:
        url = web_address(address)
        if url is None or origin_of(url) != origin_of(self.url):
            raise UsageError(_("A remote document can refer only to files on its own host."))
        if self._downloads >= _MOST_DOWNLOADS:
            raise UsageError(_("The document is in more than {} files.").format(_MOST_DOWNLOADS))
        reply = self._download(url, may_leave_origin=False)
        return _data_in(reply.body or b"", shown(url), address)

    def _download(self, url: httpx.URL, *, may_leave_origin: bool) -> Reply:
        self._downloads += 1
        reply = self._get(url, may_leave_origin=may_leave_origin)
        if reply.status in (401, 403) and self._credentials.has_any and not self._is_signed_in:
            self._is_signed_in = True
            reply = self._get(url, may_leave_origin=may_leave_origin)
        if reply.is_success and reply.body is not None:
            return reply
        if reply.is_success:
            cause = _("It is over {} MB.").format(_MOST_MEGABYTES)
        elif reply.redirect:
            message = _("It redirects to {}. Give that address if you trust it.")
            cause = message.format(reply.mask.hide(shown(reply.redirect)))
        elif reply.status in (401, 403):
            message = _("It answered HTTP {}. Give its key in headers= or --openapi-header.")
            cause = message.format(reply.status)
        else:
            cause = _("It answered HTTP {}. Check the address.").format(reply.status)
        raise UsageError(_("Cannot fetch {}. {}").format(shown(url), cause))

    def _get(self, url: httpx.URL, *, may_leave_origin: bool) -> Reply:
        # A connection that an async client kept would belong to an event loop that has ended.
        request = Request(method="GET", url=url, headers={"Connection": "close"})
        exchange = self._transport.exchange(
            request,
            self._credentials if self._is_signed_in else Credentials(),
            seconds=_SECONDS,
            megabytes=_MOST_MEGABYTES,
            may_leave_origin=may_leave_origin,
        )
        try:
            return wait_for(exchange)
        except NoReply as failure:
            cause = _("{}. Check the address, and that the service is running.").format(failure)
            if self._transport.is_async and "event loop" in str(failure).lower():
                cause = _(
                    "Your AsyncClient has a connection that only its own event loop can use. "
                    "Load the tools before you use the client, or fetch the document and give "
                    "its data."
                )
            raise UsageError(_("Cannot fetch {}. {}").format(shown(url), cause)) from None


def _bytes_of(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        reason = localized(system_reason(error))
        raise UsageError(_("Cannot read {}: {}.").format(name, reason)) from None


def _data_in(content: bytes, name: str, address: str) -> Any:
    largest = max(_ALWAYS_FITS, _MOST_GROWTH * len(content))
    return checked_copy(parse(content, name), name=name, address=address, largest=largest)
