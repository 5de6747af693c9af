"""A chat message's content: text, or OpenAI's list of parts if it has images."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import Any

from react_agent.support.text import estimate_tokens

Part = dict[str, Any]
Content = str | list[Part]

_IMAGE_TOKENS = 1200  # A model scales an image to about this, however many bytes it has.
_PLACE = "\ud800"  # Well-formed text cannot hold this.


def images_in(content: Content | None) -> list[Part]:
    return [part for part in content if part["type"] != "text"] if isinstance(content, list) else []


def has_images(messages: Iterable[Mapping[str, Any]]) -> bool:
    return any(images_in(message.get("content")) for message in messages)


def as_text(content: Content, image: str) -> str:
    """The text, with `image` in the place of each image."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] if part["type"] == "text" else image for part in content)


def rewritten(content: Content, change: Callable[[str], str]) -> Content:
    """Change the text as a whole. The images keep their places in it."""
    text = change(as_text(content, _PLACE))
    images = images_in(content)
    if not images:
        return text
    each_image = cycle(images)  # A template may show the text twice.
    pieces = filter(str.strip, re.split(f"\n?({_PLACE})\n?", text))
    return [
        next(each_image) if piece == _PLACE else {"type": "text", "text": piece} for piece in pieces
    ]


def joined(first: Content, second: Content) -> Content:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [*_parts(first), *_parts(second)]


def _parts(content: Content) -> list[Part]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def tokens_in(content: Content) -> int:
    return estimate_tokens(as_text(content, "")) + _IMAGE_TOKENS * len(images_in(content))
