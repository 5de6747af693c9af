"""A tool's result, as text for the model."""

import json

from mcp import types

from react_agent.support.language import say, to_say

_MEDIA = {"image": to_say("image"), "audio": to_say("audio")}


def text_of(result: types.CallToolResult) -> str:
    parts = [part for part in map(_render, result.content) if part]
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    data = result.structured_content
    # The text often repeats the structured content, but may be only a summary of it.
    if data is not None and not _holds(texts, data):
        parts.insert(0, json.dumps(data, ensure_ascii=False))
    if parts:
        return "\n".join(parts)
    return say("The tool failed, and gave no reason.") if result.is_error else say("Done.")


def _holds(texts: list[str], data: object) -> bool:
    """Whether the texts give all the data: in one of them, or a list's items one in each."""
    if any(_spells(text, data) for text in texts):
        return True
    # SDKs wrap a value that is not an object as {"result": value}.
    if isinstance(data, dict) and data.keys() == {"result"}:
        return _holds(texts, data["result"])
    return isinstance(data, list) and 0 < len(data) == len(texts) and all(map(_spells, texts, data))


def _spells(text: str, data: object) -> bool:
    try:
        return bool(text) and (text == data or json.loads(text) == data)
    except (ValueError, RecursionError):
        return False


def _render(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _binary(say(_MEDIA[block.type]), block.mime_type, block.data)
        case types.ResourceLink():
            link = say("<link to {}: {}>", block.name, _address(block.uri))
            return f"{link} {block.description or ''}".rstrip()
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return say("<resource {}>\n{}", _address(resource.uri), resource.text)
    return _binary(say("resource {}", _address(resource.uri)), resource.mime_type, resource.blob)


def _binary(what: str, mime_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    kind = mime_type or say("binary data")
    return say("<{}: {}, {} bytes, not shown>", what, kind, size)


def _address(uri: str) -> str:
    """The address, but only the type of a data: address, whose rest is the whole content."""
    return uri.partition(",")[0] if uri.startswith("data:") else uri
