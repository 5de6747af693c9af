"""The shape of a row in the table of vendors."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from react_agent.errors import ServiceError
from react_agent.providers.backend import Message

ANY = "."
"""The pattern that fits every model's name."""

Fields = Mapping[str, Any]
"""Top-level fields of a request's body."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Vendor:
    """How one OpenAI-shaped service differs from the others. Patterns are searched for in a model's name."""

    name: str
    aliases: Sequence[str] = ()
    base_url: str
    key_variables: tuple[str, ...]
    other_url_variables: Sequence[str] = ()
    default_model: str = ""
    self_hosted: bool = False  # needs no key, and may read a prompt slowly
    generic: bool = False  # at another address it is anyone's server, and needs no key
    context: int | None = None

    stop_count: int = 4
    stop_characters: int = 1000
    stop_bytes: int = 1000
    refuses_stop: str = ""  # a pattern

    temperatures: tuple[float, float] = (0, 2)
    refuses_temperature: str = ""  # a pattern
    prefers_max_completion_tokens: str = ""  # a pattern

    thinking_on: Fields = field(default_factory=dict)
    thinking_off: Fields = field(default_factory=dict)
    always_thinks: str = ""  # a pattern

    grammar: Callable[[str], Fields] | None = None
    takes_tool_choice: bool = True
    extra: Fields = field(default_factory=dict)
    adapt_messages: Callable[[Sequence[Message]], list[Message]] = list

    errors: Mapping[str, type[ServiceError]] = field(
        default_factory=dict
    )  # codes that mean something else here
    key_hint: str = ""  # added when the key is missing or wrong
    retired: Mapping[str, str] = field(
        default_factory=dict
    )  # pattern: advice, added when the model is refused

    @property
    def url_variables(self) -> tuple[str, ...]:
        own = [] if self.name.endswith("-sdk") else [f"{self.name.upper()}_BASE_URL"]  # an SDK has its own
        return (*own, *self.other_url_variables)


def fits(pattern: str, model: str) -> bool:
    """Whether a model's name fits a pattern. The empty pattern fits none."""
    return bool(pattern and re.search(pattern, model, re.IGNORECASE))
