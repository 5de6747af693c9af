"""Makes Chinese searchable, and shows it without the spaces that wrapped lines would leave."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

HAN = re.compile(r"[\u4e00-\u9fff]+")
HAN_AT_BOTH_SIDES = re.compile(r"[\u4e00-\u9fff]{2}")
WIDE_PUNCTUATION = re.compile(r"[\u3000-\u303f\uff00-\uffef]")


class BilingualSearch(SearchEnglish):
    """Indexes each Chinese character and each pair, so any phrase is found with no dictionary."""

    js_splitter_code = Path(__file__).with_name("search.js").read_text(encoding="utf-8")

    def split(self, text: str) -> list[str]:
        terms = super().split(HAN.sub(" ", text))
        for phrase in HAN.findall(text):
            terms.extend(phrase)
            terms.extend(first + second for first, second in pairwise(phrase))
        return terms


def join_wrapped_lines(app: Sphinx, page: nodes.document) -> None:
    for text in list(page.findall(nodes.Text)):
        if text == "\n":
            remove_if_within_chinese(text)


def remove_if_within_chinese(line_break: nodes.Text) -> None:
    siblings = line_break.parent.children
    position = next(index for index, node in enumerate(siblings) if node is line_break)
    if position in (0, len(siblings) - 1):
        return
    before = siblings[position - 1]
    after = siblings[position + 1]
    sides = before.astext()[-1:] + after.astext()[:1]
    if not (HAN_AT_BOTH_SIDES.match(sides) or WIDE_PUNCTUATION.search(sides)):
        return
    del siblings[position]
    # A word that the break had split is indexed only if it is in one node.
    if isinstance(before, nodes.Text) and isinstance(after, nodes.Text):
        line_break.parent[position - 1 : position + 1] = [nodes.Text(before + after)]


def declare_language(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any
) -> None:
    """Without this, a browser may draw Chinese characters in their Japanese forms."""
    if page.startswith("docs/zh/") or page.endswith(".zh"):
        context["language"] = "zh-CN"


def setup(app: Sphinx) -> None:
    app.add_search_language(BilingualSearch)
    app.connect("doctree-read", join_wrapped_lines)
    app.connect("html-page-context", declare_language)
