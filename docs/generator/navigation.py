"""Makes the sidebar from the lists in docs/index.md.

Each `##` heading there is a group, and each item that opens with a link to a page is an entry.
Sphinx warns of a page in docs/ that is in no group.
"""

import re

from sphinx.application import Sphinx

# An entry: - [Tutorial](tutorial.md)
ENTRY = re.compile(r"^- \[(?P<title>[^\]]+)\]\((?P<page>[^)#]+)\.md\)", re.MULTILINE)


def add_sidebar(app: Sphinx, page: str, source: list[str]) -> None:
    if page == app.config.root_doc:
        _introduction, *groups = source[0].split("\n## ")
        source[0] += "".join(map(toctree_of, groups))
    elif not page.startswith("docs/"):
        app.env.metadata[page]["orphan"] = True  # A README need not be in the sidebar.


def toctree_of(group: str) -> str:
    heading = group.splitlines()[0]
    entries = "".join(f"{title} <{page}>\n" for title, page in ENTRY.findall(group))
    return f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{entries}```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_sidebar)
