"""Parses a settings file as editors write it and as people paste it."""

import json
import re
from typing import Any

from react_agent.errors import UsageError

SHAPE = '{"mcpServers": {"NAME": {"command": "python", "args": ["server.py"]}}}'
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_IGNORED = re.compile(_STRING + r"|(?://|```)[^\n]*|/\*(?s:.*?)\*/|[^\S\n ]|[\u200b\ufeff]")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def parse_settings(text: str, origin: str) -> Any:
    """Parse JSON. Comments, code fences and trailing commas become spaces, so errors keep their place."""
    for pattern in (_IGNORED, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{origin}, {place}: not valid JSON. {_fault(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{origin}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = {}
    for key, value in pairs:
        if (key := key.strip()) in data:
            raise UsageError(f'"{key}" is given twice. Rename or remove one.')
        data[key] = value
    return data


def _fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return f"It is empty, and should look like {SHAPE}."
    if re.match("[“”‘’'，：｛｝]", error.doc[error.pos :]):
        return f'Replace {error.doc[error.pos]} with plain punctuation: " , : {{ }}'
    if "escape" in error.msg:
        return "Write each backslash twice, or use / in paths."
    return f"{error.msg.removesuffix(' at')}."
