"""A tool as a prompt lists it. That is worked out once, since an agent may have thousands."""

import json
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from react_agent.support.text import estimate_tokens
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.signature import signature
from react_agent.toolkit.tool import Tool, schema_in


class Listing:
    """Callers must not change its values."""

    def __init__(self, tool: Tool, language: str) -> None:
        self.schema = schema_in(tool, language)
        self._takes_code = role_of(tool) is Role.PROGRAM

    @cached_property
    def variables(self) -> dict[str, Any]:
        """What a template is given: the schema, and its short forms."""
        short = signature(self.schema["name"], self.schema["parameters"])
        # A pydantic model's docstring describes both the tool and its parameters.
        description = " ".join(self.schema["description"].split())
        notes = [note for note in short.notes if note != description]
        return self.schema | {
            "signature": short.line,
            "notes": notes,
            "takes_code": self._takes_code,
        }

    def tokens(self, *, is_native: bool) -> int:
        """Native function calling is sent the schema, and any other protocol the short forms."""
        return self._schema_tokens if is_native else self._short_tokens

    @cached_property
    def _schema_tokens(self) -> int:
        return estimate_tokens(json.dumps(self.schema, ensure_ascii=False))

    @cached_property
    def _short_tokens(self) -> int:
        shown = self.variables
        lines = [f"- {shown['signature']}: {shown['description']}", *shown["notes"]]
        return estimate_tokens("\n  ".join(lines))


_KNOWN = WeakKeyDictionary[Tool, dict[str, Listing]]()


def listing_of(tool: Tool, language: str) -> Listing:
    own = _KNOWN.setdefault(tool, {})
    if language not in own:
        own[language] = Listing(tool, language)
    return own[language]
