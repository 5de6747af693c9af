"""The shape of a row in the table of vendors."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from react_agent.errors import ServiceError
from react_agent.providers.backend import Message

ANY = "."
"""The pattern that matches every model's name."""

Fields = Mapping[str, Any]
"""Top-level fields of a request's body."""


@dataclass(slots=True, kw_only=True)
class Vendor:
    """How one OpenAI-shaped service differs from the others."""

    name: str
    aliases: Sequence[str] = ()
    base_url: str
    key_variables: tuple[str, ...] = ()  # By default this is <NAME>_API_KEY.
    other_url_variables: Sequence[str] = ()
    default_model: str = ""
    self_hosted: bool = False  # It needs no key, and may read a prompt slowly.
    generic: bool = False  # At another address it may be anyone's server.
    context: int | None = None
    sends_finish_reasons: bool = True

    stop_count: int = 4
    stop_characters: int = 1000
    stop_bytes: int = 1000
    temperatures: tuple[float, float] = (0, 2)
    thinking: Mapping[bool, Fields] = field(default_factory=dict)  # These fields turn it on and off.
    grammar: Callable[[str], Fields] | None = None
    takes_tool_choice: bool = True
    extra: Fields = field(default_factory=dict)
    adapt_messages: Callable[[Sequence[Message]], list[Message]] = list

    # These are patterns that are searched for in a model's name.
    refuses_stop: str = ""
    refuses_temperature: str = ""
    prefers_max_completion_tokens: str = ""
    always_thinks: str = ""

    errors: Mapping[str, type[ServiceError]] = field(default_factory=dict)  # These codes are its own.
    key_hint: str = ""  # This is added to the error when the key is missing or wrong.
    retired: Mapping[str, str] = field(default_factory=dict)  # This maps a name's pattern to advice.

    def __post_init__(self) -> None:
        self.key_variables = self.key_variables or (f"{self.name.upper()}_API_KEY",)

    @property
    def url_variables(self) -> tuple[str, ...]:
        own = [] if self.name.endswith("-sdk") else [f"{self.name.upper()}_BASE_URL"]
        return (*own, *self.other_url_variables)


def name_matches(pattern: str, model: str) -> bool:
    """Whether a model's name matches a pattern. The empty pattern matches none."""
    return bool(pattern and re.search(pattern, model, re.IGNORECASE))
