"""Loads the tools of --mcp and --openapi, and chooses among them."""

from gettext import gettext as _

from react_agent.cli.agent_options import AgentOptions, without_none
from react_agent.cli.environment import check_mcp_addresses, variables_for_mcp
from react_agent.cli.service_options import headers_in
from react_agent.errors import UsageError
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp import specs
from react_agent.tools.mcp.tools import McpTools, Trust
from react_agent.tools.selection import Selection


def service_tools(options: AgentOptions) -> list[Tool]:
    """The MCP servers run until the command ends."""
    only = without_none(options.only_tools)
    skipped = without_none(options.skip_tools)
    if (options.openapi_urls or options.openapi_headers) and not options.openapi:
        raise UsageError(_("--openapi-url and --openapi-header go with --openapi. Give that too."))
    if not (options.mcp or options.openapi or only or skipped):
        return []
    selection = Selection(only or None, skipped)
    # A mistake in a document should show before any server is started.
    operations = _openapi_tools(options, selection)
    tools = [*_mcp_tools(options, selection), *operations]
    selection.report_unmatched()
    return tools


def _mcp_tools(options: AgentOptions, selection: Selection) -> list[Tool]:
    sources = without_none(options.mcp)
    if not sources:
        return []
    environ = variables_for_mcp()
    for source in sources:
        for server in specs.servers_in(source, environ):
            check_mcp_addresses(server)
    trust: Trust = options.trust_mcp or ("reads" if options.trust_mcp_reads else False)
    return McpTools(sources, selection=selection, trust=trust, environ=environ)


def _openapi_tools(options: AgentOptions, selection: Selection) -> list[Tool]:
    sources = without_none(options.openapi)
    if not sources:
        return []
    from react_agent.tools.openapi.addresses import origin_of, web_address
    from react_agent.tools.openapi.loading import load_operations

    addresses = _addresses(options, sources)
    headers = headers_in(options.openapi_headers)
    urls = [web_address(url or source) for source, url in zip(sources, addresses, strict=True)]
    if headers and len({origin_of(url) for url in urls if url}) > 1:
        message = _(
            "--openapi-header would send one service's key to another. Call openapi_tools for "
            "each service in a Python file instead, and give that file to -t."
        )
        raise UsageError(message)
    tools = []
    for source, address in zip(sources, addresses, strict=True):
        loaded, _skipped = load_operations(
            source,
            base_url=address,
            headers=headers,
            selection=selection,
            trust=options.trust_openapi,
        )
        tools += loaded
    return tools


def _addresses(options: AgentOptions, sources: list[str]) -> list[str | None]:
    """The address that the user gave for each document."""
    urls = without_none(options.openapi_urls)
    if len(urls) == len(sources):
        return list(urls)
    if len(urls) > 1:
        raise UsageError(_("Give --openapi-url once, or once for each --openapi, in their order."))
    return [urls[0] if urls else None for _source in sources]
