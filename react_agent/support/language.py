"""The Chinese for our own words, from the gettext catalogue. The prompts are templates instead."""

import gettext
from functools import cache
from pathlib import Path

DOMAIN, LOCALES = "react-agent", Path(__file__).parents[1] / "locale"


@cache
def translated(text: str, language: str) -> str:
    return text and gettext.translation(DOMAIN, LOCALES, [language], fallback=True).gettext(text)
