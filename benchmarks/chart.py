"""Draw docs/benchmarks.svg from the tables of docs/benchmarks.md. Run it again when they change.

Usage: pip install matplotlib; python -m benchmarks.chart
"""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.install import OURS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# A panel's title, and the heading of its column.
PANELS = {
    "Tasks solved with Granite (more is better)": "Right on Granite 3.3 2B",
    "Seconds for each right answer (less is better)": "Seconds for each right answer",
    "CPU per step (less is better)": "CPU per step",
    "CPU of a one-tool process (less is better)": "One-tool process",
}


def column(page: str, heading: str) -> Iterator[tuple[str, str]]:
    """Each row's name and cell, from the first table that has the heading."""
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        head, _, *rows = (
            [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        if heading in head:
            yield from ((row[0], cell) for row in rows if (cell := row[head.index(heading)]))
            return
    raise SystemExit(f"No table in {PAGE.name} has a column {heading!r}.")


def main() -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS, "font.size": 10})
    figure, panels = plt.subplots(2, 2, figsize=(9, 4.2), layout="constrained")
    for panel, (title, heading) in zip(panels.flat, PANELS.items(), strict=True):
        names, cells = zip(*column(PAGE.read_text(encoding="utf-8"), heading), strict=True)
        values = [float(re.split("[/ ]", cell)[0]) for cell in cells]
        bars = panel.barh(
            names, values, color=["#2563eb" if OURS in name else "#9ca3af" for name in names]
        )
        panel.bar_label(bars, cells, padding=4)
        panel.set_title(title, loc="left", fontsize=11, fontweight="bold")
        panel.set(xticks=[], xlim=(0, 1.35 * max(values)), frame_on=False)
        panel.tick_params(length=0)
        panel.invert_yaxis()
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
