"""Renders an answer's Markdown for a terminal."""

import re
from collections import Counter

import click
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from rich.console import Console
from rich.markdown import Markdown

_WORD = re.compile(r"(?a:https?://[\w./%?=&#:+-]*[\w/]|\w+)|\w")
_FENCE = re.compile(r"(?m)^[ \t]*```\w+")
# CommonMark's rule takes the stars out of 2*3*4 and /tmp/*/a/*/, and leaves them in **注意：**这里.
_EMPHASIS = re.compile(r"(?<![!-~])(\*\*|(?<!\S)\*)([^\s*/.][^*\n]*)(?<![\s/(])\1(?!\*)")


def rendered(text: str) -> str:
    """The text stays as it is if rendering would lose a word, or break an address or a line of code."""
    markdown = Markdown("", justify="default", hyperlinks=False, code_theme="ansi_dark")
    # An entity could spell a control character, and a backslash is more often a path's than an escape.
    parser = MarkdownIt(options_update={"html": False}).enable("table").disable(["entity", "escape", "image"])
    parser.inline.ruler.at("emphasis", _emphasis)
    markdown.parsed = parser.parse(text)
    for token in (child for block in markdown.parsed for child in block.children or ()):
        token.type = token.type.replace("softbreak", "hardbreak")
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(markdown)
    plain = click.unstyle(shown := capture.get().strip("\n"))
    code = (line for block in markdown.parsed if block.tag == "code" for line in block.content.splitlines())
    has_words = Counter(_WORD.findall(_FENCE.sub("", text))) <= Counter(_WORD.findall(plain))
    return shown if has_words and all(line.strip() in plain for line in code) else text


def _emphasis(state: StateInline, silent: bool) -> bool:
    if silent or not (found := _EMPHASIS.match(state.src, state.pos, state.posMax)):
        return False
    tag, state.pos = "strong" if found[1] == "**" else "em", found.end()
    state.push(f"{tag}_open", tag, 1)
    state.tokens += state.md.inline.parse(found[2], state.md, state.env, [])
    state.push(f"{tag}_close", tag, -1)
    return True
