"""Makes the tools of one document. An operation that cannot be offered is named and left out."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from gettext import gettext as _
from typing import Annotated, Any

import httpx

from react_agent.errors import UsageError
from react_agent.support.checking import Flag, Instance, Wanted, check
from react_agent.support.text import one_line
from react_agent.toolkit.function import Function
from react_agent.toolkit.schema import list_at
from react_agent.toolkit.tool import Tool
from react_agent.tools.openapi.addresses import web_address
from react_agent.tools.openapi.arguments import laid_out, offered
from react_agent.tools.openapi.calling import Caller
from react_agent.tools.openapi.credentials import (
    Credentials,
    Scheme,
    credentials_from,
    scheme_from,
)
from react_agent.tools.openapi.data import joined, object_at, text_at
from react_agent.tools.openapi.document import Document
from react_agent.tools.openapi.operation_tool import OperationTool
from react_agent.tools.openapi.operations import Operation, operations_in, plain_name
from react_agent.tools.openapi.parameters import inputs_of
from react_agent.tools.openapi.paths import PathTemplate
from react_agent.tools.openapi.schemas import Schemas
from react_agent.tools.openapi.servers import Servers
from react_agent.tools.openapi.sources import GivenData, LocalFile, RemoteFile, Source
from react_agent.tools.openapi.transport import READS, Client, Transport
from react_agent.tools.selection import Selection

_Client = Annotated[
    Any, Instance((httpx.Client, httpx.AsyncClient)), Wanted("an httpx.Client or AsyncClient")
]
_LONGEST_PREFIX = 20
_FAULTS_SHOWN = 3
_log = logging.getLogger("react_agent")


def load_operations(
    source: object,
    *,
    base_url: str | None,
    headers: Mapping[str, str] | None,
    query: Mapping[str, str] | None = None,
    http_client: Client | None = None,
    selection: Selection,
    trust: bool,
) -> tuple[list[Tool], dict[str, str]]:
    """The tools, and the reason for each operation that was wanted but cannot be offered."""
    check("trust", trust, Flag)
    if http_client is not None:
        check("http_client", http_client, _Client)
    base_url = _base_url(base_url, http_client)
    given_url = httpx.URL(base_url) if base_url else None
    credentials = credentials_from(headers, query, given_url, http_client)
    transport = Transport(http_client)
    opened = _open(source, transport, credentials, given_url)
    document = Document(opened)
    servers = Servers(
        document=document,
        base_url=base_url,
        served_from=opened.url if isinstance(opened, RemoteFile) else None,
        has_credentials=credentials.has_any,
    )
    try:
        service = _Service(document, servers, credentials, transport, trust=trust)
    except UsageError as error:
        raise UsageError(f"{document.name}: {error}") from None
    return service.tools(selection)


class _Service:
    def __init__(
        self,
        document: Document,
        servers: Servers,
        credentials: Credentials,
        transport: Transport,
        *,
        trust: bool,
    ) -> None:
        self._document = document
        self._servers = servers
        self._credentials = replace(credentials, schemes=_schemes_in(document))
        self._transport = transport
        self._trust = trust
        self._schemas = Schemas(document)
        self._operations = operations_in(document)
        if not self._operations:
            raise UsageError(_('There are no operations under "paths".'))
        self._paths: dict[str, list[PathTemplate]] = defaultdict(list)  # by method
        for operation in self._operations:
            self._paths[operation.method].append(PathTemplate(operation.path))
        info = document.data.get("info")
        title = text_at(info, "title") if isinstance(info, dict) else ""
        self._prefix = plain_name(title[:_LONGEST_PREFIX]).lower() or "api"

    def tools(self, selection: Selection) -> tuple[list[Tool], dict[str, str]]:
        tools = []
        faults = []
        for operation in self._operations:
            qualified = f"{self._prefix}_{operation.name}"
            spellings = [operation.id, plain_name(operation.id)] if operation.id else []
            if selection.allows(operation.name, spellings=spellings, qualified=qualified):
                try:
                    tools.append(self._tool(operation, qualified))
                except UsageError as error:
                    faults.append((operation, str(error)))
        if faults and not tools:
            raise UsageError(self._why_none(faults))
        for operation, reason in faults:
            _log.warning("%s", _("{} is not offered. {}").format(_title(operation), reason))
        return tools, {operation.name: reason for operation, reason in faults}

    def _tool(self, operation: Operation, qualified_name: str) -> Tool:
        if operation.fault:
            raise UsageError(operation.fault)
        if operation.method == "TRACE":
            raise UsageError(_("TRACE would only send your headers back."))
        address = self._servers.address_of(operation)
        path = PathTemplate(operation.path)
        path.check()
        parameters, body = inputs_of(self._document, operation)
        credentials = self._credentials.placed(
            required=_required_schemes(self._document, operation),
            declared={(each.location, each.name.lower()) for each in parameters},
        )
        arguments = laid_out(offered(parameters, path, credentials), body, self._schemas)
        schema, missing = self._schemas.completed(arguments.schema)
        if missing:
            message = _("{} has a field of unknown type, which takes any value. {}")
            _log.warning("%s", message.format(_title(operation), " ".join(missing)))
        caller = Caller(
            method=operation.method,
            address=address,
            path=path,
            other_paths=self._paths[operation.method],
            arguments=arguments,
            credentials=credentials,
            transport=self._transport,
        )
        read_only = operation.method in READS
        return OperationTool(
            name=operation.name,
            read_only=read_only,
            needs_approval="never" if self._trust else not read_only,
            _function=Function(caller.acall if self._transport.is_async else caller.call),
            _description=joined(operation.description, arguments.note),
            _args_schema=schema,
            _qualified_name=qualified_name,
        )

    def _why_none(self, faults: list[tuple[Operation, str]]) -> str:
        """Most often one cause, such as a missing address, holds for them all."""
        first_with: dict[str, Operation] = {}
        for operation, reason in faults:
            first_with.setdefault(reason, operation)
        lines = [f"{_title(operation)}: {reason}" for reason, operation in first_with.items()]
        heading = _("{}: no operation can be offered.").format(self._document.name)
        return "\n".join([heading, *lines[:_FAULTS_SHOWN]])


def _title(operation: Operation) -> str:
    return f"{operation.name} ({one_line(operation.route)})"


def _base_url(given: object, client: Client | None) -> str | None:
    if given is None and client is not None and client.base_url.host:
        given = client.base_url
    if given is None:
        return None
    # The address is not quoted, since it may hold a password.
    if not isinstance(given, str | httpx.URL) or web_address(str(given).strip()) is None:
        raise UsageError(_("base_url or --openapi-url must look like https://HOST[:PORT][/PATH]."))
    return str(given).strip()


def _open(
    source: object, transport: Transport, credentials: Credentials, base_url: httpx.URL | None
) -> Source:
    if isinstance(source, Mapping):
        return GivenData(source)
    is_named = isinstance(source, str | os.PathLike | httpx.URL)
    name = str(source).strip() if is_named else ""
    if not name or "\n" in name or "\0" in name or name.startswith("{"):
        raise UsageError(_("An OpenAPI document is given as a path, an http(s) address or a dict."))
    if "://" not in name:
        return LocalFile(name)
    url = web_address(name)
    if url is None:
        raise UsageError(_("The document's address must look like https://HOST[:PORT]/PATH."))
    return RemoteFile(url, transport=transport, credentials=credentials, base_url=base_url)


def _schemes_in(document: Document) -> tuple[Scheme, ...]:
    declared = object_at(object_at(document.data, "components"), "securitySchemes")
    table = document.resolved(declared, "securitySchemes")
    table |= object_at(document.data, "securityDefinitions")
    schemes = []
    for title, each in table.items():
        try:
            schemes.append(scheme_from(title, document.resolved(each, title)))
        except UsageError as error:
            message = _("The security scheme {} is ignored. {}")
            _log.warning("%s", message.format(one_line(title), error))
    return tuple(each for each in schemes if each.location in ("header", "query", "cookie"))


def _required_schemes(document: Document, operation: Operation) -> set[str]:
    """The titles of the schemes that the operation names, or else that the document does."""
    choices = list_at(operation.data, "security") or list_at(document.data, "security")
    return {title for choice in choices if isinstance(choice, dict) for title in choice}
