"""Gives a page of its own to each file or folder of the repository that the manual links to."""

import html
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments.lexers import find_lexer_class_for_filename
from sphinx import addnodes
from sphinx.application import Sphinx

LARGEST_SHOWN = 100_000  # bytes
linked: set[Path] = set()


def point_links_at_pages(app: Sphinx, page: nodes.document) -> None:
    """MyST makes a link to a file into a download, and leaves a link to a folder unresolved."""
    here = app.env.docname
    for link in list(page.findall(is_to_a_path)):
        path = (app.srcdir / here).parent.joinpath(link["reftarget"]).resolve()
        if path.is_relative_to(app.srcdir) and (path.is_dir() or text_of(path) is not None):
            linked.add(path)
            address = app.builder.get_relative_uri(here, page_of(app, path))
            link.replace_self(nodes.reference("", "", *link[0], refuri=address, internal=True))


def is_to_a_path(node: nodes.Node) -> bool:
    if isinstance(node, addnodes.pending_xref):
        return node["reftype"] == "myst" and node["refdomain"] is None
    return isinstance(node, addnodes.download_reference)


def page_of(app: Sphinx, path: Path) -> str:
    return f"files/{path.relative_to(app.srcdir).as_posix()}"


def make_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    for path in sorted(linked):
        title = html.escape(path.relative_to(app.srcdir).as_posix())
        content = "".join(folded_files(app, path)) if path.is_dir() else highlighted(app, path)
        body = f"<h1>{title}</h1>{content}"
        yield page_of(app, path), {"title": title, "body": body}, "page.html"


def folded_files(app: Sphinx, folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and not is_hidden:
            summary = f"<summary>{html.escape(name.as_posix())}</summary>"
            yield f"<details>{summary}{highlighted(app, path)}</details>"


def highlighted(app: Sphinx, path: Path) -> str:
    text = text_of(path)
    if text is None:
        return "<p>This file is large or is not text. Open it in a clone of the repository.</p>"
    lexer = find_lexer_class_for_filename(path.name)
    language = lexer.aliases[0] if lexer else "text"
    return app.builder.highlighter.highlight_block(text, language, force=True)


def text_of(path: Path) -> str | None:
    """The file's text, or None if there is no such file or it cannot be shown."""
    if not path.is_file() or path.stat().st_size > LARGEST_SHOWN:
        return None
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        return None


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", point_links_at_pages, priority=400)  # before downloads are listed
    app.connect("html-collect-pages", make_pages)
