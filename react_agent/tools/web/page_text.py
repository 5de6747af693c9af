"""The text of what was downloaded: a page's main text, a document's parts, or plain text."""

import mimetypes
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from react_agent.errors import UsageError
from react_agent.support.language import say, to_say
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.tools.documents.formats import PICTURES, READERS, decoded_html, parts_of
from react_agent.tools.web.download import Download
from react_agent.tools.web.links import Link, MarkedLinks, without_addresses
from react_agent.tools.web.values import line
from react_agent.tools.workspace.paging import page_of

# Its downloader, which we do not use, warns that PySocks is missing.
with warnings.catch_warnings(action="ignore"):
    import trafilatura

_FEW_LINKS = 10


def read(page: Download, offset: int, room: int) -> tuple[str, list[Source]]:
    """As much of the page as fits the room, from `offset` on, and the sources that this shows."""
    if not _is_html(page):
        return page_of(_parts_in(page), offset, room)
    main, other_links = _main_text(page)
    if other_links and offset >= len(main.text):
        parts = [main, replace(main, text=_listing(other_links))]
        return page_of(parts, offset, room)[0].lstrip(), []

    note = ""
    if other_links:
        words = to_say("[Other links, such as menus: {}. Read them with offset={}.]")
        note = "\n" + say(words, len(other_links), len(main.text))
    text, shown = page_of([main], offset, room - estimate_tokens(note))
    if text == main.text[offset:]:
        text += note
    return text, [replace(source, text=without_addresses(source.text)) for source in shown]


def _parts_in(page: Download) -> Iterator[Source]:
    """The parts of what is not HTML."""
    suffix = _file_suffix(page)
    if suffix in READERS and suffix not in PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"page{suffix}")
            path.write_bytes(page.body)
            yield from (replace(part, url=page.url) for part in parts_of(path))
    elif page.media_type.startswith("text/") or page.media_type.endswith(("json", "xml")):
        yield Source(url=page.url, text=decoded_html(page.body, page.content_type))
    else:
        raise UsageError(say("It is not text, but {:.80}.", page.media_type))


def _file_suffix(page: Download) -> str:
    """The suffix that it would have as a file, such as .docx. It is empty if that is unknown."""
    if page.body.startswith(b"%PDF-"):
        return ".pdf"
    if page.media_type.endswith("octet-stream"):
        return Path(urlsplit(page.url).path).suffix.lower()
    return (mimetypes.guess_extension(page.media_type) or "").lower()


def _is_html(page: Download) -> bool:
    return "html" in page.media_type or not (page.media_type or _file_suffix(page))


def _main_text(page: Download) -> tuple[Source, list[Link]]:
    """The main text of an HTML page, with its links, and the links that it leaves out."""
    title = ""
    left_out = []
    text = decoded_html(page.body, page.content_type)
    tree = trafilatura.load_html(text)
    if tree is not None:
        title = line(tree.findtext(".//title"), 150)
        links = MarkedLinks(tree, page.url)
        text = trafilatura.extract(tree, include_comments=False, favor_recall=True) or ""
        text = links.written_into(text)
        left_out = links.not_written()
        listed = _worth_listing(left_out, text)
        if listed:
            text += "\n\n" + _listing(listed)
            shown = set(listed)
            left_out = [link for link in left_out if link not in shown]
    if not text.strip():
        raise UsageError(say("It has no text. It may need JavaScript, which is not run."))
    if not text.startswith(title):
        text = f"{title}\n\n{text}"
    return Source(url=page.url, title=title, text=text.strip()), left_out


def _listing(links: list[Link]) -> str:
    return "\n".join([say("Links:"), *map(str, links)])


def _worth_listing(links: list[Link], text: str) -> list[Link]:
    """A few links, such as attachments or the next page, or all those of a page of links."""
    if not text.strip():
        return links
    content = [link for link in links if not link.is_in_menu]
    is_mostly_links = sum(len(link.label) for link in content) > len(without_addresses(text)) / 2
    return content if is_mostly_links or len(content) <= _FEW_LINKS else []
