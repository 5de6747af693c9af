"""What a request to one model may hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Fields = Mapping[str, Any]
"""Top-level fields of a request's body."""

TOOL_CHOICES = ("none", "required", "named")


@dataclass(frozen=True, slots=True, kw_only=True)
class Quirks:
    """The defaults are those of OpenAI's API. A model counts as thinking unless that is switched off."""

    stop_count: int = 4
    stop_characters: int | None = None
    stop_bytes: int | None = None
    temperatures: tuple[float, float] | None = (0, 2)  # With None it takes no temperature.
    temperature_while_thinking: bool = True
    prefers_max_completion_tokens: bool = False
    grammar: Callable[[str], Fields] | None = None
    extra: Fields = field(default_factory=dict)

    switch: Mapping[bool, Fields] = field(default_factory=dict)  # These fields turn thinking on and off.
    always_thinks: bool = False
    # While thinking, it wants reasoning with every earlier call. This stands in where there was none.
    blank_reasoning: str | None = None
    reasoning_in_details: bool = False  # It takes reasoning back in `reasoning_details`.

    tool_choices: tuple[str, ...] = TOOL_CHOICES
    tool_choices_while_thinking: tuple[str, ...] = TOOL_CHOICES
    extra_with_tools: Fields = field(default_factory=dict)

    refuses_blank_messages: bool = False
    overflows_silently: bool = False  # It answers a prompt that is too long with an empty reply.

    def notes(self) -> Iterator[str]:
        """Each way in which this model needs care, in words."""
        longest = {"characters": self.stop_characters, "bytes": self.stop_bytes}
        length = "".join(f" of {most} {unit}" for unit, most in longest.items() if most)
        if length or self.stop_count < 4:
            yield f"at most {self.stop_count} stop words{length}" if self.stop_count else "no stop words"
        if not self.temperatures:
            yield "no temperature"
        elif self.temperatures != (0, 2):
            yield "temperature from {} to {}".format(*self.temperatures)
        if self.switch:
            yield f"thinking is set by {' and '.join(self.switch.get(False) or self.switch[True])}"
        for choice in TOOL_CHOICES:
            if choice not in self.tool_choices:
                yield f"no tool_choice {choice}"
            elif choice not in self.tool_choices_while_thinking:
                yield f"no tool_choice {choice} while thinking"
        others = {
            "no temperature while thinking": not self.temperature_while_thinking,
            "max_completion_tokens in place of max_tokens": self.prefers_max_completion_tokens,
            "always thinks": self.always_thinks,
            "needs its reasoning back with its calls": self.blank_reasoning is not None,
            "takes its reasoning back in reasoning_details": self.reasoning_in_details,
            "no blank messages": self.refuses_blank_messages,
            "an empty reply to a long prompt means a full context": self.overflows_silently,
        }
        yield from (note for note, applies in others.items() if applies)
        yield from (f"is sent {name}" for name in (*self.extra, *self.extra_with_tools))
