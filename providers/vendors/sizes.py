"""Reads a model's size from its name."""

import re

from react_agent.providers.vendors.vendor import name_matches


def is_small(name: str) -> bool:
    """Whether a model's name gives its size as four billion parameters or fewer."""
    name = re.sub(r"(?<![\d.])([01])_(\d)", r"\1.\2", name.lower())
    billions = [
        float(size) for size in re.findall(r"(?<![a-z\d.])e?(\d+(?:\.\d+)?)b(?![a-z\d])", name)
    ]
    return max(billions) <= 4 if billions else name_matches(r"(?<![a-z\d.])\d{2,3}m(?![a-z])", name)
