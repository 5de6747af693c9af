"""A page's links. Each address is written once, after its words: `the rules <https://a.cn/b>`.

trafilatura's own option for links loses them on a page that is mostly links. So each link is marked
in the page's text before the main text is picked out, and the marks that remain become addresses.
"""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin

from react_agent.support.text import is_web_address, one_line

_LONGEST_ADDRESS = 2000
_LONGEST_LABEL = 200
_RARE_LETTERS = range(0x12000, 0x30000)  # from cuneiform on; trafilatura drops private characters
_ENCODED_LETTERS = re.compile("(?:%[89A-F][0-9A-F])+")  # as in %E5%8C%97%E4%BA%AC
_MENU_TAGS = ("nav", "header", "footer", "aside")
_MENU_NAMES = re.compile(
    "nav|menu|banner|foot|sidebar|breadcrumb|share|social|contentinfo|complementary", re.IGNORECASE
)
_PAGER_NAMES = re.compile("pagina|pager|paging", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Link:
    address: str
    label: str
    is_in_menu: bool

    def __str__(self) -> str:
        return f"{self.label} <{self.address}>".lstrip()


class MarkedLinks:
    """Finds the links in an lxml tree, and puts a numbered mark at the end of each one's words."""

    def __init__(self, tree: Any, page_address: str) -> None:
        used = set(tree.text_content())
        self._mark = next(
            letter for letter in map(chr, _RARE_LETTERS) if letter.isalpha() and letter not in used
        )
        self._links: list[Link] = []
        self._shown = {_absolute(page_address, "")}

        base = _absolute(page_address, tree.xpath("string(//base/@href)")) or page_address
        menus = _menus_in(tree)
        anchors = []
        for anchor in tree.xpath("//a[@href] | //area[@href]"):
            href = anchor.get("href").strip()
            address = None if href.startswith("#") else _absolute(base, href)
            if address:
                is_in_menu = not menus.isdisjoint(anchor.iterancestors())
                link = Link(address=address, label=_label(anchor), is_in_menu=is_in_menu)
                self._links.append(link)
                anchors.append(anchor)
        for number, anchor in enumerate(anchors):
            _add_to_words(anchor, f"{self._mark}{number}{self._mark}")

    def written_into(self, text: str) -> str:
        """The text, with an address in place of the first mark for it."""

        def address_for(mark: re.Match[str]) -> str:
            link = self._links[int(mark[1])]
            is_new = link.address not in self._shown
            self._shown.add(link.address)
            return f" <{link.address}>" if is_new and link.label != link.address else ""

        return re.sub(f"{self._mark}([0-9]+){self._mark}", address_for, text)

    def not_written(self) -> list[Link]:
        """One link for each other address: outside a menu if there is one, and with words."""
        best: dict[str, Link] = {}
        for link in self._links:
            if link.address not in self._shown:
                known = best.get(link.address, link)
                best[link.address] = min(known, link, key=_is_worse)
        return list(best.values())


def without_addresses(text: str) -> str:
    return re.sub(r" <https?://[^\s<>]+>", "", text)


def _is_worse(link: Link) -> tuple[bool, bool]:
    return link.is_in_menu, not link.label


def _absolute(base: str, href: str) -> str | None:
    """The web address that a link leads to, or None if `fetch_page` could not follow it."""
    try:
        address = urldefrag(urljoin(base, href.strip())).url
    except ValueError:
        return None
    if len(address) > _LONGEST_ADDRESS or not is_web_address(address):
        return None
    # Chinese takes far fewer tokens once it is decoded. It is encoded again when it is sent.
    address = _ENCODED_LETTERS.sub(_decoded_if_letters, address)
    return re.sub(r"[\s<>]", lambda unsafe: quote(unsafe[0]), address)


def _decoded_if_letters(encoded: re.Match[str]) -> str:
    letters = unquote(encoded[0])
    return letters if letters.isalpha() else encoded[0]


def _menus_in(tree: Any) -> set[Any]:
    """The elements that hold menus, footers and the like, to judge by their tags and names."""
    # A wrapper round the content may be named for what is beside it, as in class="has-sidebar".
    content = tree.xpath("//body | //main | //article | //h1")
    wrappers = {each for element in content for each in (element, *element.iterancestors())}
    menus = set()
    for element in tree.iter("*"):
        names = " ".join(element.get(attribute, "") for attribute in ("id", "class", "role"))
        is_named_so = element not in wrappers and _MENU_NAMES.search(names)
        if (element.tag in _MENU_TAGS or is_named_so) and not _PAGER_NAMES.search(names):
            menus.add(element)
    return menus


def _label(anchor: Any) -> str:
    """Its words. If it is alone in a row or a list's item, those of the row, such as its date."""
    row = next(anchor.iterancestors("li", "tr"), None)
    if row is not None and _has_one_link(row):
        words = " ".join(" ".join(row.itertext()).split())
        if 0 < len(words) <= _LONGEST_LABEL:
            return words
    words = anchor.text_content().strip()
    return one_line(words or anchor.xpath("string(.//@alt | @title | @aria-label)"), _LONGEST_LABEL)


def _has_one_link(row: Any) -> bool:
    anchors = row.iter("a")
    next(anchors, None)
    return next(anchors, None) is None


def _add_to_words(anchor: Any, mark: str) -> None:
    """A link with no words is not marked, nor is one in code, which an address would spoil."""
    pieces = anchor.xpath(".//text()[normalize-space()]")
    if not pieces or next(anchor.iterancestors("pre"), None) is not None:
        return
    last = pieces[-1]
    words = last.rstrip()
    marked = words + mark + last[len(words) :]
    # lxml refuses to set a text that has control codes, though it parses one.
    marked = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", marked)
    setattr(last.getparent(), "tail" if last.is_tail else "text", marked)
