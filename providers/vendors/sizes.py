"""Reads a model's size from its name."""

import re

_BILLIONS = re.compile(
    r"""
    (?<![a-z\d.]) e?  # not the end of a word or a number, so not the 3B of A3B; Gemma has E4B
    (\d+(?:\.\d+)?) b # 0.5b
    (?![a-z\d])       # not 4bit
    """,
    re.VERBOSE,
)
_MILLIONS = re.compile(r"(?<![a-z\d.])\d{2,3}m(?![a-z])")  # 135m
_UNDERSCORE_FOR_POINT = re.compile(r"(?<![\d.])([01])_(\d)")  # qwen2-1_5b


def is_small(name: str) -> bool:
    """Whether a model's name gives its size as four billion parameters or fewer."""
    name = _UNDERSCORE_FOR_POINT.sub(r"\1.\2", name.lower())
    billions = [float(size) for size in _BILLIONS.findall(name)]
    if billions:
        return max(billions) <= 4
    return _MILLIONS.search(name) is not None
