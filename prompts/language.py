"""Chooses the language of the prompts from the question."""

import re
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
_ENGLISH = re.compile(
    r"\b(?:the|what|how|who|where|which|why|is|are|does|do|of|into|to|in|please)\b"
)
_FRAMED = re.compile(
    r"\W*[\u4e00-\u9fff].*([：，。？]|[\u4e00-\u9fff]\W*$)", re.DOTALL
)  # a Chinese sentence


def language_of(text: str) -> Language:
    """Chinese, unless the Han characters are only quoted in an English sentence, or are Japanese."""
    if text.isascii():
        return "en"
    # A long text is mostly material; the request stands at its start or its end.
    sample = (text if len(text) < 400 else f"{text[:200]} {text[-200:]}").lower()
    han = len(re.findall("[\u4e00-\u9fff]", sample))
    if han <= 2 * len(re.findall("[\u3040-\u30ff\uac00-\ud7af]", sample)):
        return "en"
    if not _ENGLISH.search(sample) or _FRAMED.match(sample):
        return "zh"
    return "zh" if han > 3 * len(re.findall("[a-z]+", sample)) else "en"
