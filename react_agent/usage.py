"""What was asked of the models."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Requests and tokens. They can be added up."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False  # some request had no figures from the server, as when we hang up
    cached_tokens: int = 0  # the prompt tokens that the server says it took from its cache
    # Each model's share, by its name.
    by_model: "dict[str, Usage]" = field(default_factory=dict, compare=False, repr=False)

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        by_model = dict(self.by_model)
        for name, share in other.by_model.items():
            by_model[name] = by_model[name] + share if name in by_model else share
        return Usage(
            requests=self.requests + other.requests,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            estimated=self.estimated or other.estimated,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            by_model=by_model,
        )


def usage_as_data(usage: Usage) -> dict[str, Any]:
    by_model = {model: _figures(share) for model, share in usage.by_model.items()}
    return _figures(usage) | {"by_model": by_model}


def _figures(usage: Usage) -> dict[str, Any]:
    figures = asdict(usage) | {"total_tokens": usage.total_tokens}
    del figures["by_model"]
    return figures
