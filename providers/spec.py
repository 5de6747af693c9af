"""Splits a model's spec, such as "qwen:qwen-plus", into its provider and its name."""

from difflib import get_close_matches

from react_agent.errors import UsageError
from react_agent.providers.vendors.table import BY_PREFIX, VENDORS
from react_agent.support.language import phrase, to_say

_OTHER_PROVIDERS = ("local", "qianfan-sdk", "dashscope-sdk")  # These are not in `VENDORS`.


def parse_spec(spec: str) -> tuple[str, str]:
    """The provider, as it was spelled but in lower case, and the name, which may be empty."""
    if not isinstance(spec, str):
        raise UsageError(
            phrase('A model is a string such as "qwen:qwen-plus", not {}.', type(spec).__name__)
        )
    prefix, _colon, name = spec.partition(":" if ":" in spec else "：")
    provider = prefix.strip().lower()
    if provider in BY_PREFIX or provider in _OTHER_PROVIDERS:
        return provider, name.strip()

    known = ", ".join([*(vendor.name for vendor in VENDORS), *_OTHER_PROVIDERS])
    guess = _guess(spec, provider)
    hint = phrase(" Did you mean {}?", repr(guess)) if guess else ""
    message = to_say("There is no provider {!r}.{} A model is provider:name, with one of: {}.")
    raise UsageError(phrase(message, provider, hint, known))


def _guess(spec: str, provider: str) -> str | None:
    """What was probably meant by a spec whose provider is unknown."""
    misspelled = get_close_matches(provider, [*BY_PREFIX, *_OTHER_PROVIDERS], n=1)
    # A model's name with no provider, such as qwen-plus, often starts with one.
    families = {prefix: vendor.name for prefix, vendor in BY_PREFIX.items()} | {"gpt": "openai"}
    completed = [
        f"{vendor}:{spec.strip()}"
        for family, vendor in families.items()
        if provider.startswith(family)
    ]
    guesses = misspelled + completed if ":" in spec else completed + misspelled
    return guesses[0] if guesses else None
