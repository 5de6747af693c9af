"""Decides which address an operation is called at, and whether credentials may go there."""

import re
from contextlib import suppress
from dataclasses import dataclass
from gettext import gettext as _

import httpx

from react_agent.errors import UsageError
from react_agent.tools.openapi.addresses import origin_of, shown, web_address
from react_agent.tools.openapi.data import Object, array_at, object_at, text_at
from react_agent.tools.openapi.document import Document
from react_agent.tools.openapi.operations import Operation

_VARIABLE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True, repr=False, kw_only=True)
class Servers:
    document: Document
    base_url: str | None  # the user's, as it was written
    served_from: httpx.URL | None
    has_credentials: bool

    def address_of(self, operation: Operation) -> str:
        """What goes before the operation's path."""
        url = self._given(operation) if self.base_url else self._declared(operation)
        return str(url.copy_with(query=None, fragment=None)).rstrip("/")

    def _given(self, operation: Operation) -> httpx.URL:
        """A bare host keeps the path that the document gives apart from any host."""
        assert self.base_url
        url = httpx.URL(self.base_url)
        if url.path != "/" or self.base_url.partition("?")[0].endswith("/"):
            return url
        if self.document.is_swagger:
            path = _base_path(self.document.data)
        else:
            path = self._listed(operation)[0]
        if not path.startswith("/") or path.startswith("//"):
            return url
        whole = _absolute(path, url)
        if whole is None:
            message = _(
                "The document's base path {!r:.60} cannot be used. "
                "Give the whole address, with its path, in base_url= or --openapi-url."
            )
            raise UsageError(message.format(path))
        return whole

    def _declared(self, operation: Operation) -> httpx.URL:
        listed = self._listed(operation)
        urls = [url for each in listed if (url := _absolute(each, self.served_from))]
        for url in urls:
            if self.served_from and origin_of(url) == origin_of(self.served_from):
                return url
        if not urls:
            raise UsageError(
                _("The document gives no full address. Give one in base_url= or --openapi-url.")
            )
        if self.has_credentials:
            message = _(
                "Only the document names {}, so your headers and keys are not sent there. "
                "If you trust that address, give it in base_url= or --openapi-url."
            )
            raise UsageError(message.format(shown(urls[0])))
        return urls[0]

    def _listed(self, operation: Operation) -> list[str]:
        """The addresses that the document gives, which may be relative. There is at least one."""
        root = self.document.data
        if self.document.is_swagger:
            host = text_at(root, "host")
            if not host:
                return [_base_path(root)]
            usual = self.served_from.scheme if self.served_from else "https"
            schemes = array_at(operation.data, "schemes") or array_at(root, "schemes") or [usual]
            https_first = sorted(schemes, key=lambda scheme: scheme != "https")
            return [f"{scheme}://{host}{_base_path(root)}" for scheme in https_first]
        for owner in (operation.data, operation.path_item, root):
            servers = [
                self.document.resolved(each, "servers") for each in array_at(owner, "servers")
            ]
            if servers:
                return [_with_defaults(server) for server in servers]
        return ["/"]


def _absolute(address: str, base: httpx.URL | None) -> httpx.URL | None:
    if _VARIABLE.search(address):
        return None
    if base:
        with suppress(httpx.InvalidURL, ValueError):
            address = str(base.join(address))
    return web_address(address)


def _base_path(root: Object) -> str:
    return "/" + text_at(root, "basePath").strip("/")


def _with_defaults(server: Object) -> str:
    variables = object_at(server, "variables")

    def default(found: re.Match[str]) -> str:
        variable = object_at(variables, found[1])
        return text_at(variable, "default") if "default" in variable else found[0]

    return _VARIABLE.sub(default, text_at(server, "url")) or "/"
