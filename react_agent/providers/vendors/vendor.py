"""The shape of a row in the table of vendors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from react_agent.errors import ServiceError
from react_agent.providers.vendors.quirks import Quirks

ModelRows = Mapping[str, Mapping[str, Any]]
"""Patterns to search for in a model's name, each with the quirks that it changes. Later rows win."""

# These belong to the model, whoever serves it.
_FAMILIES: ModelRows = {
    r"(?<!no-)(?<!non-)thinking|reasoner|\bqwq\b|\b[rz]1\b|glm-5\.[34]|kimi-k(2\.[78]|3)|minimax-m2": {
        "always_thinks": True,
        "switch": {},
    },
    r"deepseek": {"blank_reasoning": ""},
    r"kimi-k(2\.[5-9]|2-thinking|3)": {"blank_reasoning": "."},  # Kimi takes an empty one for none.
}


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
    sends_finish_reasons: bool = True

    context: int | None = None
    loaded_models_path: str = ""  # A GET of this, in place of /v1, gives each model's real context.
    context_hint: str = ""  # This says how to make that larger.

    quirks: Quirks = field(default_factory=Quirks)
    models: ModelRows = field(default_factory=dict)

    errors: Mapping[type[ServiceError], str] = field(default_factory=dict)  # These match its own codes.
    key_hint: str = ""  # This is added to the error when the key is missing or wrong.
    retired: Mapping[str, str] = field(default_factory=dict)  # This maps a name's pattern to advice.

    def __post_init__(self) -> None:
        self.key_variables = self.key_variables or (f"{self.name.upper()}_API_KEY",)

    @property
    def url_variables(self) -> tuple[str, ...]:
        own = [] if self.name.endswith("-sdk") else [f"{self.name.upper()}_BASE_URL"]
        return (*own, *self.other_url_variables)

    def quirks_of(self, model: str) -> Quirks:
        quirks = self.quirks
        for pattern, changes in (*_FAMILIES.items(), *self.models.items()):
            if name_matches(pattern, model):
                quirks = replace(quirks, **changes)
        return quirks


def name_matches(pattern: str, model: str) -> bool:
    return re.search(pattern, model, re.IGNORECASE) is not None
