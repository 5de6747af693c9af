"""The shape of a vendor's row."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from react_agent.errors import (
    ServiceError,
)
from react_agent.support.language import phrase

Fields = Mapping[str, Any]
"""Top-level fields of a request's body."""
ModelRows = Mapping[str, Mapping[str, Any]]
"""Patterns to find in a model's name, each with the quirks that it changes. Later rows win."""

TOOL_CHOICES = ("none", "required", "named")
_ALWAYS_THINKS = r"""(?x)
      (?<!no-)(?<!non-)thinking | reasoner | \bqwq\b | \b[rz]1\b  # doubao-1.5-thinking, deepseek-r1
    | glm-5\.[34] | kimi-k(2\.[78]|3) | minimax-m2
"""
# These quirks belong to the model, whoever serves it.
_FAMILIES: ModelRows = {
    _ALWAYS_THINKS: {"always_thinks": True, "switch": {}},
    r"deepseek": {"blank_reasoning": ""},
    r"kimi-k(2\.[5-9]|2-thinking|3)": {"blank_reasoning": "."},  # Kimi takes an empty one for none.
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Quirks:
    """The defaults are those of OpenAI's API. A model may think unless that is switched off."""

    stop_count: int = 4
    stop_characters: int | None = None
    stop_bytes: int | None = None
    temperatures: tuple[float, float] | None = (0, 2)  # With None it takes no temperature.
    temperature_while_thinking: bool = True
    prefers_max_completion_tokens: bool = False
    default_max_tokens: int | None = None  # It applies only while the model does not think.
    grammar: Callable[[str], Fields] | None = None  # makes the body's fields from a grammar
    extra: Fields = field(default_factory=dict)  # sent with every request

    # The fields that turn thinking on (True) and off (False).
    switch: Mapping[bool, Fields] = field(default_factory=dict)
    always_thinks: bool = False
    # While thinking, it wants reasoning with every earlier call. This is sent if there was none.
    blank_reasoning: str | None = None
    reasoning_field: str = "reasoning_content"  # Earlier reasoning goes back under this name.

    tool_choices: tuple[str, ...] = TOOL_CHOICES
    tool_choices_while_thinking: tuple[str, ...] = TOOL_CHOICES
    extra_with_tools: Fields = field(default_factory=dict)

    refuses_blank_messages: bool = False
    overflows_silently: bool = False  # It answers a prompt that is too long with an empty reply.

    def notes(self) -> Iterator[str]:
        """Each way in which this model needs care, in words."""
        characters = (
            phrase(" of {} characters", self.stop_characters) if self.stop_characters else ""
        )
        size = phrase(" of {} bytes", self.stop_bytes) if self.stop_bytes else ""
        if not self.stop_count:
            yield phrase("no stop words")
        elif characters or size or self.stop_count < 4:
            yield phrase("at most {} stop words{}{}", self.stop_count, characters, size)
        if not self.temperatures:
            yield phrase("no temperature")
        elif self.temperatures != (0, 2):
            yield phrase("temperature from {} to {}", *self.temperatures)
        if self.switch:
            yield phrase(
                "thinking is set by {}", " and ".join(self.switch.get(False) or self.switch[True])
            )
        for choice in TOOL_CHOICES:
            if choice not in self.tool_choices:
                yield phrase("no tool_choice {}", choice)
            elif choice not in self.tool_choices_while_thinking:
                yield phrase("no tool_choice {} while thinking", choice)
        renames_reasoning = self.reasoning_field != "reasoning_content"
        others = {
            phrase("no temperature while thinking"): not self.temperature_while_thinking,
            phrase(
                "max_completion_tokens in place of max_tokens"
            ): self.prefers_max_completion_tokens,
            phrase("always thinks"): self.always_thinks,
            phrase("needs its reasoning back with its calls"): self.blank_reasoning is not None,
            phrase("takes its reasoning back in {}", self.reasoning_field): renames_reasoning,
            phrase("no blank messages"): self.refuses_blank_messages,
            phrase("an empty reply to a long prompt means a full context"): self.overflows_silently,
        }
        yield from (note for note, applies in others.items() if applies)
        yield from (phrase("is sent {}", name) for name in (*self.extra, *self.extra_with_tools))


@dataclass(slots=True, kw_only=True)
class Vendor:
    """How one OpenAI-shaped service differs from the others."""

    name: str
    aliases: Sequence[str] = ()
    base_url: str
    key_variables: tuple[str, ...] = ()  # By default this is <NAME>_API_KEY.
    other_url_variables: Sequence[str] = ()  # read besides <NAME>_BASE_URL
    default_model: str = ""
    self_hosted: bool = False  # It needs no key, and may read a prompt slowly.
    generic: bool = False  # At another address it may be anyone's server.
    sends_finish_reasons: bool = True  # If not, [DONE] alone shows that a reply is whole.

    context: int | None = None  # in tokens, unless the user gives one
    hides_overflow: bool = False  # It silently drops the start of too long a prompt.
    loaded_models_path: str = ""  # A GET of this, in place of /v1, gives each model's real context.
    context_hint: str = ""  # This says how to make that larger.

    quirks: Quirks = field(default_factory=Quirks)
    models: ModelRows = field(default_factory=dict)

    # Patterns of its own error codes, by the error that they mean.
    errors: Mapping[type[ServiceError], str] = field(default_factory=dict)
    key_hint: str = ""  # This is added to the error when the key is missing or wrong.
    # Patterns of names that it once served, each with what became of them. They are still sent.
    retired: Mapping[str, str] = field(default_factory=dict)
    successor: str = ""  # This model is suggested in place of a retired one.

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
