"""Finds keys that were typed where none belongs, as in the guessed command `secret set qwen sk-…`."""

import re
from collections.abc import Iterable

from react_agent.support.secrets import KEY, environment_secrets, is_secret_name

KEY_ADVICE = (
    "Run `react-agent keys set qwen`, or put DASHSCOPE_API_KEY=your-key in the environment or ./.env."
)

_UNMARKED_KEY = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # Ark's keys are UUIDs.
_PATH = r"[/\\]|\.[a-z]\w{0,4}$"
_BASE64 = r"(?=.*[A-Z])[0-9A-Za-z+][0-9A-Za-z+/]{39,}"  # Its slashes do not make it a path.
_WORDS = r"^[a-z]{3,15}|[A-Z][a-z]{2,}"


def find_keys(words: Iterable[str]) -> list[str]:
    """Return the parts of these words that are, or look like, keys."""
    text = " ".join(words)
    keys = [secret for secret in environment_secrets() if secret in text]
    for name, value in re.findall(r"""(?a)\b(\w+) ?[=＝] ?["']?([\w./+-]{8,})""", text):
        is_variable = name.isupper() or re.search(r"\d", value)  # Code such as key=str.lower is not.
        if is_secret_name(name) and is_variable and not value.isdigit():
            keys.append(value)
    for word in text.split():
        for part in re.findall(r"(?a)[\w./\\+~-]+", word):
            if re.match(KEY, part) or ("://" not in word and _is_unmarked_key(part.rstrip("."))):
                keys.append(part)
    return keys


def _is_unmarked_key(text: str) -> bool:
    if re.search(_PATH, text) and not re.fullmatch(_BASE64, text):
        return False
    shortest = 12 if len(text) >= 32 else 20  # Dashes and dots may break a long key into shorter runs.
    runs = re.findall(rf"[0-9A-Za-z]{{{shortest},}}", text)
    return bool(re.search(_UNMARKED_KEY, text)) or any(map(_looks_random, runs))


def _looks_random(run: str) -> bool:
    """A number does not look random, and nor does a long word or a name in CamelCase."""
    if re.fullmatch(r"[a-z]+|[A-Z]+|\d*([A-Za-z]\d*){0,2}", run):
        return False
    return len(re.sub(_WORDS, "", run)) > len(run) / 4
