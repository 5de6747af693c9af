"""The two READMEs say the same, and each of their figures is one that the manual gives."""

import csv
import re
from collections import Counter

import pytest

from tests.helpers.common import ROOT

ENGLISH = (ROOT / "README.md").read_text()
CHINESE = (ROOT / "README.zh.md").read_text()
LINK = re.compile(r"\]\(([^)]+)\)")
FIGURE = re.compile(r"\d+(?:[.,/]\d+)*%?")


def section(link):
    """The text from the heading that a link names to the next heading."""
    path, anchor = link.split("#")
    for part in re.split(r"(?m)^#+ ", (ROOT / path).read_text()):
        heading, _, text = part.partition("\n")
        if heading.lower().replace(" ", "-") == anchor:
            return text
    raise AssertionError(f"{path} has no heading for #{anchor}")


def measured_rows(readme):
    return [row for row in readme.splitlines() if row.startswith("|") and FIGURE.search(row)]


@pytest.mark.parametrize("readme", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_each_figure_stands_in_the_section_that_it_links_to(readme):
    rows = measured_rows(readme)
    assert rows
    for row in rows:
        [link] = LINK.findall(row)
        assert set(FIGURE.findall(row)) <= set(FIGURE.findall(section(link))), row


def test_both_languages_have_the_same_figures_links_and_shape():
    assert FIGURE.findall(CHINESE) == FIGURE.findall(ENGLISH)
    links = LINK.findall(CHINESE.replace("docs/zh/", "docs/").replace("README.md", "README.zh.md"))
    assert links == LINK.findall(ENGLISH)
    starts = re.compile(r"(?m)^(?:#+ |- |\||```\w*)")
    assert starts.findall(CHINESE) == starts.findall(ENGLISH)


def test_the_everyday_scores_are_those_of_the_recorded_results():
    tasks = Counter()
    right = Counter()
    with (ROOT / "benchmarks" / "results" / "everyday.csv").open() as results:
        for row in csv.DictReader(results):
            run = (row["model"], row["agent"], row["commit"])
            tasks[run] += 1
            right[run] += row["verdict"] == "right"
    scores = {f"{right[run]}/{tasks[run]}" for run in tasks}
    assert scores <= set(FIGURE.findall(section("docs/benchmarks.md#everyday-tasks")))
