"""Splits a model's spec, such as "qwen:qwen-plus", into its provider and its name."""

from difflib import get_close_matches
from gettext import gettext as _

from react_agent.errors import UsageError
from react_agent.providers.vendors.table import BY_PREFIX, VENDORS

_OTHER_PROVIDERS = ("local", "qianfan-sdk", "dashscope-sdk")  # These are not in `VENDORS`.


def parse_spec(spec: str) -> tuple[str, str]:
    """The provider, as it was spelled but in lower case, and the name, which may be empty."""
    if not isinstance(spec, str):
        raise UsageError(
            f'A model is a string such as "qwen:qwen-plus", not {type(spec).__name__}.'
        )
    prefix, _colon, name = spec.partition(":" if ":" in spec else "：")
    provider = prefix.strip().lower()
    if provider in BY_PREFIX or provider in _OTHER_PROVIDERS:
        return provider, name.strip()

    known = ", ".join([*(vendor.name for vendor in VENDORS), *_OTHER_PROVIDERS])
    guess = _guess(spec, provider)
    hint = _(" Did you mean {}?").format(repr(guess)) if guess else ""
    message = _("There is no provider {!r}.{} A model is provider:name, with one of: {}.")
    raise UsageError(message.format(provider, hint, known))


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
