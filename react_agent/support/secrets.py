"""Recognising keys and passwords, and keeping them out of messages."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, urlsplit

from react_agent.support.language import phrase

KEY_ADVICE = phrase(
    "Run `react-agent keys set qwen`, or put DASHSCOPE_API_KEY=your-key in the environment or "
    "./.env."
)

_MASK = "***"
_SHORTEST_REAL_KEY = 8

# Few runs need the patterns here, so they are left to be compiled at first use.
_SECRET_NAME = r"""(?xi)
    SECRET | PASSW(OR)?D | PASSPHRASE | CREDENTIAL | _PWD$
  | (KEY|TOKEN)S? (?![A-Z])    # API_KEY, but not KEYBOARD
  | (?<![A-Z]) (AK|SK|PAT|PASS|AUTH|AUTHORIZATION|BEARER|JWT|COOKIES?|DSN|HEADERS) (?![A-Z])
"""
# A key with the prefix by which its issuer marks it.
_KEY = r"""(?xa:
    (?<![\w-])
    (?: (?: [sr]k[-_] | tvly- | bce-v3/ | gh[opsu]_ | github_pat_ | glpat- | hf_ | xox[abp]-
          | AIza | eyJ
        )
        (?= [\w/.-]{0,40}? [0-9A-Z] | [a-z-]{14} )    # not a short name, such as sk-learning
        [\w/.-]{7,} \w
      | (?: AKIA | LTAI | ALTAK ) [0-9A-Za-z-]{12,}   # an access key of AWS, Alibaba or Baidu
    )
)"""
_FIELD = r"""(?x:
    passw(?:or)?d | passphrase | pwd | secret | token | signature
  | (?:api|access|account|secret|private) [_ -]? key
)"""
# The places where a secret stands. In each, `kept` is what stays and the rest is the secret.
_PLACES = (
    r"""(?xi)
    (?P<kept> ://                                                   # postgres://user:secret@host,
        (?: (?<!http://)(?<!https://) | (?! [^\s:/]*:\d+/ ) )       # but not https://host:80/@me
        [^\s:/]{0,200} :
    )
    \S{1,200} (?=@)
    """,
    r"""(?x)
    (?P<kept> \w[:/] ) [^\s:/]{1,200}
    (?= @ (?: tcp\( | unix\( | /*[\w.-]+:\d ) )                     # user:secret@host:5432
    """,
    rf"""(?xi)
    (?P<kept> {_FIELD} ["']? [ ]?[=:][ ]? )                         # "password": "a secret"
    (?: "[^"\n]{{1,200}}" | '[^'\n]{{1,200}}' | \{{[^{{}}\n]{{1,200}}\}} )
    """,
    rf"""(?xi)
    (?P<kept> ;[ ]? {_FIELD} = ) [^;\n]+                            # Server=db;Password=a secret;
    """,
    rf"""(?xi)
    (?P<kept> {_FIELD} [ ]?=[ ]? | [?&](?:key|sig)= ) [^\s;&"']+    # token=secret, ?key=secret
    """,
    rf"""(?xim)
    (?P<kept> {_FIELD} :[ ]? ) [^\s,;]{{4,200}}                     # password: secret,
    (?= [,;] | $ | [ ]\w+: )                                        # but not a whole sentence
    """,
    r"""(?xi)
    (?P<kept> \b (?: bearer | authorization:[ ]basic ) [ ] )        # Bearer abc123def,
    (?= [a-z]{0,200} [^a-z\s.,] ) [\w.~+/=-]{8,}                    # but not "bearer instrument"
    """,
    rf"(?P<kept>){_KEY}",
)
_ASSIGNMENT = r"""(?a)\b(\w+) ?[=＝] ?["']?([\w./+-]{8,})"""  # NAME="value"

_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # Ark's keys are UUIDs.
_PATH = r"[/\\]|\.[a-z]\w{0,4}$"  # It has a slash or an extension.
_BASE64 = r"(?=.*[A-Z])[0-9A-Za-z+][0-9A-Za-z+/]{39,}"  # Its slashes do not make it a path.
_WORDS = r"^[a-z]{3,15}|[A-Z][a-z]{2,}"  # those of getOrderStatus

# These are the words that vendors' switches take, as in {"thinking": {"type": "enabled"}}.
_SWITCH_WORDS = {
    *("", "enabled", "disabled", "auto", "none", "default", "true", "false", "on", "off"),
    *("minimal", "low", "medium", "high", "text", "json_object"),
}


def is_secret_name(variable: str) -> bool:
    """Whether an environment variable's name says that it holds a secret."""
    return bool(re.search(_SECRET_NAME, variable))


def possible_secrets(data: object, name: str = "") -> list[str]:
    """The parts of some JSON data that could be keys.

    A key can have any look and any name, so that is all text but the words of a switch.
    """
    if isinstance(data, Mapping):
        found = find_keys(map(str, data))
        for key, value in data.items():
            found += possible_secrets(value, str(key))
        return found
    if isinstance(data, list | tuple):
        return [secret for value in data for secret in possible_secrets(value, name)]
    if isinstance(data, str):
        return [] if data in _SWITCH_WORDS else [data]
    is_count = name.lower().endswith("tokens")  # as in max_tokens
    return [str(data)] if type(data) is int and is_secret_name(name) and not is_count else []


def secrets_in_address(url: str) -> list[str]:
    """The parts of an address that could be keys: a login, a query, or a random-looking step."""
    parts = urlsplit(url)
    login = parts.netloc.rpartition("@")[0]
    in_path = [step for step in parts.path.split("/") if find_keys([unquote(step)])]
    return [secret for secret in (login, parts.query, parts.fragment, *in_path) if secret]


def hide(text: str, secrets: Iterable[str]) -> str:
    """The text with each of these secrets masked."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST_REAL_KEY:
            text = text.replace(secret, _MASK)
        else:  # A placeholder key such as "x" must not take letters out of other words.
            text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(secret)}(?![0-9A-Za-z])", _MASK, text)
    return text


def _environment_secrets() -> list[str]:
    """The values of the environment's secret variables, less those too short to be real keys."""
    values = (value for name, value in os.environ.items() if is_secret_name(name))
    return [value for value in values if len(value) >= _SHORTEST_REAL_KEY]


def mask(text: str) -> str:
    """Mask the environment's secrets in the text, and whatever looks like a key or a password."""
    text = hide(text, _environment_secrets())
    for place in _PLACES:
        text = re.sub(place, rf"\g<kept>{_MASK}", text)
    return text


def mask_addresses(text: str) -> str:
    """The text with the password or the key in each of its addresses masked."""
    return re.sub(r"\S*://\S+", lambda address: mask(address[0]), text)


def find_keys(words: Iterable[str]) -> list[str]:
    """The parts of these words that look like keys, as in the mistyped `secret set qwen sk-…`."""
    text = " ".join(words)
    keys = [secret for secret in _environment_secrets() if secret in text]
    for name, value in re.findall(_ASSIGNMENT, text):
        # Code such as key=str.lower sets no variable.
        is_variable = name.isupper() or re.search(r"\d", value)
        if is_secret_name(name) and is_variable and not value.isdigit():
            keys.append(value)
    for word in text.split():
        for part in re.findall(r"(?a)[\w./\\+~-]+", word):
            if re.match(_KEY, part) or ("://" not in word and _is_unmarked_key(part.rstrip("."))):
                keys.append(part)
    return keys


def _is_unmarked_key(text: str) -> bool:
    if re.search(_PATH, text) and not re.fullmatch(_BASE64, text):
        return False
    # Dashes and dots may break a long key into shorter runs.
    shortest = 12 if len(text) >= 32 else 20
    runs = re.findall(rf"[0-9A-Za-z]{{{shortest},}}", text)
    return bool(re.search(_UUID, text)) or any(map(_looks_random, runs))


def _looks_random(run: str) -> bool:
    """A number does not look random, and nor does a long word or a name in CamelCase."""
    if re.fullmatch(r"[a-z]+|[A-Z]+|\d*([A-Za-z]\d*){0,2}", run):
        return False
    return len(re.sub(_WORDS, "", run)) > len(run) / 4
