"""Parses a settings file as editors write it and as people paste it."""

import json
import re
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import phrase

SHAPE = '{"mcpServers": {"NAME": {"command": "python", "args": ["server.py"]}}}'
# Each pattern matches a string first, so that it finds nothing inside one.
_STRING = r"""(?P<string> " (?: [^"\\\n] | \\. )* " )"""
_IGNORED = re.compile(
    rf"""
      {_STRING}
    | (?: // | ``` ) [^\n]*           # // a comment, or the fence ```json
    | /\* (?s: .*? ) \*/              # /* a comment */
    | [^\S\n ] | [\u200b\ufeff]       # an unusual space, or an invisible character
    """,
    re.VERBOSE,
)
_TRAILING_COMMA = re.compile(rf"{_STRING} | , (?= \s* [}}\]] )", re.VERBOSE)  # as in [1, 2,]


def parse_settings(text: str, origin: str) -> Any:
    """Parse JSON that may have comments, code fences and trailing commas."""
    for pattern in (_IGNORED, _TRAILING_COMMA):
        text = pattern.sub(_blank_unless_string, text)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = phrase("line {}, column {}", error.lineno, error.colno)
        raise UsageError(
            phrase("{}, {}: not valid JSON. {}", origin, place, _fault(error))
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(phrase("{}: {}", origin, error)) from None


def _blank_unless_string(found: re.Match[str]) -> str:
    """Spaces keep the line and the column of a later error right."""
    return found["string"] or re.sub(".", " ", found[0])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = {}
    for key, value in pairs:
        key = key.strip()
        if key in data:
            raise UsageError(phrase('"{}" is given twice. Rename or remove one.', key))
        data[key] = value
    return data


def _fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return phrase("It is empty, and should look like {}.", SHAPE)
    if re.match("[“”‘’'，：｛｝]", error.doc[error.pos :]):
        return phrase('Replace {} with plain punctuation: " , : {{ }}', error.doc[error.pos])
    if "escape" in error.msg:
        return phrase("Write each backslash twice, or use / in paths.")
    return phrase("{}.", phrase(error.msg.removesuffix(" at")))
