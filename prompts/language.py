"""Chooses the language of the prompts from the question."""

import re
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
_ENGLISH = re.compile(
    r"\b(?:the|what|how|who|where|which|why|is|are|does|do|of|into|to|in|please)\b"
)
# A Chinese sentence round other words, as in: 把 the quick brown fox 翻译一下。
_CHINESE_SENTENCE = r"""(?xs)
    \W* [\u4e00-\u9fff]                           # it opens in Chinese,
    .* ( [：，。？] | [\u4e00-\u9fff]\W*$ )       # and has Chinese punctuation or a Chinese end
"""


def language_of(text: str) -> Language:
    """Chinese, unless the Han characters are only quoted in English, or are Japanese or Korean."""
    if text.isascii():
        return "en"
    # A long text is mostly material; the request stands at its start or its end.
    sample = (text if len(text) < 400 else f"{text[:200]} {text[-200:]}").lower()
    han = len(re.findall("[\u4e00-\u9fff]", sample))
    kana_and_hangul = len(re.findall("[\u3040-\u30ff\uac00-\ud7af]", sample))
    if han <= 2 * kana_and_hangul:
        return "en"
    if not _ENGLISH.search(sample) or re.match(_CHINESE_SENTENCE, sample):
        return "zh"
    english_words = len(re.findall("[a-z]+", sample))
    return "zh" if han > 3 * english_words else "en"
