"""Gives back text that a model has copied from its prompt, as it was before it went in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from react_agent.protocols.parser.base import Unreadable
from react_agent.support.content import as_text

# The marks that `quoting` may put in a prompt, in order of preference. They must be visible: a
# model reads through a zero-width one, and obeys the label.
MARKS = "¦‖┆┊╎‡¤"
_COMPARED = 40  # characters of a line
UNCLEAR_BACKSLASH = "a backslash inside a string must be written \\\\"


class Doubtful(str):
    """A string of valid JSON, some of whose backslashes may be meant literally.

    In "\\frac", JSON sees a form feed and "rac". That is right only if the prompt held it.
    """

    literal: str | None  # the other reading, or None if that is unclear too

    def __new__(cls, as_json: str, literal: str | None) -> "Doubtful":
        self = super().__new__(cls, as_json)
        self.literal = literal
        return self

    @property
    def evidence(self) -> str:
        """What the prompt would hold if this was copied: the place where the readings differ."""
        if self.literal is None:
            return str(self)
        pairs = zip(self, self.literal, strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return self[shared : shared + 4]


@dataclass(frozen=True)
class Restorer:
    """Restores what the reply to one prompt has copied from it. `quoting.with_marks` makes one."""

    prompt: Sequence[Mapping[str, Any]] = ()
    mark: str = ""  # empty if the prompt needed none

    def text(self, text: str) -> str:
        """The text without the mark. A stream can be restored piece by piece."""
        if not self.mark:
            return text
        return text.replace(self.mark, "").replace(escape_of(self.mark), "")

    def data(self, value: Any) -> Any:
        """Scanned JSON data with every string restored, or `Unreadable` if one stays unclear."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, Doubtful):
            value = self._reading_of(value)
        if isinstance(value, str) and self.mark:
            return type(value)(self.text(value))
        return value

    def quotes(self, line: str) -> bool:
        """Whether the prompt marks a line that starts like this one, which is then only a copy."""
        return line.strip()[:_COMPARED] in self._starts_of_marked_lines

    @cached_property
    def _starts_of_marked_lines(self) -> set[str]:
        """Every start, since the reply's own line may still be arriving."""
        marked = (
            line for line in self._prompt_text.splitlines() if self.mark and self.mark in line
        )
        lines = {self.text(line).strip()[:_COMPARED] for line in marked}
        return {line[:length] for line in lines for length in range(1, len(line) + 1)}

    def _reading_of(self, text: Doubtful) -> str:
        if self.text(text.evidence) in self.text(self._prompt_text):
            return str(text)
        if text.literal is None:
            raise Unreadable(0, UNCLEAR_BACKSLASH)
        return text.literal

    @cached_property
    def _prompt_text(self) -> str:
        return "\n".join(as_text(message.get("content") or "", "") for message in self.prompt)


NOTHING_COPIED = Restorer()


def escape_of(character: str) -> str:
    """The character as JSON escapes it, such as \\u00a6."""
    return json.dumps(character)[1:-1]
