"""Copy the programs in examples/, and what they print, into the pages that show them.

A page names a file on the line before a fenced block:

    <!-- embed: examples/tutorial/first_agent.py -->

Run `python scripts/embed.py` after changing such a file. It replaces the text of each block.
"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

BLOCK = re.compile(
    r"""
    ^(?P<opening>
        <!--[ ]embed:[ ](?P<file>\S+)[ ]-->\n   # <!-- embed: examples/react.py -->
        (?P<fence>`{3,})\w*\n                   # ```python
    )
    .*?                                         # the copy
    ^(?P=fence)$                                # ```
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def filled(page: str) -> str:
    """A page's text, with each marked block holding its file as it is now."""

    def fill(block: re.Match[str]) -> str:
        content = (ROOT / block["file"]).read_text(encoding="utf-8").rstrip("\n")
        if block["fence"] in content:
            raise ValueError(f"{block['file']} holds a fence. Give its block a longer one.")
        return f"{block['opening']}{content}\n{block['fence']}"

    return BLOCK.sub(fill, page)


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def main() -> None:
    for page in pages():
        old = page.read_text(encoding="utf-8")
        new = filled(old)
        if new != old:
            page.write_text(new, encoding="utf-8", newline="\n")
            print(f"Updated {page.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
