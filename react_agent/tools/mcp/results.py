"""A tool's result, as text for the model."""

import json

from mcp import types


def text_of(result: types.CallToolResult) -> str:
    parts = [part for block in result.content if (part := _render(block))]
    # Structured content repeats the text, so it is shown only when there is no text.
    has_text = any(isinstance(block, types.TextContent) and block.text for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or ("The tool failed, and gave no reason." if result.is_error else "Done.")


def _render(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _binary(block.type, block.mime_type, block.data)
        case types.ResourceLink():
            return f"<link to {block.name}: {_address(block.uri)}> {block.description or ''}".rstrip()
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"<resource {_address(resource.uri)}>\n{resource.text}"
    return _binary(f"resource {_address(resource.uri)}", resource.mime_type, resource.blob)


def _binary(what: str, mime_type: str | None, base64: str) -> str:
    return f"<{what}: {mime_type or 'binary data'}, {len(base64.rstrip('=')) * 3 // 4} bytes, not shown>"


def _address(uri: str) -> str:
    """The address, but only the type of a data: address, whose rest is the whole content."""
    return uri.partition(",")[0] if uri.startswith("data:") else uri
