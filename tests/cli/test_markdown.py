"""The terminal's Markdown, on the cases that the page is held to."""

import re

import click
import pytest

from react_agent.cli.markdown import rendered
from tests.helpers.markdown_cases import AS_WRITTEN, BOLD, without_marks


@pytest.fixture(autouse=True)
def _terminal(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_every_character_of_a_figure_a_path_or_a_formula_stays(text):
    assert click.unstyle(rendered(text)).split() == text.split()


@pytest.mark.parametrize(("text", "parts"), BOLD.items())
def test_bold_works_beside_chinese_and_beside_other_stars(text, parts):
    shown = rendered(text)
    assert re.findall(r"\x1b\[1m(.*?)\x1b\[0m", shown) == parts
    assert click.unstyle(shown) == without_marks(text, parts)


def test_other_markup_is_still_rendered():
    text = (
        "1. *a* ~~b~~ ***c***\n   - **`x**y`**\n\n> [d](https://a.test)\n\n```\n>>> 1\n\n- 2\n```"
    )
    shown = click.unstyle(rendered(text))
    assert " ".join(shown.split()) == "1. a b c • x**y ▌ d (https://a.test) >>> 1 - 2"
