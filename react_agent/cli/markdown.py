"""Renders an answer's Markdown for a terminal."""

import re
from collections import Counter

import click
from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

_WORD = re.compile(r"(?a:\w+(?:\*\*[\w(]+)*)|\w|(?<=[^\s*])\*(?=[\w(]|\.\w)")  # or a star that is no mark
_FENCE = re.compile(r"(?m)^[ \t]*```\w+")


def rendered(text: str) -> str:
    """The text stays as it is if rendering would lose any of it, as it would the stars in 2*3*4."""
    markdown = Markdown("", justify="default", hyperlinks=False, code_theme="ansi_dark")
    # An entity could spell a control character, and a backslash is more often a path's than an escape.
    parser = MarkdownIt(options_update={"html": False}).enable("table").disable(["entity", "escape", "image"])
    markdown.parsed = parser.parse(text)
    for token in (child for block in markdown.parsed for child in block.children or ()):
        token.type = token.type.replace("softbreak", "hardbreak")
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(markdown)
    shown = capture.get().strip("\n")
    is_whole = Counter(_WORD.findall(_FENCE.sub("", text))) <= Counter(_WORD.findall(click.unstyle(shown)))
    return shown if is_whole else text
