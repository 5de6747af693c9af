"""What was asked of the models."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Counts of requests and tokens. You can add two of them with `+`.

    Attributes:
        requests: The requests that were sent to models.
        prompt_tokens: The tokens that were sent.
        completion_tokens: The tokens that the models wrote.
        estimated: Whether some tokens were estimated, because the server did not count them. That
            happens when a reply is cut off, for example.
        cached_tokens: The prompt tokens that the server says it took from its cache.
        by_model: Each model's share, by the model's name.
    """

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False
    cached_tokens: int = 0
    by_model: "dict[str, Usage]" = field(default_factory=dict, compare=False, repr=False)

    @property
    def total_tokens(self) -> int:
        """The prompt tokens and the completion tokens together."""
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
