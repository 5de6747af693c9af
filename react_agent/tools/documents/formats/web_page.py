"""Reads HTML as Markdown, with markdownify."""

from typing import TYPE_CHECKING, Any

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.parts import check_markup_size

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_AS_TEXT: dict[str, Any] = {
    "escape_asterisks": False,
    "escape_underscores": False,
    "heading_style": "atx",
    "strip": ["a", "b", "strong"],
    "sup_symbol": "^",
    "table_infer_header": True,
}
_MOST_REPEATED = 200  # characters of a cell that spans rows


def decoded_html(data: bytes, content_type: str = "") -> str:
    """As a browser decodes it."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, data)[1]


def html_text(data: bytes) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    check_markup_size(len(data))
    soup = BeautifulSoup(decoded_html(data), "lxml")
    for picture in soup.select("img"):
        picture.replace_with(not_read(f"a picture {picture.get('alt', '')}"))
    for box in soup.select("input[type=checkbox], input[type=radio]"):
        box.replace_with("☒" if box.has_attr("checked") else "☐")
    _repeat_spanning_cells(soup)
    for long_list in soup.select("ol:has(> li:nth-child(1000))"):
        long_list.name = "ul"  # markdownify takes quadratic time to number a list.
    try:
        return MarkdownConverter(**_AS_TEXT).convert_soup(soup)
    except RecursionError:  # Old pages leave hundreds of tags open.
        return soup.get_text("\n")


def _repeat_spanning_cells(soup: "BeautifulSoup") -> None:
    """Give a cell that spans rows to each of them, or their other cells would move left."""
    for row in soup.find_all("tr"):
        for column, cell in enumerate(row.find_all(True, recursive=False)):
            span = str(cell.get("rowspan"))
            below = row.find_next_sibling("tr") if span.isdecimal() and int(span) > 1 else None
            if below:
                copy = soup.new_tag("td", string=cell.get_text(" ")[:_MOST_REPEATED])
                copy["rowspan"] = str(int(span) - 1)
                copy["colspan"] = cell.get("colspan") or "1"
                later = below.find_all(True, recursive=False)[column:]
                below.insert(below.index(later[0]) if later else len(below), copy)
