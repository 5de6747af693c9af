"""Reads a model's name."""

from gettext import gettext as _

from react_agent.errors import UsageError
from react_agent.providers.vendors.table import BY_PREFIX, VENDORS

_OTHER_PROVIDERS = ("local", "qianfan-sdk", "dashscope-sdk")  # These are not in `VENDORS`.


def parse_spec(spec: str) -> tuple[str, str]:
    if not isinstance(spec, str):
        raise UsageError(
            f'A model is a string such as "qwen:qwen-plus", not {type(spec).__name__}.'
        )
    prefix, _colon, name = spec.partition(":" if ":" in spec else "：")
    provider = prefix.strip().lower()
    if provider in BY_PREFIX or provider in _OTHER_PROVIDERS:
        return provider, name.strip()
    from difflib import get_close_matches

    known = ", ".join([*(vendor.name for vendor in VENDORS), *_OTHER_PROVIDERS])
    # A model's name with no provider, such as qwen-plus, often starts with one.
    families = {**{prefix: vendor.name for prefix, vendor in BY_PREFIX.items()}, "gpt": "openai"}
    guesses = [
        f"{name}:{spec.strip()}" for start, name in families.items() if provider.startswith(start)
    ]
    nearest = get_close_matches(provider, [*BY_PREFIX, *_OTHER_PROVIDERS], n=1)
    if nearest and (":" in spec or not guesses):
        guesses = nearest
    guess = _(" Did you mean {}?").format(repr(guesses[0])) if guesses else ""
    message = _("There is no provider {!r}.{} A model is provider:name, with one of: {}.")
    raise UsageError(message.format(provider, guess, known))
