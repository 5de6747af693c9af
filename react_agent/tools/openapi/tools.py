"""`openapi_tools`, which gives a service's operations as tools. The rest loads at first use."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from react_agent.toolkit.tool import Tool
from react_agent.tools.selection import Patterns, Selection

if TYPE_CHECKING:
    import httpx


class OpenApiTools(list[Tool]):
    """The tools of one document."""

    def __init__(self, tools: Iterable[Tool], *, skipped: Mapping[str, str]) -> None:
        super().__init__(tools)
        self.skipped = skipped
        """The name of each operation that cannot be offered, with the reason."""


def openapi_tools(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, str] | None = None,
    http_client: "httpx.Client | httpx.AsyncClient | None" = None,
    include: Patterns | None = None,
    exclude: Patterns | None = None,
    trust: bool = False,
) -> OpenApiTools:
    """Read an OpenAPI 3 or Swagger 2.0 document, and return a tool for each operation.

    Args:
        source: The path or the http(s) address of a JSON or YAML document, or its data.
        base_url: The service's address, in place of the one in the document.
        headers: Headers for every call, such as a key. The model never sees them.
        query: Query parameters for every call. The model never sees them.
        http_client: Your own httpx client, sync or async. You must close it yourself.
        include: Offer only the tools whose names match one of these patterns, such as `order*`.
        exclude: Leave out the tools whose names match one of these patterns.
        trust: Whether every operation runs without approval. By default, only GET and HEAD do.

    Returns:
        A list of tools. Its `skipped` maps each operation that cannot be offered to the reason.

    Raises:
        UsageError: The document cannot be read or has no usable operation, or `include` matches no
            tool.
    """
    from react_agent.tools.openapi.loading import load_operations

    selection = Selection(include, exclude)
    tools, skipped = load_operations(
        source,
        base_url=base_url,
        headers=headers,
        query=query,
        http_client=http_client,
        selection=selection,
        trust=trust,
    )
    selection.report_unmatched()
    return OpenApiTools(tools, skipped=skipped)
