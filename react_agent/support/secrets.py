"""Recognising keys and passwords, and keeping them out of messages."""

import os
import re
from collections.abc import Iterable

_MASK = "***"
_SHORTEST_REAL_KEY = 8

_SECRET_NAME = (
    r"(?i)SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|_PWD$|(KEY|TOKEN)S?(?![A-Z])"
    r"|(?<![A-Z])(AK|SK|PAT|PASS|AUTH|AUTHORIZATION|BEARER|JWT|COOKIES?|DSN|HEADERS)(?![A-Z])"
)
# The prefixes by which issuers mark their keys.
KEY = (
    r"(?a:(?<![\w-]))(?:(?:[sr]k[-_]|tvly-|bce-v3/|gh[opsu]_|github_pat_|glpat-|hf_|xox[abp]-|AIza|eyJ)"
    r"(?a:(?=[\w/.-]{0,40}?[0-9A-Z]|[a-z-]{14})[\w/.-]{7,}\w)|(?:AKIA|LTAI|ALTAK)[0-9A-Za-z-]{12,})"
)
_FIELD = (
    r"(?:passw(?:or)?d|passphrase|pwd|secret|token|signature|(?:api|access|account|secret|private)[_ -]?key)"
)
# In each of these, the group is what stays and the rest is the secret.
_PLACES = (
    # In postgres://user:secret@host. A web address may have a port there, and an @ in its path.
    r"(?i)(://(?:(?<!http://)(?<!https://)|(?![^\s:/]*:\d+/))[^\s:/]{0,200}:)\S{1,200}(?=@)",
    r"(\w[:/])[^\s:/]{1,200}(?=@(?:tcp\(|unix\(|/*[\w.-]+:\d))",  # user:secret@host:5432
    rf"""(?i)({_FIELD}["']? ?[=:] ?)(?:"[^"\n]{{1,200}}"|'[^'\n]{{1,200}}'|\{{[^{{}}\n]{{1,200}}\}})""",
    rf"(?i)(; ?{_FIELD}=)[^;\n]+",  # between semicolons, a value may hold spaces
    rf"""(?i)({_FIELD} ?= ?|[?&](?:key|sig)=)[^\s;&"']+""",
    rf"(?im)({_FIELD}: ?)[^\s,;]{{4,200}}(?=[,;]|$| \w+:)",  # a whole sentence after the colon is no secret
    r"(?i)(\b(?:bearer|authorization: basic) )(?=[a-z]{0,200}[^a-z\s.,])[\w.~+/=-]{8,}",
    rf"(){KEY}",
)


def is_secret_name(variable: str) -> bool:
    """Whether an environment variable's name says that it holds a secret."""
    return bool(re.search(_SECRET_NAME, variable))


def hide(text: str, secrets: Iterable[str]) -> str:
    """The text with each of these secrets masked."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST_REAL_KEY:
            text = text.replace(secret, _MASK)
        else:  # A placeholder key such as "x" must not take letters out of other words.
            text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(secret)}(?![0-9A-Za-z])", _MASK, text)
    return text


def environment_secrets() -> list[str]:
    """The values of the environment's secret variables, except those too short to be real keys."""
    values = (value for name, value in os.environ.items() if is_secret_name(name))
    return [value for value in values if len(value) >= _SHORTEST_REAL_KEY]


def mask(text: str) -> str:
    """The text with the environment's secrets masked, and whatever looks like a key or a password."""
    text = hide(text, environment_secrets())
    for place in _PLACES:
        text = re.sub(place, rf"\1{_MASK}", text)
    return text
