"""Renders an answer's Markdown for a terminal."""

import re
from collections import Counter
from typing import ClassVar

import click
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, link
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import ListItem, Markdown, MarkdownElement
from rich.segment import Segment

from react_agent.cli.signs import SHIELD, emphasis_at, shielded

_WORD = re.compile(
    r"""
      (?a: https?:// [\w./%?=&\#:+-]* [\w/] )   # an address, which a line break would spoil
    | (?a: \w+ )                                # a word of ASCII letters and digits
    | \w                                        # one letter of another script, such as 字
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"(?m)^[ \t]*```\w+")
_LINK = re.compile(r"(?i)\[[^\]]*\]\((?:https?|mailto):")
_STYLES = {"*": ["em"], "**": ["strong"], "***": ["strong", "em"], "~~": ["s"]}
# An entity could spell a control character, and a backslash is more often a path's than an escape.
_UNWANTED_RULES = ["entity", "escape", "image", "reference", "lheading"]


def rendered(text: str) -> str:
    """The text stays as it is if rendering would lose a word, or break an address or code."""
    markdown = _Answer("", justify="default", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = _parse(text)
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(markdown)
    shown = capture.get().strip("\n")
    plain = click.unstyle(shown)
    has_words = Counter(_WORD.findall(_FENCE.sub("", text))) <= Counter(_WORD.findall(plain))
    code = "\n".join(block.content for block in markdown.parsed if block.tag == "code")
    has_code = all(line.strip() in plain for line in code.splitlines())
    return shown if has_words and has_code else text


def _parse(text: str) -> list[Token]:
    parser = MarkdownIt(options_update={"html": False}).enable("table").disable(_UNWANTED_RULES)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("link", _web_link)
    blocks = parser.parse(shielded(text))
    for block in blocks:
        for token in [block, *(block.children or ())]:
            token.content = token.content.replace(SHIELD, "")
            token.type = token.type.replace("softbreak", "hardbreak")
    return blocks


def _emphasis(state: StateInline, silent: bool) -> bool:
    found = None if silent else emphasis_at(state.src, state.pos, state.posMax)
    if not found:
        return False
    tags = _STYLES[found["mark"]]
    for tag in tags:
        state.push(f"{tag}_open", tag, 1)
    state.tokens += state.md.inline.parse(found["text"], state.md, state.env, [])
    for tag in reversed(tags):
        state.push(f"{tag}_close", tag, -1)
    state.pos = found.end()
    return True


def _web_link(state: StateInline, silent: bool) -> bool:
    """A link needs a web address, since handlers[0](event) is none."""
    return bool(_LINK.match(state.src, state.pos)) and link(state, silent)


class _Item(ListItem):
    """A list's item with the number that was written, where rich would count for itself."""

    marker = "•"

    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> "_Item":
        item = cls()
        if token.markup not in ("-", "*"):
            item.marker = token.info + token.markup
        return item

    def render_bullet(self, console: Console, options: ConsoleOptions) -> RenderResult:
        margin = f" {self.marker} "
        narrower = options.update(width=options.max_width - len(margin))
        for line in console.render_lines(self.elements, narrower, style=self.style):
            yield from [Segment(margin), *line, Segment.line()]
            margin = " " * len(margin)

    def render_number(
        self, console: Console, options: ConsoleOptions, number: int, last_number: int
    ) -> RenderResult:
        return self.render_bullet(console, options)


class _Answer(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "list_item_open": _Item
    }
