"""The pages show the one copy of each program, and of what it prints, in both languages."""

import os
import re

import pytest

from scripts import embed
from tests.helpers.common import ROOT

DOCS = ROOT / "docs"
CHINESE = DOCS / "zh"
LESSONS = ["tutorial.md", *sorted(f"recipes/{page.name}" for page in DOCS.glob("recipes/*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def embedded(page):
    return [block["file"] for block in embed.BLOCK.finditer(read(page))]


def test_no_copy_is_stale():
    stale = [page for page in embed.pages() if embed.filled(read(page)) != read(page)]
    assert not stale, "Run python scripts/embed.py."


@pytest.mark.parametrize("name", LESSONS)
def test_twins_embed_the_same_files_and_link_to_each_other(name):
    english = DOCS / name
    chinese = CHINESE / name
    assert embedded(english) == embedded(chinese) != []
    assert f"]({os.path.relpath(chinese, english.parent)})" in read(english)
    assert f"]({os.path.relpath(english, chinese.parent)})" in read(chinese)


def test_no_program_or_output_is_written_into_a_lesson():
    for page in [*(DOCS / name for name in LESSONS), *CHINESE.rglob("*.md")]:
        rest = embed.BLOCK.sub("", read(page))
        assert "embed:" not in rest, f"{page} has a mark with no block right under it"
        openings = re.findall(r"^ *(?:```|~~~)+(.*)", rest, re.MULTILINE)[::2]
        assert set(openings) <= {"sh"}, page


def test_every_transcript_is_shown():
    shown = {ROOT / file for name in LESSONS for file in embedded(DOCS / name)}
    assert set((ROOT / "examples").rglob("*.console")) <= shown


def test_the_script_fills_marked_blocks_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "ROOT", tmp_path)
    (tmp_path / "a.py").write_text('print("\\1 你好")\n', encoding="utf-8")
    marked = "<!-- embed: a.py -->\n```python\n{}```\n"
    other = "\n```python\nother\n```\n"
    page = tmp_path / "page.md"
    page.write_text(marked.format("") + other + marked.format("old\n"))
    embed.main()
    fresh = marked.format('print("\\1 你好")\n')
    assert read(page) == fresh + other + fresh


def test_a_file_that_would_end_its_block_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "ROOT", tmp_path)
    (tmp_path / "a.md").write_text("```\n")
    with pytest.raises(ValueError, match="longer"):
        embed.filled("<!-- embed: a.md -->\n```text\n```\n")
    assert embed.filled("<!-- embed: a.md -->\n````text\n````\n").endswith("text\n```\n````\n")
