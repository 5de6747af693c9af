"""The text of what was downloaded: a page's main text, a document's parts, or plain text."""

import mimetypes
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from react_agent.errors import UsageError
from react_agent.support.source import Source
from react_agent.tools.documents.formats import PICTURES, READERS, decoded_html, parts_of
from react_agent.tools.web.download import Download
from react_agent.tools.web.values import line

# Its downloader, which we do not use, warns that PySocks is missing.
with warnings.catch_warnings(action="ignore"):
    import trafilatura


def parts_in(page: Download) -> Iterator[Source]:
    suffix = _file_suffix(page)
    if "html" in page.media_type or not (page.media_type or suffix):
        yield _main_text(page)
    elif suffix in READERS and suffix not in PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"page{suffix}")
            path.write_bytes(page.body)
            yield from (replace(part, url=page.url) for part in parts_of(path))
    elif page.media_type.startswith("text/") or page.media_type.endswith(("json", "xml")):
        yield Source(url=page.url, text=decoded_html(page.body, page.content_type))
    else:
        raise UsageError(f"It is not text, but {page.media_type:.80}.")


def _file_suffix(page: Download) -> str:
    """The suffix that it would have as a file, such as .docx. It is empty if that is unknown."""
    if page.body.startswith(b"%PDF-"):
        return ".pdf"
    if page.media_type.endswith("octet-stream"):
        return Path(urlsplit(page.url).path).suffix.lower()
    return (mimetypes.guess_extension(page.media_type) or "").lower()


def _main_text(page: Download) -> Source:
    title = ""
    text = decoded_html(page.body, page.content_type)
    tree = trafilatura.load_html(text)
    if tree is not None:
        title = line(tree.findtext(".//title"), 150)
        text = trafilatura.extract(tree, include_comments=False, favor_recall=True) or ""
    if not text.strip():
        raise UsageError("It has no text. It may need JavaScript, which is not run.")
    if not text.startswith(title):
        text = f"{title}\n\n{text}"
    return Source(url=page.url, title=title, text=text)
