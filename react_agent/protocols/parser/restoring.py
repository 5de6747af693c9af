"""Gives back text that a model has copied from its prompt, exactly as it was before it went in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from react_agent.support.content import as_text


class Repaired(str):
    """A string whose backslashes were taken as meant literally, although it is valid JSON too.

    For example, "\\frac" is LaTeX here, and in JSON a form feed before "rac".
    """

    as_json: str

    def __new__(cls, repaired: str, as_json: str) -> "Repaired":
        self = super().__new__(cls, repaired)
        self.as_json = as_json
        return self

    @property
    def doubt(self) -> str:
        """The first control character that the repair removed, and a few characters after it."""
        pairs = zip(self, self.as_json, strict=False)
        at = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return self.as_json[at : at + 4]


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
        """Scanned JSON data with every string restored."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, Repaired):
            value = value.as_json if value.doubt in self._prompt_text else str(value)
        if isinstance(value, str) and self.mark:
            return type(value)(self.text(value))
        return value

    @cached_property
    def _prompt_text(self) -> str:
        return "\n".join(as_text(message.get("content") or "", "") for message in self.prompt)


NOTHING_COPIED = Restorer()


def escape_of(character: str) -> str:
    """The character as JSON escapes it, such as \\u200b."""
    return json.dumps(character)[1:-1]
