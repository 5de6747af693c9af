"""Reading a service's JSON, in which anything may be missing, null, huge or of another type."""

import re
from typing import Any

from react_agent.support.text import one_line

JsonObject = dict[str, Any]

# Japanese comes before Chinese, since it has Han characters too.
_SCRIPTS = {"ja": "[ぁ-ゖァ-ヺｦ-ﾝ]", "ko": "[가-힣]", "zh": "[㐀-鿿]", "ru": "[Ѐ-ӿ]"}


def dig(data: Any, *path: str | int) -> Any:
    """The value at the end of these keys and indexes, or None."""
    for step in path:
        if isinstance(step, str):
            data = data.get(step) if isinstance(data, dict) else None
        else:
            data = data[step] if isinstance(data, list) and step < len(data) else None
    return data


def objects(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def line(value: object, limit: int = 80) -> str:
    """Text as one line of bounded length. A value that is not text gives an empty string."""
    return one_line(value, limit) if isinstance(value, str) else ""


def number(value: object) -> float | None:
    """A number of a believable size, which some services send as a string."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return float(value) if abs(float(value)) < 1e12 else None
    except (ValueError, OverflowError):
        return None


def figure(value: object) -> str:
    """A number as text, or an empty string if the value is not a number."""
    amount = number(value)
    if amount is None:
        return ""
    return f"{amount + 0:g}"  # Adding 0 turns -0 into 0.


def script_language(text: str) -> str:
    """The language that a text's script suggests. Han characters alone are taken for Chinese."""
    for language, letters in _SCRIPTS.items():
        if re.search(letters, text):
            return language
    return "en"
